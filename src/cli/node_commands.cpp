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
  return {{.name = "drain",
           .summary = "Let nodes finish their jobs, and give them no new ones",
           .parameters = {{"NODE", "", "The nodes' names.", Count::AtLeastOne},
                          {"--reason", "TEXT", "Why, for other operators."}},
           .examples = {"weir drain gpu-07 --reason 'driver upgrade'"},
           .run = drain},
          {.name = "resume",
           .summary = "Give drained nodes jobs again, or let a suspended or paused group rent again",
           .parameters = {{"NODE", "", "The nodes' names.", Count::Any},
                          {"--group", "NAME",
                           "A group that was suspended, or paused because its nodes failed to boot."}},
           .examples = {"weir resume gpu-07", "weir resume --group burst"},
           .run = resume},
          {.name = "label",
           .summary = "Set or remove a node's labels, which --selector matches",
           .details = "For all nodes of a group, use its nodeLabels. A node's own labels go before those.",
           .parameters = {{"NODE", "", "The node's name.", Count::Required},
                          {"LABEL", "", "KEY=VALUE sets a label, and KEY- removes one.", Count::AtLeastOne}},
           .examples = {"weir label gpu-07 rack=a3 fabric=infiniband", "weir label gpu-07 rack-"},
           .run = label}};
}

}  // namespace weir::cli
