#include <unistd.h>

#include <filesystem>
#include <thread>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/events.hpp"
#include "cli/line_diff.hpp"
#include "cli/terminal.hpp"
#include "manifest/file.hpp"
#include "model/api_types.hpp"
#include "model/budget.hpp"
#include "model/event.hpp"
#include "model/job_spec.hpp"
#include "model/offer_status.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

/// The server takes no larger request.
constexpr Bytes kLargestManifest = mebibytes(4);

constexpr Parameter kFileFlag{
    "-f,--file", "FILE|DIR|-",
    "YAML or JSON. A folder, without its subfolders, stands for its .yaml, .yml and .json files, and - for "
    "standard input. May be repeated.",
    Count::AtLeastOne};
constexpr Parameter kKindArgument{
    "KIND", "",
    "pools, nodegroups, nodeclasses, nodes, jobs, templates, services, secrets, workspaces, "
    "users, offers, events, webhooks, keys or jointokens; or llmhostcomputes, llmhosts or gpunodeclasses.",
    Count::Required};

struct Filter {
  Parameter flag;
  std::string_view parameter;
};

constexpr std::array kOfferFilters{
    Filter{{"--group", "NAME", "Offers: only this group's."}, "group"},
    Filter{{"--provider", "NAME", "Offers: only those of aws, gcp, alibaba or local."}, "provider"},
    Filter{{"--region", "NAME", "Offers: only this region's."}, "region"},
    Filter{{"--type", "PREFIX", "Offers: only instance types whose name starts so."}, "type"},
    Filter{{"--purchase", "HOW", "Offers: only onDemand, spot or another option."}, "purchase"},
    Filter{{"--gpus", "[MODEL:]N", "Offers: a model, a least number of GPUs, or both."}, "gpus"},
    Filter{{"--max-price", "AMOUNT", "Offers: at most this much an hour, in their own currency."},
           "maxPrice"}};

std::vector<Parameter> get_parameters() {
  std::vector<Parameter> parameters{
      kKindArgument,
      {"NAME", "", "Only this one. For events: only those about this name. For offers: this group's."},
      {"--all", "",
       "Also finished jobs, nodes that are gone, deleted groups, every region's offers, and events before "
       "the last 10,000."},
      kOutputFlag};
  for (const Filter& filter : kOfferFilters) parameters.push_back(filter.flag);
  std::ranges::copy(event_flags(), std::back_inserter(parameters));
  return parameters;
}

Result<std::vector<std::string>> manifests_at(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return std::vector{path};
  std::vector<std::string> paths;
  for (const std::string& name : WEIR_TRY(os::list_directory(path))) {
    const std::string extension = lower(std::filesystem::path(name).extension().native());
    if (name.starts_with('.') || (extension != ".yaml" && extension != ".yml" && extension != ".json"))
      continue;
    paths.push_back(std::filesystem::path(path) / name);
  }
  if (paths.empty()) return fail(ErrorCode::NotFound, "{} has no .yaml, .yml or .json file", path);
  std::ranges::sort(paths);
  return paths;
}

Result<ManifestFile> read_manifest(const std::string& path) {
  const std::string name = path == "-" ? "stdin" : path;
  const std::string bytes = WEIR_TRY(path == "-" ? os::read_all(STDIN_FILENO, name, kLargestManifest)
                                                 : os::read_file(path, kLargestManifest));
  std::string text = WEIR_TRY(manifest::to_utf8(name, bytes));
  return ManifestFile{.name = name, .text = std::move(text)};
}

Checked<manifest::Value> send_manifests(const Arguments& arguments, ApplyRequest request) {
  for (const std::string& given : arguments.texts("--file")) {
    for (const std::string& path : WEIR_TRY(manifests_at(given)))
      request.files.push_back(WEIR_TRY(read_manifest(path)));
  }
  if (std::ranges::all_of(request.files, [](const ManifestFile& file) { return trim(file.text).empty(); })) {
    return fail(ErrorCode::Invalid, "{} is empty", request.files.front().name);
  }
  return WEIR_TRY(Client::create())
      .fetch({.method = "POST", .path = "/apply", .body = manifest::to_json(request)});
}

