// A manifest, as far as the server takes it before it looks at its state.

#include "manifest/codec.hpp"
#include "manifest/file.hpp"
#include "model/event.hpp"
#include "model/job_spec.hpp"
#include "model/node.hpp"
#include "model/node_class.hpp"
#include "model/node_group.hpp"
#include "model/people.hpp"
#include "model/pool.hpp"
#include "model/service.hpp"
#include "model/template.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

/// As JSON.
template <class Spec>
Result<std::string> completed(std::string_view text) {
  const std::vector<manifest::Value> documents = WEIR_TRY(manifest::read_resources("input", text));
  if (documents.empty()) return fail(ErrorCode::Invalid, "it is empty");
  auto resource =
      WEIR_TRY(manifest::decode<Resource<Spec, NoStatus>>("input", documents[0], manifest::Reading::Strict));
  Result<> sound = check_annotations(resource.metadata);
  if constexpr (std::same_as<Spec, JobSpec>) {
    if (sound) sound = complete_command(resource.spec);
  }
  if (sound) sound = complete(resource.spec);
  if (!sound) return manifest::locate("input", documents[0], sound.error());
  return manifest::to_json(resource);
}

template <class Spec>
bool applies_again(std::string_view input) {
  const Result<std::string> first = completed<Spec>(input);
  if (first) ensure(completed<Spec>(*first) == first, "what is shown can be applied, and changes nothing");
  return first.has_value();
}

template <class... Spec>
bool any_applies_again(std::string_view input) {
  return (applies_again<Spec>(input) || ...);
}

}  // namespace

Targets resource_targets() {
  return {{"job", applies_again<JobSpec>},
          {"service", applies_again<ServiceSpec>},
          {"node_group", applies_again<NodeGroupSpec>},
          {"pool", applies_again<PoolSpec>},
          {"other_kinds", any_applies_again<WorkspaceSpec, UserSpec, TemplateSpec, NodeClassSpec, NodeSpec>}};
}

}  // namespace weir::fuzz
