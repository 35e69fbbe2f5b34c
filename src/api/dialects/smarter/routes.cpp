// The routes of Smarter's command line. Each is a POST, and names a kind in its path.

#include "api/dialects/foreign.hpp"
#include "api/dialects/smarter/checks.hpp"
#include "api/dialects/smarter/hosts.hpp"
#include "api/route.hpp"
#include "control/groups.hpp"
#include "manifest/file.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "os/clock.hpp"

namespace weir::api::smarter {
namespace {

constexpr std::string_view kRoot = "/api/v1/cli";
constexpr int kMostListed = 1000;

/// Of the path, after the root: the command, and then the kind.
std::string_view segment(const Call& call, std::size_t index) {
  const std::size_t place = split(kRoot, '/').size() - 1 + index;
  return call.request.path.size() > place ? std::string_view(call.request.path[place]) : "";
}

Json envelope(const Call& call, std::string_view thing) {
  return Json::map(
      {{"api", kApiVersion}, {"metadata", Json::map({{"command", segment(call, 0)}, {"thing", thing}})}});
}

Result<> reply(Call& call, std::string_view thing, const Json& data, std::string_view message) {
  return call.respond(
      net::json_response(200, envelope(call, thing).add("data", data).add("message", message).text()));
}

/// The server's form has the description under `error`, and the command line looks for it at the top.
net::Response failure(const Call& call, int status, std::string_view kind, std::string_view description) {
  const Json told = Json::map({{"description", description}, {"context", ""}});
  const Json error = Json::map({{"errorClass", kind},
                                {"status", status},
                                {"stacktrace", ""},
                                {"args", ""},
                                {"cause", ""},
                                {"thing", segment(call, 1)},
                                {"command", segment(call, 0)}})
                         .add_all(told);
  return net::json_response(status,
                            envelope(call, segment(call, 1)).add("error", error).add_all(told).text());
}

int status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::Unauthenticated:
    case ErrorCode::Forbidden: return 403;
    case ErrorCode::NotFound: return 404;
    case ErrorCode::Unavailable: return 503;
    case ErrorCode::Internal: return 500;
    default: return 400;
  }
}

Result<Caller> authenticate_token(const Call& call) {
  const std::vector<std::string_view> parts =
      split(trim(call.request.headers.find("Authorization").value_or("")), ' ');
  if (parts.size() != 2 || (lower(parts[0]) != "token" && lower(parts[0]) != "bearer"))
    return fail(ErrorCode::Unauthenticated, "this needs a key of Weir's, sent as `Authorization: Token KEY`");
  const auto directory = call.services.owner.directory();
  return caller_with(directory->users, *WEIR_TRY(find_key(*directory, parts[1])), os::now());
}

constexpr Dialect kSmarter{
    .authenticate = authenticate_token, .refuse = [](const Call& call, const Error& error) {
      return failure(call, status_of(error.code), to_text(error.code), sentence_of(error));
    }};

Result<> absent(Call& call) {
  return call.respond(failure(
      call, 501, "notImplemented",
      "of Smarter, Weir has the kinds LLMHostCompute and LLMHost, and this is not one of their commands"));
}

Result<> apply_manifests(Call& call) {
  // The body is the file as it is, whatever its Content-Type.
  std::vector<Written> manifests;
  for (manifest::Value& document : WEIR_TRY(manifest::read_resources("manifest", call.request.body))) {
    const manifest::Value* kind = document.find("kind");
    if (kind == nullptr || (kind->text != ComputeSpec::kKind && kind->text != HostSpec::kKind))
      return manifest::locate(
          "manifest", document,
          fail_at("kind", "expected {} or {}", ComputeSpec::kKind, HostSpec::kKind).error());
    manifests.push_back({.source = "manifest", .document = std::move(document)});
  }
  if (manifests.empty()) return fail(ErrorCode::Invalid, "the manifest is empty");
  return call.write([manifests = std::move(manifests)](Call& call, control::Controller& controller,
                                                       store::Store&) -> Result<Call::Reader> {
    std::vector<Translated> translated = WEIR_TRY(translate_all(call.caller, controller.state(), manifests));
    std::vector<control::Declaration> declarations;
    for (Translated& each : translated) declarations.push_back(std::move(each.declaration));
    if (control::Steps steps = controller.apply(call.actor(), std::move(declarations)); !steps) {
      const Written& origin = *translated.at(steps.error().index).origin;
      return manifest::locate(origin.source, origin.document, std::move(steps).error().error);
    }
    const manifest::Value& last = manifests.back().document;
    return [kind = last.find("kind")->text, name = last.find("metadata")->find("name")->text](
               Call& call, const control::State& state) -> Result<> {
      const Json applied = kind == HostSpec::kKind ? Json(WEIR_TRY(find_host(call, state, name)))
                                                   : Json(WEIR_TRY(find_compute(call, state, name)));
      return reply(call, kind, applied, fmt::format("{} {} applied successfully", kind, name));
    };
  });
}

