#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/tables.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/node_status.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

Exit post_to_nodes(const Arguments& arguments, std::string_view action, const std::string& body) {
  Client client = WEIR_TRY(Client::create());
  for (const std::string& name : arguments.texts("NODE")) {
    const auto node = WEIR_TRY(client.fetch_as<NodeResource>(
        {.method = "POST", .path = fmt::format("{}/{}", path_of("nodes", name), action), .body = body}));
    WEIR_TRY(print_line(fmt::format("node {} is {}, with {}", name, node.status.state,
                                    counted(std::ssize(node.status.jobs), "job"))));
  }
  return kDone;
}

Exit drain(const Arguments& arguments) {
  return post_to_nodes(arguments, "drain",
                       manifest::to_json(DrainRequest{.reason = arguments.text("--reason")}));
}

Exit resume(const Arguments& arguments) {
  if (arguments.has("NODE") == arguments.has("--group"))
    return wrong_usage("name either nodes or a --group; see `weir resume --help`");
  if (arguments.has("NODE")) return post_to_nodes(arguments, "resume", "");
  WEIR_TRY(
      WEIR_TRY(Client::create())
          .send({.method = "POST", .path = path_of("nodegroups", arguments.text("--group")) + "/resume"}));
  WEIR_TRY(print_line(fmt::format("group {} is resumed", arguments.text("--group"))));
  return kDone;
}

Exit switch_gpu(const Arguments& arguments, std::string_view action, std::string reason) {
  const GpuSwitch request{.gpu = arguments.text("GPU"), .reason = std::move(reason)};
  const auto node =
      WEIR_TRY(WEIR_TRY(Client::create())
                   .fetch_as<NodeResource>(
                       {.method = "POST",
                        .path = fmt::format("{}/{}", path_of("nodes", arguments.text("NODE")), action),
                        .body = manifest::to_json(request)}));
  const std::vector<GpuStatus>& gpus = node.status.gpus;
  WEIR_TRY(print_line(fmt::format("node {} offers {} of its {}", node.metadata.name,
                                  std::ranges::count(gpus, "", &GpuStatus::fault),
                                  counted(std::ssize(gpus), "GPU"))));
  return kDone;
}

Table tabulate_gpus(std::span<const NodeResource> nodes) {
  Table table{.columns = {"node", "gpu", "uuid", "model", "use", "memory", "links", "jobs", "fault"}};
  for (const NodeResource& node : nodes) {
    for (const GpuStatus& gpu : node.status.gpus) {
      std::vector<std::string> links;
      std::vector<std::string> jobs;
      for (const int link : gpu.links) links.push_back(std::to_string(link));
      for (const JobId job : gpu.jobs) jobs.push_back(to_text(job));
      table.rows.push_back({node.metadata.name, std::to_string(gpu.index), gpu.uuid,
                            gpu.model + (gpu.simulated ? " (simulated)" : ""),
                            gpu.utilization ? fmt::format("{}%", *gpu.utilization) : "",
                            (gpu.memory_used ? rounded(*gpu.memory_used) + '/' : "") +
                                gpu.memory.transform(rounded).value_or(""),
                            join(links, ","), join(jobs, ","), gpu.fault});
    }
    for (const std::string& uuid : node.status.missing_gpus)
      table.rows.push_back({node.metadata.name, "", uuid, "", "", "", "", "", "missing"});
  }
  return table;
}

Exit list_gpus(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const bool is_one = arguments.has("NODE");
  const manifest::Value reply =
      WEIR_TRY(WEIR_TRY(Client::create())
                   .fetch({.path = is_one ? path_of("nodes", arguments.text("NODE")) : "/nodes"}));
  return show(format, reply, [&]() -> Result<Table> {
    if (is_one) return tabulate_gpus(std::array{WEIR_TRY(Client::decode<NodeResource>(reply))});
    return tabulate_gpus(WEIR_TRY(Client::decode<ListOf<NodeResource>>(reply)).items);
  });
}

/// The new value for each key, or nothing to remove it.
using LabelChanges = std::map<std::string, std::optional<std::string>>;

