#include <unistd.h>

#include <filesystem>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/kinds.hpp"
#include "cli/line_diff.hpp"
#include "cli/terminal.hpp"
#include "manifest/file.hpp"
#include "model/api_types.hpp"
#include "model/event.hpp"
#include "model/job_spec.hpp"
#include "model/text.hpp"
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
    "KIND", "", "pools, nodegroups, nodes, jobs, workspaces, users, events, keys or jointokens.",
    Count::Required};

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

Exit apply(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(send_manifests(arguments, {}));
  const auto list = WEIR_TRY(Client::decode<ListOf<Applied>>(reply));
  if (list.items.empty()) notify("there was no resource to apply");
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

Exit diff(const Arguments& arguments) {
  const manifest::Value reply = WEIR_TRY(send_manifests(arguments, {.dry_run = true}));
  bool differs = false;
  for (const Applied& applied : WEIR_TRY(Client::decode<ListOf<Applied>>(reply)).items) {
    if (applied.action == ApplyAction::Unchanged) continue;
    differs = true;
    WEIR_TRY(print(fmt::format("--- {} would be {}\n{}", title_of(applied), applied.action,
                               line_diff(applied.before, applied.after))));
  }
  if (!differs) notify("applying this would change nothing");
  return kDone;
}

Exit get(const Arguments& arguments) {
  const Kind& kind = *WEIR_TRY(find_kind(arguments.text("KIND")));
  const Format format = WEIR_TRY(format_of(arguments));
  Client client = WEIR_TRY(Client::create());
  if (arguments.has("NAME") && kind.name != Event::kKind) {
    const manifest::Value one =
        WEIR_TRY(client.fetch({.path = path_of(kind.collection(), arguments.text("NAME"))}));
    return show(format, one, [&] { return kind.tabulate({&one, 1}, format); });
  }
  ApiRequest request{.path = '/' + kind.collection()};
  if (arguments.has("NAME")) request.query.add("name", arguments.text("NAME"));
  if (arguments.has("--all") && !kind.all_parameter.empty())
    request.query.add(std::string(kind.all_parameter), std::string(kind.all_value));
  const manifest::Value list = WEIR_TRY(client.fetch_all(std::move(request)));
  return show(format, list, [&] { return kind.tabulate(list.children.front().children, format); });
}

Exit remove(const Arguments& arguments) {
  const Kind& kind = *WEIR_TRY(find_kind(arguments.text("KIND")));
  if (kind.name == JobSpec::kKind)
    return wrong_usage("a job stays in the history; to stop one, use `weir cancel`");
  if (kind.name == Event::kKind) return wrong_usage("events cannot be deleted");
  const auto deleted =
      WEIR_TRY(WEIR_TRY(Client::create())
                   .fetch_as<Deleted>(
                       {.method = "DELETE", .path = path_of(kind.collection(), arguments.text("NAME"))}));
  WEIR_TRY(print_line(fmt::format("{}/{} deleted", lower(deleted.kind), deleted.name)));
  return kDone;
}

Exit explain(const Arguments& arguments) {
  const std::string wanted = arguments.text("KIND");
  const std::size_t point = std::min(wanted.find('.'), wanted.size());
  const Kind& kind = *WEIR_TRY(find_kind(wanted.substr(0, point)));
  const std::string page =
      WEIR_TRY(manifest::explain(kind.schema(), wanted.substr(std::min(point + 1, wanted.size()))));
  WEIR_TRY(print(fmt::format("{}{} ({})\n\n{}", kind.name, wanted.substr(point), kApiVersion, page)));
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
           .summary = "Show what apply would change",
           .parameters = {kFileFlag},
           .examples = {"weir diff -f cluster.yaml"},
           .run = diff},
          {.name = "get",
           .summary = "List resources, or show one",
           .parameters = {kKindArgument,
                          {"NAME", "", "Only this one. For events: only those about this name."},
                          {"--all", "",
                           "Also finished jobs, nodes that are gone, and events before the last 10,000."},
                          kOutputFlag},
           .examples = {"weir get nodes", "weir get job 42 -o yaml", "weir get jobs --all -o csv"},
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