template <class M>
Result<> reply_about(Call& call, const Json& data, std::string_view done) {
  return reply(call, M::Spec::kKind, data,
               fmt::format("{} {} {} successfully", M::Spec::kKind,
                           call.request.query.find("name").value_or(""), done));
}

template <class M, auto Find>
Call::Reader then_describe(std::string name, std::string_view done) {
  return [name = std::move(name), done](Call& call, const control::State& state) -> Result<> {
    return reply_about<M>(call, WEIR_TRY(Find(call, state, name)), done);
  };
}

template <class M, auto Find>
Result<> describe(Call& call) {
  return call.read(then_describe<M, Find>(WEIR_TRY(call.required_parameter("name")), "described"));
}

Json row_of(const Compute& compute) {
  const ComputeStatus& status = compute.status.value();
  return Json::map({{"instanceType", compute.spec.node.instance_type},
                    {"maxNodes", compute.spec.bounds.max_nodes},
                    {"nodeGroupStatus", status.group_status},
                    {"readyNodes", status.ready_nodes}});
}

Json row_of(const Host& host) {
  const HostStatus& status = host.status.value();
  return Json::map({{"model", host.spec.model.repository},
                    {"compute", status.compute},
                    {"hostStatus", status.state},
                    {"readyReplicas", status.ready_replicas}});
}

template <class M>
Json line_of(const M& each) {
  return Json::map({{"name", each.metadata.name}})
      .add_all(row_of(each))
      .add("createdAt", each.status.value().created)
      .add("updatedAt", each.status.value().modified);
}

template <class M>
Result<std::vector<Json>> titles_of() {
  M blank;
  blank.status.emplace();
  std::vector<Json> titles;
  for (const manifest::Value& column :
       WEIR_TRY(manifest::read_json("a row", line_of(blank).text())).children) {
    const bool is_number = column.kind == manifest::Value::Kind::Number;
    titles.push_back(Json::map({{"name", column.key}, {"type", is_number ? "IntegerField" : "CharField"}}));
  }
  return titles;
}

template <class M, auto List>
Result<> get(Call& call) {
  const std::string name(call.request.query.find("name").value_or(""));
  const int most = std::clamp(WEIR_TRY(call.parameter<int>("i")).value_or(kMostListed), 0, kMostListed);
  const bool forwards = WEIR_TRY(call.parameter<bool>("asc")).value_or(false);
  const bool backwards = WEIR_TRY(call.parameter<bool>("desc")).value_or(false) && !forwards;
  return call.read([=](Call& call, const control::State& state) -> Result<> {
    std::vector<M> all = List(call, state);
    if (backwards) std::ranges::reverse(all);
    std::vector<Json> items;
    for (const M& each : all) {
      if ((name.empty() || snake_case(name) == each.metadata.name) && std::ssize(items) < most)
        items.push_back(line_of(each));
    }
    const Json table = Json::map({{"titles", WEIR_TRY(titles_of<M>())}, {"items", items}});
    const Json data = Json::map({{"apiVersion", kApiVersion},
                                 {"kind", M::Spec::kKind},
                                 {"name", name},
                                 {"metadata", Json::map({{"count", items.size()}})},
                                 {"kwargs", Json::map()},
                                 {"data", table}});
    return reply(call, M::Spec::kKind, data, fmt::format("{} got successfully", M::Spec::kKind));
  });
}

template <class M, auto Remove>
Result<> remove(Call& call) {
  return call.write([name = WEIR_TRY(call.required_parameter("name"))](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(Remove(call, controller, name));
    return [](Call& call, const control::State&) { return reply_about<M>(call, Json::map(), "deleted"); };
  });
}

/// Weir reconciles at every change, so all that is left to do is to end a pause.
Result<> deploy_compute(Call& call) {
  return call.write([name = WEIR_TRY(call.required_parameter("name"))](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    const std::string group = WEIR_TRY(find_compute(call, controller.state(), name)).metadata.name;
    std::vector<std::string> actions;
    if (control::is_paused(controller.state(), controller.state().configuration.groups.at(group))) {
      WEIR_TRY(controller.resume_group(call.actor(), group));
      actions.emplace_back("resumed the node group");
    }
    return [group, actions](Call& call, const control::State& state) -> Result<> {
      const ComputeStatus status = WEIR_TRY(find_compute(call, state, group)).status.value();
      return reply_about<Compute>(call,
                                  Json::map({{"compute", group},
                                             {"nodegroup_status", status.group_status},
                                             {"needed", status.needed_nodes},
                                             {"desired", status.desired_nodes},
                                             {"ready", status.ready_nodes},
                                             {"nodes", status.nodes},
                                             {"message", status.message},
                                             {"actions", actions}}),
                                  "deployed");
    };
  });
}