std::string title_of(const Applied& applied) {
  return fmt::format("{}/{}", lower(applied.kind), applied.name.empty() ? "(new)" : applied.name);
}

/// Gives the pool's engine a moment to answer. So a wrong setting shows at once, and the next job is checked
/// against the engine's limits.
Checked<> await_engine(const std::string& name) {
  const Duration deadline = os::uptime() + 5s;
  Client client = WEIR_TRY(Client::create());
  while (true) {
    const auto pool =
        WEIR_TRY(Client::decode<PoolResource>(WEIR_TRY(client.fetch({.path = path_of("pools", name)}))));
    const std::optional<EngineStatus>& engine = pool.status.engine;
    if (!engine) return {};
    if (engine->state == EngineState::Connecting && os::uptime() < deadline) {
      std::this_thread::sleep_for(20ms);
      continue;
    }
    if (engine->state == EngineState::Connecting)
      notify(fmt::format("pool {}: its engine has not answered yet", name));
    if (!engine->message.empty()) notify(fmt::format("pool {}: {}", name, engine->message));
    return {};
  }
}

Exit apply(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(send_manifests(arguments, {}));
  const auto list = WEIR_TRY(Client::decode<ListOf<Applied>>(reply));
  if (list.items.empty()) notify("there was no resource to apply");
  for (const Applied& applied : list.items) {
    // What was applied stands, even if the server has gone since.
    if (applied.kind == PoolSpec::kKind) std::ignore = await_engine(applied.name);
  }
  if (format == Format::Table) {
    for (const Applied& applied : list.items)
      WEIR_TRY(print_line(fmt::format("{} {}", title_of(applied), applied.action)));
    return kDone;
  }
  Table table{.columns = {"kind", "name", "action"}};
  for (const Applied& applied : list.items)
    table.rows.push_back({applied.kind, applied.name, to_text(applied.action)});
  return show(format, reply, [&] { return table; });
}

std::string in_prose(const WorstCase& worst) {
  const auto& before = worst.cost_per_hour_before;
  return fmt::format(
      "Worst case: {}{} ({})", worst.cost_per_hour ? in_cents(*worst.cost_per_hour) + " an hour" : "unknown",
      before && before != worst.cost_per_hour ? ", from " + in_cents(*before) : "", worst.note);
}

Exit diff(const Arguments& arguments) {
  const manifest::Value reply = WEIR_TRY(send_manifests(arguments, {.dry_run = true}));
  bool differs = false;
  for (const Applied& applied : WEIR_TRY(Client::decode<ListOf<Applied>>(reply)).items) {
    if (applied.action == ApplyAction::Unchanged) continue;
    differs = true;
    WEIR_TRY(print(fmt::format("--- {} would be {}\n{}", title_of(applied), applied.action,
                               line_diff(applied.before, applied.after))));
    if (applied.worst_case) WEIR_TRY(print_line(in_prose(*applied.worst_case)));
  }
  if (!differs) notify("applying this would change nothing");
  return kDone;
}

Exit get(const Arguments& arguments) {
  const Kind& kind = *WEIR_TRY(find_kind(arguments.text("KIND")));
  const Format format = WEIR_TRY(format_of(arguments));
  Client client = WEIR_TRY(Client::create());
  const bool are_offers = kind.name == OfferSpec::kKind;
  ApiRequest request{.path = '/' + kind.collection()};
  for (const auto& [flag, parameter] : kOfferFilters) {
    if (!arguments.has(flag.names)) continue;
    if (!are_offers) return wrong_usage("{} is only for offers", flag.names);
    request.query.add(std::string(parameter), arguments.text(flag.names));
  }
  WEIR_TRY(add_event_filters(arguments, kind, request.query));
  if (arguments.has("NAME") && kind.name != Event::kKind && !are_offers) {
    const manifest::Value one =
        WEIR_TRY(client.fetch({.path = path_of(kind.collection(), arguments.text("NAME"))}));
    return show(format, one, [&] { return kind.tabulate({&one, 1}, format); });
  }
  if (arguments.has("NAME")) request.query.add(are_offers ? "group" : "name", arguments.text("NAME"));
  if (arguments.has("--all") && !kind.all_parameter.empty())
    request.query.add(std::string(kind.all_parameter), std::string(kind.all_value));
  if (arguments.has("--watch")) return watch_events(client, std::move(request), kind, format);
  const manifest::Value list = WEIR_TRY(client.fetch_all(std::move(request)));
  if (are_offers && list.children.front().children.empty())
    notify("no offer matches; `weir get offers --all` lists them all");
  return show(format, list, [&] { return kind.tabulate(list.children.front().children, format); });
}

