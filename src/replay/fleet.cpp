#include "replay/fleet.hpp"

namespace weir::replay {

Result<> Fleet::join(control::Controller& controller, const Declared<NodeGroupSpec>& group) {
  const std::string& name = group.metadata.name;
  WEIR_TRY(controller.add_credential(
      kSystemActor, {.kind = CredentialKind::JoinToken, .id = name, .subject = name, .secret_hash = name}));
  for (int number = 1; number <= group.spec.min_nodes; ++number) {
    const NodeRecord& node = nodes_.emplace_back(
        NodeRecord{.name = fmt::format("{}-{}", name, number), .type = group.spec.instance_types.front()});
    observation::AgentHello hello = greeting(node.name, name, node.type);
    hello.proof.join_token_hash = name;
    controller.observe(hello);
  }
  return {};
}

observation::AgentHello Fleet::greeting(const std::string& name, const std::string& group,
                                        const InstanceType& type) {
  return {.connection = {++last_connection_.value},
          .proof = {.credential_hash = name},
          .address = name,
          .hello = {.name = name,
                    .group = group,
                    .inventory = {.cpus = type.cpus,
                                  .memory = type.memory,
                                  .gpus = simulated_devices(name, type.gpus),
                                  .architecture = type.architecture}}};
}

Observation Fleet::answer(const effect::ToProvider& request, Time now) {
  const auto checked = [&](const std::string& id, std::optional<Instance> instance) -> Observation {
    return observation::InstanceChecked{
        .instance_id = id, .asked_at = request.asked_at, .answer = std::move(instance)};
  };
  return std::visit(
      Overloaded{[](const effect::FetchOffers& call) -> Observation {
                   return observation::OffersFetched{
                       .group = call.group, .version = call.version, .answer = declared_offers(call.spec)};
                 },
                 [&](const effect::CreateInstance& call) -> Observation {
                   return observation::InstanceCreated{.token = call.request.token,
                                                       .answer = create(call.request, now)};
                 },
                 [&](const effect::TerminateInstance& call) {
                   return checked(call.instance_id, terminate(call.instance_id, now));
                 },
                 [&](const effect::CheckInstance& call) {
                   return checked(call.instance_id, find(call.instance_id));
                 },
                 [](const effect::RenewInstance& call) -> Observation {
                   return observation::InstanceRenewed{.instance_id = call.instance_id, .until = call.until};
                 },
                 [&](const effect::ListInstances& /*call*/) -> Observation {
                   return observation::InstancesListed{
                       .site = request.site, .asked_at = request.asked_at, .answer = list()};
                 }},
      request.call);
}

Instance Fleet::create(const LaunchRequest& request, Time now) {
  const Instance instance{.id = request.token, .token = request.token, .launched_at = now};
  const auto [entry, is_new] =
      rented_.try_emplace(instance.id, Rented{.instance = instance, .record = nodes_.size()});
  if (is_new) {
    nodes_.push_back({.name = request.node_name, .type = request.type(), .rental = Period{.from = now}});
    booting_.push_back({.at = now + boot_time_, .request = request});
    changed_at_ = now;
  }
  return entry->second.instance;
}

std::optional<Instance> Fleet::find(const std::string& id) const {
  const auto found = rented_.find(id);
  return found == rented_.end() ? std::nullopt : std::optional(found->second.instance);
}

std::optional<Instance> Fleet::terminate(const std::string& id, Time now) {
  auto entry = rented_.extract(id);
  if (entry.empty()) return std::nullopt;
  auto& [instance, record] = entry.mapped();
  instance.state = InstanceState::Terminated;
  instance.terminated_at = nodes_[record].rental->to = changed_at_ = now;
  std::erase_if(booting_, [&](const Boot& boot) { return boot.request.token == id; });
  return std::move(instance);
}

std::vector<Instance> Fleet::list() const {
  std::vector<Instance> instances;
  for (const auto& [id, rented] : rented_) instances.push_back(rented.instance);
  return instances;
}

std::optional<Time> Fleet::next_boot() const {
  return booting_.empty() ? std::nullopt : std::optional(booting_.front().at);
}

std::optional<Observation> Fleet::pop_booted(Time now) {
  if (booting_.empty() || booting_.front().at > now) return std::nullopt;
  const LaunchRequest& request = booting_.front().request;
  observation::AgentHello hello = greeting(request.node_name, request.group, request.type());
  hello.proof.launch_token = request.token;
  booting_.pop_front();
  return hello;
}

std::vector<NodeRecord> Fleet::records(Time end) const {
  std::vector<NodeRecord> records = nodes_;
  for (const auto& [id, rented] : rented_) records[rented.record].rental->to = end;
  return records;
}

}  // namespace weir::replay
