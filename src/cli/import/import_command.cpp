#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/import/determined.hpp"
#include "cli/terminal.hpp"
#include "manifest/file.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

constexpr Bytes kLargestFile = mebibytes(4);

/// Drops what only repeats `defaults`, so that what is left can be read at a glance.
void drop_defaults(manifest::Value& value, const manifest::Value& defaults) {
  std::erase_if(value.children, [&](manifest::Value& member) {
    const manifest::Value* usual = defaults.find(member.key);
    if (usual == nullptr) return false;
    if (member.kind == manifest::Value::Kind::Map) drop_defaults(member, *usual);
    return member.is_scalar() ? member.text == usual->text : member.children.empty();
  });
}

/// Adds to `notes` what would keep it from being applied as it is.
template <class Spec>
Result<std::string> manifest_for(const Declared<Spec>& declared, std::vector<std::string>& notes) {
  Spec completed = declared.spec;
  if (const Result<> sound = complete(completed); !sound) {
    notes.push_back(fmt::format("mend the {} of {} {} before you apply it: {}", sound.error().field,
                                Spec::kKind, declared.metadata.name, sound.error().message));
  }
  manifest::Value document = WEIR_TRY(manifest::read_json("a manifest", manifest::to_json(declared)));
  if constexpr (std::same_as<Spec, PoolSpec>) {
    manifest::Value usual = WEIR_TRY(manifest::read_json("the defaults", manifest::to_json(Spec{})));
    // These are Determined's settings, whichever their values.
    const auto is_imported = [](const manifest::Value& each) {
      return std::ranges::count(words("type", "preemption", "defaultPriority", "auxiliaryPlacesPerNode"),
                                each.key) > 0;
    };
    if (!declared.spec.engine) {
      std::erase_if(usual.children, is_imported);
      std::erase_if(usual.find("scheduler")->children, is_imported);
    }
    drop_defaults(*document.find("spec"), usual);
  }
  if (manifest::Value* types = document.find("spec")->find("instanceTypes")) {
    const manifest::Value usual =
        WEIR_TRY(manifest::read_json("the defaults", manifest::to_json(InstanceType{})));
    for (manifest::Value& type : types->children) drop_defaults(type, usual);
  }
  return fmt::format("apiVersion: {}\nkind: {}\n{}", kApiVersion, Spec::kKind, manifest::to_yaml(document));
}

Exit import_from_determined(const Arguments& arguments) {
  const std::string path = arguments.text("FILE");
  const std::string name = path == "-" ? "stdin" : path;
  const std::string bytes = WEIR_TRY(path == "-" ? os::read_all(STDIN_FILENO, name, kLargestFile)
                                                 : os::read_file(path, kLargestFile));
  const std::vector<manifest::Value> documents = WEIR_TRY(manifest::read_resources(name, bytes));
  if (documents.size() != 1 || (documents.front().find("resource_pools") == nullptr &&
                                documents.front().find("resource_manager") == nullptr))
    return fail(ErrorCode::Invalid, "{} is not one master.yaml with resource_pools or a resource_manager",
                printable(name));

  Settings master(documents.front());
  const Imported imported = import_determined(master);
  if (master.error()) return manifest::locate(name, documents.front(), *master.error());
  std::vector<std::string> notes = master.notes();
  std::vector<std::string> manifests;
  for (const auto& group : imported.groups) manifests.push_back(WEIR_TRY(manifest_for(group, notes)));
  for (const Pool& pool : imported.pools) manifests.push_back(WEIR_TRY(manifest_for(pool, notes)));
  WEIR_TRY(print(join(manifests, "---\n")));
  std::ranges::for_each(notes, notify);
  return kDone;
}

}  // namespace

Commands import_commands() {
  return {{.name = "import determined",
           .summary = "Print the pools and node groups that match Determined's master.yaml",
           .details = "It needs no server, and changes nothing. Each setting that is not carried over is "
                      "named on standard error. "
                      "Priorities run the other way: Weir's is 143 less Determined's.",
           .parameters = {{"FILE", "", "The master.yaml, or - for standard input.", Count::Required}},
           .examples = {"weir import determined master.yaml > cluster.yaml"},
           .run = import_from_determined}};
}

}  // namespace weir::cli
