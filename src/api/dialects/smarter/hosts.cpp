#include "api/dialects/smarter/hosts.hpp"

#include "api/declarations.hpp"
#include "api/dialects/smarter/checks.hpp"
#include "api/dialects/smarter/replicas.hpp"
#include "api/dialects/smarter/sizing.hpp"
#include "api/route.hpp"
#include "control/secrets.hpp"
#include "control/service_views.hpp"
#include "model/text.hpp"

namespace weir::api::smarter {
namespace {

constexpr const char* kTokenVariable = "HF_TOKEN";

struct Record : Extras {
  static constexpr std::string_view kAnnotation = "weir/smarter-host";

  /// Without its variables, since any member of the workspace can read an annotation.
  HostSpec spec;
  std::optional<Time> deployed_at;

  static void describe(auto& field) {
    Extras::describe(field);
    field("spec", &Record::spec, "", Use::Required);
    field("deployedAt", &Record::deployed_at);
  }
};

/// With what the service now says, as far as a manifest of Smarter's can say it.
std::optional<Record> record_of(const Service& service) {
  std::optional<Record> record = recall<Record>(service.metadata.annotations);
  if (!record || !complete(record->spec)) return std::nullopt;
  const auto take_if_sound = [&](HostSpec changed) {
    if (complete(changed)) record->spec = std::move(changed);
  };
  take_if_sound(as_it_runs(record->spec, service.spec));
  HostSpec scaled = record->spec;
  scaled.scaling.replicas = service.spec.replicas;
  take_if_sound(std::move(scaled));
  return record;
}

Result<std::string> choose_compute(const HostSpec& host, const Computes& computes) {
  if (!host.compute.empty()) {
    const auto named = computes.find(host.compute);
    if (named == computes.end())
      return fail_at("spec.compute", "there is no {} {}; an admin applies one first", ComputeSpec::kKind,
                     in_quotes(host.compute));
    const auto why = misfit(named->second.spec.node, host.resources);
    if (why) return fail_at("spec.compute", "{} is too small for a replica: {}", host.compute, *why);
    return host.compute;
  }
  const Computes::value_type* best = nullptr;
  std::vector<std::string> reasons;
  for (const auto& each : computes) {
    if (const auto why = misfit(each.second.spec.node, host.resources)) {
      reasons.push_back(fmt::format("on {} {}", each.first, *why));
    } else if (best == nullptr || is_better(each.second.spec, best->second.spec, host.resources)) {
      best = &each;
    }
  }
  if (best != nullptr) return best->first;
  return fail_at("spec.resources", "no {} fits a replica: {}", ComputeSpec::kKind,
                 reasons.empty() ? "none has been applied" : join_some(reasons));
}

std::string workspace_named_in(const Header& header) {
  for (const auto& annotation : header.annotations.value_or(decltype(header.annotations)::value_type())) {
    if (const auto found = annotation.find("weir/workspace"); found != annotation.end())
      return found->second.text;
  }
  return "";
}

/// The service as it is, or a new one, once the caller is known to have the right to apply it.
Result<Declared<ServiceSpec>> service_for(const Caller& caller, const control::State& state,
                                          const Header& header) {
  Declared<ServiceSpec> service{.metadata = {.name = header.name},
                                .spec = {.workspace = workspace_named_in(header)}};
  WEIR_TRY(claim_service(caller, state, service));
  const auto was = state.configuration.services.find(header.name);
  if (was == state.configuration.services.end()) return service;
  if (!recall<Record>(was->second.metadata.annotations))
    return fail_at("metadata.name", "the service {} is not an LLMHost; choose another name", header.name);
  Declared<ServiceSpec> kept{.metadata = was->second.metadata, .spec = was->second.spec};
  kept.spec.workspace = service.spec.workspace;
  return kept;
}

void put_token_into(ServiceSpec& service, const control::State& state, const std::string& secret,
                    std::vector<std::string>& unused) {
  service.secrets.erase(kTokenVariable);
  if (secret.empty()) return;
  if (control::check_secrets(state, service.user, service.workspace, {{kTokenVariable, secret}})) {
    service.secrets[kTokenVariable] = secret;
  } else {
    unused.push_back(
        fmt::format("model.tokenSecret: Weir has no secret {}; use `weir secret set`, and apply this again",
                    in_quotes(secret)));
  }
}

std::string_view state_of(ServiceState state) {
  switch (state) {
    case ServiceState::Pending: return "provisioning";
    case ServiceState::Starting:
    case ServiceState::Updating: return "deploying";
    case ServiceState::Ready: return "active";
    case ServiceState::Degraded: return "degraded";
    case ServiceState::Failing: return "error";
    case ServiceState::Stopped: return "inactive";
  }
  std::unreachable();
}

void add_cost(HostStatus& status, const ServiceSpec& service, const Computes& computes) {
  constexpr std::int64_t kHour = Duration(1h).count();
  const Duration uptime =
      std::clamp<Duration>(status.checked_at - status.deployed_at.value_or(status.checked_at), 0ms, 100'000h);
  status.uptime_hours = {.kind = manifest::Value::Kind::Number,
                         .text = in_four_places(Money(1'000'000).part(uptime.count(), kHour))};
  const auto compute = computes.find(service.node_group);
  if (compute == computes.end()) return;
  const Claim claim{.gpus = service.gpus.count,
                    .cpus = service.cpus.value_or(Cpus()),
                    .memory = service.memory.value_or(Bytes())};
  if (const std::optional<Money> price = replica_price(compute->second.spec, claim)) {
    status.replica_price = in_four_places(*price);
    const Wide cost = Wide{price->units()} * uptime.count() * service.replicas / kHour;
    if (cost <= std::numeric_limits<std::int64_t>::max())
      status.estimated_cost = in_four_places(Money(static_cast<std::int64_t>(cost)));
  }
}

Host present(const Call& call, const control::State& state, const Service& service, Record record,
             const Computes& computes) {
  const ServiceSpec& spec = service.spec;
  const ServiceStatus native = control::present(state, service).status;
  HostStatus status{ownership_of(state, service.metadata)};
  status.username = spec.user;
  status.message = native.message;
  status.state = state_of(native.state);
  status.compute = spec.node_group;
  status.is_healthy = native.state == ServiceState::Ready;
  status.replicas = spec.replicas;
  status.ready_replicas = native.ready_replicas;
  status.endpoint = endpoint_of(call, service.metadata.name);
  if (spec.replicas > 0) status.deployed_at = record.deployed_at.value_or(status.modified);
  status.checked_at = state.now;
  add_cost(status, spec, computes);

  if (!record.spec.compute.empty()) record.spec.compute = spec.node_group;
  if (!spec.env.empty() && may(call.caller, Right::self(spec.user))) record.spec.engine.env = spec.env;
  return {.metadata = header_of(service.metadata, record),
          .spec = std::move(record.spec),
          .status = std::move(status)};
}

Result<std::pair<const Service*, Record>> find_record(const Caller& caller, const control::State& state,
                                                      std::string_view name) {
  const auto service = state.configuration.services.find(snake_case(name));
  auto record = service == state.configuration.services.end() ? std::nullopt : record_of(service->second);
  if (!record)
    return fail(ErrorCode::NotFound, "there is no {} {}; `weir get llmhosts` lists them", HostSpec::kKind,
                in_quotes(name));
  WEIR_TRY(authorize(caller, Right::view(service->second.spec.workspace)));
  return std::pair(&service->second, *std::move(record));
}

}  // namespace

Result<std::vector<control::Declaration>> translate(const Caller& caller, const control::State& state,
                                                    Host host, Computes& computes) {
  WEIR_TRY(complete(host.metadata));
  Declared<ServiceSpec> service = WEIR_TRY(service_for(caller, state, host.metadata));
  WEIR_TRY(complete(host.spec));
  std::vector<control::Declaration> declarations;
  if (const auto built_in = built_in_compute(host.spec.compute);
      built_in && !computes.contains(host.spec.compute) && may(caller, Right::admin()))
    declarations = WEIR_TRY(translate(caller, state, *built_in, computes));

  ServiceSpec& spec = service.spec;
  spec.pool = spec.node_group = WEIR_TRY(choose_compute(host.spec, computes));
  std::vector<std::string> unused = put_into(spec, host.spec, computes.at(spec.node_group));
  put_token_into(spec, state, host.spec.model.token_secret, unused);

  Record record{static_cast<const Extras&>(host.metadata), std::move(host.spec)};
  if (record.spec.engine.env) record.spec.engine.env->clear();
  if (spec.replicas > 0) {
    spec.replicas = record.spec.scaling.replicas;
    record.deployed_at =
        recall<Record>(service.metadata.annotations).value_or(Record{}).deployed_at.value_or(state.now);
  }
  service.metadata.description = host.metadata.description.value_or("");
  remember(service.metadata, record, unused);
  declarations.push_back(WEIR_TRY(checked(std::move(service))));
  return declarations;
}

Result<Host> find_host(const Call& call, const control::State& state, std::string_view name) {
  auto [service, record] = WEIR_TRY(find_record(call.caller, state, name));
  return present(call, state, *service, std::move(record), computes_in(state));
}

std::vector<Host> list_hosts(const Call& call, const control::State& state) {
  const Computes computes = computes_in(state);
  std::vector<Host> hosts;
  for (const auto& [name, service] : state.configuration.services) {
    if (auto record = record_of(service); record && may(call.caller, Right::view(service.spec.workspace)))
      hosts.push_back(present(call, state, service, *std::move(record), computes));
  }
  return hosts;
}

Result<> remove_host(const Call& call, control::Controller& controller, std::string_view name) {
  const Service service = *WEIR_TRY(find_record(call.caller, controller.state(), name)).first;
  WEIR_TRY(authorize(call.caller, Right::edit(service.spec.workspace)));
  return controller.remove(call.actor(), control::Deletable::Service, service.metadata.name);
}

Result<> set_deployed(const Call& call, control::Controller& controller, std::string_view name,
                      bool is_deployed) {
  const control::State& state = controller.state();
  auto [was, record] = WEIR_TRY(find_record(call.caller, state, name));
  Declared<ServiceSpec> service{.metadata = was->metadata, .spec = was->spec};
  WEIR_TRY(claim_service(call.caller, state, service));
  if (is_deployed == (service.spec.replicas > 0)) return {};
  service.spec.replicas = is_deployed ? record.spec.scaling.replicas : 0;
  record.deployed_at = is_deployed ? std::optional(state.now) : std::nullopt;
  service.metadata.annotations[std::string(Record::kAnnotation)] = manifest::to_json(record);
  return apply(controller, call.caller, std::move(service));
}

}  // namespace weir::api::smarter
