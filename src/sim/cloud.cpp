#include "sim/cloud.hpp"

namespace weir::sim {
namespace {

constexpr Duration kTerminatedLingers = 30min;

std::unexpected<ProviderError> refuse(Refusal refusal) {
  return std::unexpected(ProviderError{.refusal = refusal, .message = "simulated"});
}
std::unexpected<ProviderError> time_out() {
  return std::unexpected(ProviderError{.message = "timed out"});
}

std::optional<Refusal> refusal_of(const ByName<Refusal>& refusals, const Offer& offer) {
  auto found = refusals.find(offer.key());
  if (found == refusals.end()) found = refusals.find(offer.type.name);
  return found == refusals.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Answer<> Cloud::reach() {
  if (stage_.dice.percent(stage_.faults.refused_call))
    return refuse(stage_.dice.one_of(std::array{Refusal::Throttled, Refusal::Quota, Refusal::Denied}));
  if (stage_.dice.percent(stage_.faults.failed_call)) return time_out();
  return {};
}

template <class T>
Answer<T> Cloud::answer(T value) {
  if (stage_.dice.percent(stage_.faults.lost_answer)) return time_out();
  return value;
}

std::vector<Finding> Cloud::diagnose(const NodeGroupSpec& /*group*/) {
  return {{.check = "credentials", .ok = reach().has_value()}};
}

Answer<std::vector<Offer>> Cloud::offers(const NodeGroupSpec& group) {
  WEIR_TRY(reach());
  if (group.is_managed()) return declared_offers(group);
  std::vector<Offer> offers;
  for (Offer& offer : declared_offers(group)) {
    if (is_reserved(offer.purchase)) offer.closes_at = habits.reservations_close_at;
    for (const std::string& zone : habits.zones.empty() ? std::vector{offer.zone} : habits.zones) {
      offer.zone = zone;
      const auto price = habits.prices.find(offer.key());
      offer.quoted =
          price == habits.prices.end() ? std::nullopt : std::optional(Cost{.amount = price->second});
      offers.push_back(offer);
    }
  }
  return offers;
}

Answer<Instance> Cloud::create(const LaunchRequest& request, const providers::JoinDetails& /*join*/) {
  ++create_calls_;
  WEIR_TRY(reach());
  const auto bought =
      std::ranges::find(servers_, request.token, [](const Server& server) { return server.instance.token; });
  if (bought != servers_.end() && stage_.sabotage != Sabotage::NewTokenOnRetry) {
    stage_.expect(bought->request == request, 5, "the request for {} was changed on a retry",
                  request.node_name);
    return answer(bought->instance);
  }
  if (const auto refusal = refusal_of(habits.refusals, request.offer)) return refuse(*refusal);
  Server& server = start_server(request);
  if (has_dead_mans_switch(request)) release_at(server, first_release_time(request));
  if (const auto refusal = refusal_of(habits.late_refusals, request.offer)) {
    stage_.timeline.after(5s, [this, &server, refusal] {
      server.instance.refusal = refusal;
      server.instance.reason = "it fell through";
      reclaim(server);
    });
  }
  return answer(server.instance);
}

Cloud::Server& Cloud::start_server(const LaunchRequest& request) {
  const bool is_hidden = stage_.dice.percent(stage_.faults.hidden_instance);
  Server& server = servers_.emplace_back(Instance{.id = fmt::format("i-{}", servers_.size() + 1),
                                                  .token = request.token,
                                                  .launched_at = stage_.now(),
                                                  .zone = request.offer.zone},
                                         request, stage_.now() + (is_hidden ? habits.hides_for : 0ms));
  Machine::Setup setup{
      .name = request.node_name,
      .group = request.group,
      .shape = request.type().shape(),
      .proof = {.credential_hash = "credential of " + server.instance.id, .launch_token = request.token},
      .orphan_after = request.orphan_after(),
      .on_exit = [&server] {
        server.machine->power_off();
        server.instance.state = std::max(server.instance.state, InstanceState::Stopped);
      }};
  if (habits.gpus_appear_in > 0ms) {
    setup.shape.gpus.count = 0;
    stage_.timeline.after(habits.boots_in + habits.gpus_appear_in,
                          [&server] { server.machine->set_gpus(server.request.type().gpus.count); });
  }
  server.machine = std::make_unique<Machine>(stage_, dial_, std::move(setup));
  if (stage_.dice.percent(stage_.faults.broken_image)) return server;
  stage_.timeline.after(habits.boots_in, [&server] {
    if (server.instance.state == InstanceState::Running) server.machine->power_on();
  });
  return server;
}

void Cloud::reclaim(Server& server) {
  if (server.instance.state == InstanceState::Terminated) return;
  server.machine->power_off();
  server.instance.state = InstanceState::Terminated;
  server.instance.terminated_at = stage_.now();
}

void Cloud::interrupt(Server& server, Duration notice) {
  server.machine->give_notice(notice);
  stage_.timeline.after(notice, [this, &server] {
    server.instance.was_reclaimed |= server.instance.state == InstanceState::Running;
    reclaim(server);
  });
}

void Cloud::reveal() {
  for (Server& server : servers_) server.visible_at = std::min(server.visible_at, stage_.now());
}

void Cloud::release_at(Server& server, Time time) {
  server.releases_at = time;
  stage_.timeline.after(time - stage_.now(), [this, &server, time] {
    if (server.releases_at == time) reclaim(server);
  });
}

Answer<> Cloud::renew(const std::string& instance_id, Time until) {
  WEIR_TRY(reach());
  Server* server = find_visible(instance_id);
  if (server == nullptr) return refuse(Refusal::BadConfiguration);
  release_at(*server, until);
  return {};
}

Answer<std::optional<Instance>> Cloud::terminate(const std::string& instance_id) {
  WEIR_TRY(reach());
  Server* server = find_visible(instance_id);
  if (server == nullptr) return std::nullopt;
  if (server->instance.state < InstanceState::Terminating) {
    server->instance.state = InstanceState::Terminating;
    stage_.timeline.after(stage_.dice.between(1s, 20s), [this, server] { reclaim(*server); });
  }
  Instance shown = server->instance;
  if (stage_.sabotage == Sabotage::FalseTermination) shown.state = InstanceState::Terminated;
  return answer(std::optional(shown));
}

Answer<std::optional<Instance>> Cloud::status(const std::string& instance_id) {
  WEIR_TRY(reach());
  const Server* server = find_visible(instance_id);
  return server == nullptr ? std::nullopt : std::optional(server->instance);
}

Answer<ManagedGroup> Cloud::resize(const effect::ResizeGroup& wanted) {
  WEIR_TRY(reach());
  return answer(managed.resize(wanted));
}

Answer<std::vector<Instance>> Cloud::list() {
  WEIR_TRY(reach());
  std::vector<Instance> instances;
  for (const Server& server : servers_) {
    if (is_visible(server)) instances.push_back(server.instance);
  }
  return instances;
}

std::vector<Cloud::Server*> Cloud::billed() {
  std::vector<Server*> billed;
  for (Server& server : servers_) {
    if (server.instance.state != InstanceState::Terminated) billed.push_back(&server);
  }
  return billed;
}

bool Cloud::is_visible(const Server& server) const {
  const auto& terminated_at = server.instance.terminated_at;
  return server.visible_at <= stage_.now() &&
         (!terminated_at || stage_.now() < *terminated_at + kTerminatedLingers);
}

Cloud::Server* Cloud::find_visible(std::string_view instance_id) {
  const auto found = std::ranges::find(
      servers_, instance_id, [](const Server& server) -> std::string_view { return server.instance.id; });
  return found != servers_.end() && is_visible(*found) ? &*found : nullptr;
}

}  // namespace weir::sim
