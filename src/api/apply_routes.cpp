#include "api/declarations.hpp"
#include "api/dialects/foreign.hpp"
#include "api/route.hpp"
#include "control/prices.hpp"
#include "manifest/file.hpp"
#include "manifest/yaml.hpp"

namespace weir::api {
namespace {

constexpr std::size_t kMostResources = 10'000;

struct Batch {
  std::vector<control::Declaration> declarations;
  /// Where each was written, for errors.
  std::vector<Written> origins;
  /// What these come to depends on the state.
  std::vector<Written> foreign;
  /// Records such as events, which `weir get` prints and applying leaves alone.
  std::vector<Applied> records;
  bool dry_run = false;
  /// In a dry run, by the name of each rented group.
  ByName<WorstCase> worst_cases;
};

std::string text_at(const manifest::Value& document, std::string_view outer, std::string_view inner) {
  const manifest::Value* value = document.find(outer);
  if (value != nullptr) value = value->find(inner);
  return value == nullptr ? "" : value->text;
}

Result<Batch> read_batch(const Call& call) {
  const ApplyRequest request = WEIR_TRY(call.body<ApplyRequest>());
  Batch batch{.dry_run = request.dry_run};
  for (const ManifestFile& file : request.files) {
    for (manifest::Value& document : WEIR_TRY(manifest::read_resources(file.name, file.text))) {
      if (batch.origins.size() + batch.foreign.size() == kMostResources)
        return fail(ErrorCode::TooLarge, "one apply may have at most {} resources", kMostResources);
      if (is_foreign(document)) {
        batch.foreign.push_back({.source = file.name, .document = std::move(document)});
        continue;
      }
      auto declaration = WEIR_TRY(read_declaration(call, file.name, document));
      const bool is_gone_node =
          document.find("kind")->text == NodeSpec::kKind && text_at(document, "status", "state") == "gone";
      if (!declaration || is_gone_node) {
        batch.records.push_back(
            {.kind = document.find("kind")->text, .name = text_at(document, "metadata", "name")});
        continue;
      }
      batch.declarations.push_back(*std::move(declaration));
      batch.origins.push_back({.source = file.name, .document = std::move(document)});
    }
  }
  return batch;
}

/// Without what the server sets, so that a comparison shows only what the user would change.
Result<std::string> as_yaml(const control::Declaration& declaration) {
  const std::string json = std::visit(
      []<class T>(const T& each) {
        const Metadata metadata{.name = each.metadata.name,
                                .description = each.metadata.description,
                                .labels = each.metadata.labels,
                                .annotations = each.metadata.annotations};
        return manifest::to_json(Declared<decltype(T::spec)>{.metadata = metadata, .spec = each.spec});
      },
      declaration);
  return manifest::to_yaml(WEIR_TRY(manifest::read_json("a resource", json)));
}

Result<> reply_with_steps(Call& call, const Batch& batch, const std::vector<control::Step>& steps) {
  ListOf<Applied> list;
  for (const control::Step& step : steps) {
    Applied applied = std::visit(
        [&]<class T>(const T& each) {
          return Applied{.kind = std::string(decltype(T::spec)::kKind),
                         .name = each.metadata.name,
                         .action = step.action};
        },
        step.after);
    if (batch.dry_run && step.before) applied.before = WEIR_TRY(as_yaml(*step.before));
    if (batch.dry_run && step.action != ApplyAction::Unchanged) applied.after = WEIR_TRY(as_yaml(step.after));
    if (applied.kind == NodeGroupSpec::kKind && batch.worst_cases.contains(applied.name))
      applied.worst_case = batch.worst_cases.at(applied.name);
    list.items.push_back(std::move(applied));
  }
  list.items.insert(list.items.end(), batch.records.begin(), batch.records.end());
  return call.reply(list);
}

Result<Call::Reader> apply_batch(Call& call, control::Controller& controller, store::Store& store,
                                 Batch batch) {
  for (control::Declaration& declaration : batch.declarations) {
    if (auto* job = std::get_if<control::JobRequest>(&declaration))
      WEIR_TRY(find_earlier(store, call.caller, *job));
    if (auto* service = std::get_if<Declared<ServiceSpec>>(&declaration))
      WEIR_TRY(claim_service(call.caller, controller.state(), *service));
  }
  for (Translated& each : WEIR_TRY(translate_all(call.caller, controller.state(), batch.foreign))) {
    batch.declarations.push_back(std::move(each.declaration));
    batch.origins.push_back(*each.origin);
  }
  auto declarations = std::exchange(batch.declarations, {});
  control::Steps steps = batch.dry_run
                             ? control::plan_apply(controller.state(), call.actor(), std::move(declarations))
                             : controller.apply(call.actor(), std::move(declarations));
  if (!steps) {
    const Written& origin = batch.origins.at(steps.error().index);
    return manifest::locate(origin.source, origin.document, std::move(steps).error().error);
  }
  for (const control::Step& step : *steps) {
    const auto* group = std::get_if<Declared<NodeGroupSpec>>(&step.after);
    if (batch.dry_run && group != nullptr && group->spec.is_rented() && step.action != ApplyAction::Unchanged)
      batch.worst_cases[group->metadata.name] = control::worst_case(controller.state(), *group);
  }
  return [batch = std::move(batch), steps = *std::move(steps)](Call& call, const control::State&) mutable {
    return call.offload([batch = std::move(batch), steps = std::move(steps)](Call& call) {
      return reply_with_steps(call, batch, steps);
    });
  };
}

Result<> apply(Call& call) {
  return call.offload([](Call& call) -> Result<> {
    Batch batch = WEIR_TRY(read_batch(call));
    return call.write(
        [batch = std::move(batch)](Call& call, control::Controller& controller, store::Store& store) mutable {
          return apply_batch(call, controller, store, std::move(batch));
        });
  });
}

}  // namespace

void add_apply_routes(Routes& routes) {
  routes.push_back(
      {.method = "POST",
       .path = native("/apply"),
       .gate = Gate::User,
       .summary =
           "Applies manifests, all or nothing. A Job, Service or LLMHost needs an editor of its workspace, "
           "and any other kind an admin.",
       .request = body_type<ApplyRequest>("ApplyRequest"),
       .response = body_type<ListOf<Applied>>("AppliedList"),
       .handle = apply});
}

}  // namespace weir::api