template <bool Deploys>
Result<> deploy_host(Call& call) {
  return call.write([name = WEIR_TRY(call.required_parameter("name"))](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(set_deployed(call, controller, name, Deploys));
    return then_describe<Host, find_host>(name, Deploys ? "deployed" : "undeployed");
  });
}

/// The end of each replica's output, by its job.
Result<> logs_of_host(Call& call) {
  constexpr std::int64_t kTail = 64 << 10;
  return call.read([name = WEIR_TRY(call.required_parameter("name"))](
                       Call& call, const control::State& state) -> Result<> {
    std::map<JobId, AttemptId> attempts;
    for (const auto& [id, replica] :
         state.services.at(WEIR_TRY(find_host(call, state, name)).metadata.name).replicas) {
      if (const Job& job = state.jobs.at(id); !job.attempts.empty())
        attempts[id] = job.attempts.back().ranks.front().id;
    }
    return call.offload([attempts](Call& call) -> Result<> {
      Labels logs;
      for (const auto& [job, attempt] : attempts) {
        const std::string key = store::log_key(attempt);
        const std::int64_t size = WEIR_TRY(call.services.blobs.size(key));
        logs[to_text(job)] =
            WEIR_TRY(call.services.blobs.read(key, std::max<std::int64_t>(size - kTail, 0), kTail));
      }
      return reply_about<Host>(call, Json::map({{"logs", logs}}), "logs read");
    });
  });
}

template <class M>
Result<> json_schema(Call& call) {
  manifest::JsonWriter out;
  manifest::write_json_schema(out, manifest::schema_of<M>());
  return reply(call, M::Spec::kKind, WEIR_TRY(manifest::read_json("a schema", out.take())), "");
}

Result<> example_compute(Call& call) {
  return reply(call, ComputeSpec::kKind, built_in_compute("gpu_l4_1x").value(), "");
}

Result<> example_host(Call& call) {
  const Host host{
      .metadata = {{.version = "1.0.0"}, "chat", "A small model on one GPU."},
      .spec = {.compute = "gpu_l4_1x", .resources = {.gpus = 1}, .model = {.repository = "Qwen/Qwen3-4B"}}};
  return reply(call, HostSpec::kKind, host, "");
}

Result<> tell_version(Call& call) {
  return reply(call, "", Json::map({{"api", kApiVersion}, {"server", "Weir"}, {"version", version()}}), "");
}

Result<> tell_status(Call& call) {
  return call.read([](Call& call, const control::State&) {
    const std::optional<Error>& outage = call.services.owner.outage();
    return reply(call, "", Json::map({{"status", outage ? "degraded" : "ok"}}),
                 outage ? outage->message : "");
  });
}

Result<> whoami(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    const Json user = Json::map({{"username", call.actor()},
                                 {"isSuperuser", call.caller.rights.admin},
                                 {"workspaces", call.caller.rights.workspaces}});
    return reply(
        call, "",
        Json::map({{"user", user},
                   {"account", Json::map({{"accountNumber", ownership_of(state, {}).account_number}})}}),
        "");
  });
}

}  // namespace
}  // namespace weir::api::smarter

void weir::api::add_smarter_routes(Routes& routes) {
  using namespace smarter;
  const std::vector<QueryParameter> named{{"name"}};
  const std::vector<QueryParameter> listing{{"name"}, {"i"}, {"asc"}, {"desc"}};
  const auto add = [&](std::string_view path, Result<> (*handle)(Call&),
                       std::vector<QueryParameter> parameters = {}, Gate gate = Gate::User) {
    routes.push_back({.method = "POST",
                      .path = fmt::format("{}/{}", kRoot, path),
                      .gate = gate,
                      .parameters = std::move(parameters),
                      .handle = handle,
                      .dialect = &kSmarter});
  };
  add("apply", apply_manifests);
  add("describe/llmhostcompute", describe<Compute, find_compute>, named);
  add("describe/llmhost", describe<Host, find_host>, named);
  add("get/llmhostcompute", get<Compute, list_computes>, listing);
  add("get/llmhostcomputes", get<Compute, list_computes>, listing);
  add("get/llmhost", get<Host, list_hosts>, listing);
  add("get/llmhosts", get<Host, list_hosts>, listing);
  add("delete/llmhostcompute", smarter::remove<Compute, remove_compute>, named);
  add("delete/llmhost", smarter::remove<Host, remove_host>, named);
  add("deploy/llmhostcompute", deploy_compute, named, Gate::Admin);
  add("deploy/llmhost", deploy_host<true>, named);
  add("undeploy/llmhost", deploy_host<false>, named);
  add("logs/llmhost", logs_of_host, named);
  add("example-manifest/llmhostcompute", example_compute);
  add("example-manifest/llmhost", example_host);
  add("json-schema/llmhostcompute", json_schema<Compute>);
  add("json-schema/llmhost", json_schema<Host>);
  add("status", tell_status);
  add("version", tell_version);
  add("whoami", whoami);
  add(kRestOfPath, absent);
  routes.back().method = kAnyMethod;
}
