#include "api/dialects/egs/terms.hpp"
#include "control/lookup.hpp"

namespace weir::api::egs {
namespace {

struct GprTemplate : Terms {
  std::string name;

  static void describe(auto& field) {
    field("name", &GprTemplate::name, "", Use::Required);
    Terms::describe(field);
  }
};

struct Deletion {
  std::string name;

  static void describe(auto& field) { field("gprTemplateName", &Deletion::name, "", Use::Required); }
};

Json present(const Template& settings) {
  return Json::map({{"name", settings.metadata.name}})
      .add_all(terms_of(settings.spec, settings.metadata.annotations));
}

template <bool Creates>
Result<> save(Call& call) {
  return call.write([request = WEIR_TRY(body_of<GprTemplate>(call))](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    const ByName<Template>& templates = controller.state().configuration.templates;
    Template settings{.metadata = {.name = request.name}};
    if (!Creates) settings = *WEIR_TRY(control::find_named(templates, request.name));
    if (Creates && templates.contains(request.name))
      return fail(ErrorCode::Conflict, "there is a template {} already", request.name);
    WEIR_TRY(put_into(settings.spec, request));
    remember<Spelling>(settings.metadata, request);
    WEIR_TRY(apply(controller, call.caller, std::move(settings)));
    return then_reply(Creates ? Json::map({{"gprTemplateName", request.name}}) : Json::map());
  });
}

Result<> get(Call& call) {
  return call.read([name = WEIR_TRY(call.required_parameter("gprTemplateName"))](
                       Call& call, const control::State& state) -> Result<> {
    return reply(call, present(*WEIR_TRY(control::find_named(state.configuration.templates, name))));
  });
}

Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<Json> items;
    for (const auto& [name, settings] : state.configuration.templates) items.push_back(present(settings));
    return reply(call, Json::map({{"items", items}}));
  });
}

Result<> remove(Call& call) {
  return call.write([request = WEIR_TRY(body_of<Deletion>(call))](Call& call, control::Controller& controller,
                                                                  store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(controller.remove(call.actor(), control::Deletable::Template, request.name));
    return then_reply();
  });
}

}  // namespace

void add_template_routes(Routes& routes) {
  routes.push_back(route("POST", "/gpr-template", Gate::Admin, save<true>));
  routes.push_back(route("PUT", "/gpr-template", Gate::Admin, save<false>));
  routes.push_back(route("DELETE", "/gpr-template", Gate::Admin, remove));
  routes.push_back(route("GET", "/gpr-template", Gate::User, get, {{"gprTemplateName"}}));
  routes.push_back(route("GET", "/gpr-template/list", Gate::User, list));
}

}  // namespace weir::api::egs
