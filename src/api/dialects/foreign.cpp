#include "api/dialects/foreign.hpp"

#include "api/dialects/smarter/hosts.hpp"
#include "api/dialects/tensorfusion/classes.hpp"
#include "api/route.hpp"
#include "model/plural.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

using Declarations = std::vector<control::Declaration>;

template <class M>
bool is_a(const manifest::Value& document) {
  const manifest::Value* kind = document.find("kind");
  return kind != nullptr && kind->text == M::Spec::kKind;
}

template <class M>
Result<> translate_each(std::span<const Written> manifests, std::vector<Translated>& into, auto translate) {
  for (const Written& each : manifests) {
    if (!is_a<M>(each.document)) continue;
    M given = WEIR_TRY(manifest::decode<M>(each.source, each.document, manifest::Reading::Strict));
    Result<Declarations> declarations = given.api_version == M{}.api_version
                                            ? translate(std::move(given))
                                            : fail_at("apiVersion", "expected {}", M{}.api_version);
    if (!declarations) return manifest::locate(each.source, each.document, std::move(declarations).error());
    for (control::Declaration& declaration : *declarations)
      into.push_back({.declaration = std::move(declaration), .origin = &each});
  }
  return {};
}

template <class M, auto List>
Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    return call.reply(ListOf<M>{.items = List(call, state)});
  });
}

template <auto Find>
Result<> get(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    return call.reply(WEIR_TRY(Find(call, state, call.name)));
  });
}

template <class M, auto Find, auto Remove>
Result<> remove(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(Remove(call, controller, call.name));
    return [](Call& call, const control::State& state) {
      return call.reply(Deleted{.kind = std::string(M::Spec::kKind),
                                .name = call.name,
                                .pending = Find(call, state, call.name).has_value()});
    };
  });
}

template <class M, auto List, auto Find, auto Remove>
void add_kind(Routes& routes) {
  const std::string kind(M::Spec::kKind);
  const std::string all = native('/' + plural(lower(kind)));
  routes.push_back({.method = "GET",
                    .path = all,
                    .gate = Gate::User,
                    .summary = fmt::format("Lists each {} that the caller may see. Apply makes them.", kind),
                    .response = body_type<ListOf<M>>(kind + "List"),
                    .handle = list<M, List>});
  routes.push_back({.method = "GET",
                    .path = all + "/{name}",
                    .gate = Gate::User,
                    .summary = fmt::format("Shows a resource as the {} that made it.", kind),
                    .response = body_type<M>(kind),
                    .handle = get<Find>});
  routes.push_back(
      {.method = "DELETE",
       .path = all + "/{name}",
       .gate = std::same_as<M, smarter::Host> ? Gate::User : Gate::Admin,
       .summary = fmt::format("Deletes what the {} made, unless something depends on that.", kind),
       .response = body_type<Deleted>("Deleted"),
       .handle = remove<M, Find, Remove>});
}

}  // namespace

bool is_foreign(const manifest::Value& document) {
  return is_a<smarter::Compute>(document) || is_a<smarter::Host>(document) ||
         is_a<tensorfusion::GpuNodeClass>(document);
}

Result<std::vector<Translated>> translate_all(const Caller& caller, const control::State& state,
                                              std::span<const Written> manifests) {
  std::vector<Translated> translated;
  if (manifests.empty()) return translated;
  smarter::Computes computes = smarter::computes_in(state);
  const auto from_smarter = [&](auto given) {
    return smarter::translate(caller, state, std::move(given), computes);
  };
  WEIR_TRY(translate_each<smarter::Compute>(manifests, translated, from_smarter));
  WEIR_TRY(translate_each<smarter::Host>(manifests, translated, from_smarter));
  WEIR_TRY(translate_each<tensorfusion::GpuNodeClass>(
      manifests, translated, [&](const auto& given) -> Result<Declarations> {
        return Declarations{WEIR_TRY(tensorfusion::translate(caller, given))};
      }));
  return translated;
}

void add_foreign_kind_routes(Routes& routes) {
  add_kind<smarter::Compute, smarter::list_computes, smarter::find_compute, smarter::remove_compute>(routes);
  add_kind<smarter::Host, smarter::list_hosts, smarter::find_host, smarter::remove_host>(routes);
  add_kind<tensorfusion::GpuNodeClass, tensorfusion::list_classes, tensorfusion::find_class,
           tensorfusion::remove_class>(routes);
}

}  // namespace weir::api