Checked<LabelChanges> label_changes(const Arguments& arguments) {
  LabelChanges changes;
  for (const std::string& word : arguments.texts("LABEL")) {
    const std::size_t equals = word.find('=');
    const bool sets = equals != std::string::npos;
    const std::string key = word.substr(0, sets ? equals : word.size() - 1);
    if (key.empty() || (!sets && !word.ends_with('-')) || !is_utf8(word))
      return wrong_usage("write KEY=VALUE to set a label, or KEY- to remove one, not {}", in_quotes(word));
    if (!changes.emplace(key, sets ? std::optional(word.substr(equals + 1)) : std::nullopt).second)
      return wrong_usage("the label {} is given twice", in_quotes(key));
  }
  return changes;
}

Exit label(const Arguments& arguments) {
  const LabelChanges changes = WEIR_TRY(label_changes(arguments));
  Client client = WEIR_TRY(Client::create());
  auto node = WEIR_TRY(client.fetch_as<NodeResource>({.path = path_of("nodes", arguments.text("NODE"))}));
  const std::string& name = node.metadata.name;
  Labels& labels = node.metadata.labels;
  for (const auto& [key, value] : changes) {
    if (value) {
      labels[key] = *value;
    } else if (labels.erase(key) == 0 && node.status.labels.contains(key)) {
      return fail(ErrorCode::Conflict,
                  "node {} has the label {} from the nodeLabels of its group {}; remove it there", name,
                  in_quotes(key), node.status.node_group);
    }
  }
  // It carries the node's version, so a change by someone else is not overwritten.
  const ApplyRequest request{.files = {{.name = "node " + name, .text = manifest::to_json(node)}}};
  WEIR_TRY(client.send({.method = "POST", .path = "/apply", .body = manifest::to_json(request)}));
  WEIR_TRY(print_line(
      fmt::format("node {} has {}", name, labels.empty() ? "no labels of its own" : print_labels(labels))));
  return kDone;
}

}  // namespace

Commands node_commands() {
  const Parameter node{"NODE", "", "The node's name.", Count::Required};
  const Parameter gpu{"GPU", "", "Its index or its UUID.", Count::Required};
  return {{.name = "gpus",
           .summary = "List GPUs, with their use, their jobs and their faults",
           .parameters = {{"NODE", "", "Default: all nodes."}, kOutputFlag},
           .examples = {"weir gpus", "weir gpus gpu-07"},
           .run = list_gpus},
          {.name = "gpu disable",
           .summary = "Give one GPU to no new job",
           .parameters = {node, gpu, {"--reason", "TEXT", "Why, for other operators."}},
           .examples = {"weir gpu disable gpu-07 3 --reason 'runs hot'"},
           .run =
               [](const Arguments& arguments) {
                 return switch_gpu(arguments, "disable-gpu", arguments.text("--reason"));
               }},
          {.name = "gpu enable",
           .summary = "Offer a disabled GPU again",
           .parameters = {node, gpu},
           .examples = {"weir gpu enable gpu-07 3"},
           .run = [](const Arguments& arguments) { return switch_gpu(arguments, "enable-gpu", ""); }},
          {.name = "drain",
           .summary = "Let nodes finish their jobs, and give them no new ones",
           .parameters = {{"NODE", "", "The nodes' names.", Count::AtLeastOne},
                          {"--reason", "TEXT", "Why, for other operators."}},
           .examples = {"weir drain gpu-07 --reason 'driver upgrade'"},
           .run = drain},
          {.name = "resume",
           .summary = "Give drained nodes jobs again, or let a suspended or paused group rent again",
           .details = "It also lifts a node's quarantine, and accepts the loss of GPUs that are missing.",
           .parameters = {{"NODE", "", "The nodes' names.", Count::Any},
                          {"--group", "NAME",
                           "A group that was suspended, or paused because its nodes failed to boot."}},
           .examples = {"weir resume gpu-07", "weir resume --group burst"},
           .run = resume},
          {.name = "label",
           .summary = "Set or remove a node's labels, which --selector matches",
           .details = "For all nodes of a group, use its nodeLabels. A node's own labels go before those.",
           .parameters = {node,
                          {"LABEL", "", "KEY=VALUE sets a label, and KEY- removes one.", Count::AtLeastOne}},
           .examples = {"weir label gpu-07 rack=a3 fabric=infiniband", "weir label gpu-07 rack-"},
           .run = label}};
}

}  // namespace weir::cli