Exit remove(const Arguments& arguments) {
  const Kind& kind = *WEIR_TRY(find_kind(arguments.text("KIND")));
  if (kind.name == JobSpec::kKind)
    return wrong_usage("a job stays in the history; to stop one, use `weir cancel`");
  if (kind.name == Event::kKind) return wrong_usage("events cannot be deleted");
  if (kind.name == OfferSpec::kKind) return wrong_usage("offers follow from node groups; change the group");
  const auto deleted =
      WEIR_TRY(WEIR_TRY(Client::create())
                   .fetch_as<Deleted>(
                       {.method = "DELETE", .path = path_of(kind.collection(), arguments.text("NAME"))}));
  WEIR_TRY(print_line(fmt::format("{}/{} {}", lower(deleted.kind), deleted.name,
                                  deleted.pending ? "is deleted once its nodes are gone" : "deleted")));
  return kDone;
}

Exit explain(const Arguments& arguments) {
  const std::string wanted = arguments.text("KIND");
  const std::size_t point = std::min(wanted.find('.'), wanted.size());
  const Kind& kind = *WEIR_TRY(find_kind(wanted.substr(0, point)));
  const std::string page =
      WEIR_TRY(manifest::explain(kind.schema(), wanted.substr(std::min(point + 1, wanted.size()))));
  WEIR_TRY(print(fmt::format("{}{} ({})\n\n{}", kind.name, wanted.substr(point), kind.api_version(), page)));
  return kDone;
}

}  // namespace

Commands resource_commands() {
  return {{.name = "apply",
           .summary = "Create or update resources from manifests, all or nothing",
           .details = "A manifest replaces what its resource was: a key that is left out goes back to its "
                      "default. Applying a Job without a name submits it.",
           .parameters = {kFileFlag, kOutputFlag},
           .examples = {"weir apply -f cluster.yaml", "weir get pools -o yaml | weir apply -f -"},
           .run = apply},
          {.name = "diff",
           .summary = "Show what apply would change, and the most that each rented group could then cost",
           .parameters = {kFileFlag},
           .examples = {"weir diff -f cluster.yaml"},
           .run = diff},
          {.name = "get",
           .summary = "List resources, or show one",
           .parameters = get_parameters(),
           .examples = {"weir get nodes", "weir get job 42 -o yaml", "weir get jobs --all -o csv",
                        "weir get offers --gpus h100:8 --purchase spot",
                        "weir get events --actor ada --since 2h", "weir get events --watch"},
           .run = get},
          {.name = "delete",
           .summary = "Delete a resource that nothing depends on",
           .details = "Deleting a rented node gives it back. Deleting a static one revokes its credential.",
           .parameters = {kKindArgument, {"NAME", "", "Its name.", Count::Required}},
           .examples = {"weir delete pool elastic", "weir delete node gpu-07"},
           .run = remove},
          {.name = "explain",
           .summary = "Describe the fields of a kind",
           .parameters = {{"KIND", "", "A kind, perhaps with the path of a field.", Count::Required}},
           .examples = {"weir explain nodegroup", "weir explain pool.spec.scheduler"},
           .run = explain}};
}

}  // namespace weir::cli
