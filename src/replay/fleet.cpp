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
      Overloaded{[&](const effect::FetchOffers& call) -> Observation {
                   return observation::OffersFetched{
                       .group = call.group, .version = call.version, .answer = offers(call.spec)};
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
                 [](const effect::ResizeGroup& /*call*/) -> Observation {
                   broken_invariant("a replay has no managed group", std::source_location::current());
                 },
                 [&](const effect::ListInstances& /*call*/) -> Observation {
                   return observation::InstancesListed{
                       .site = request.site, .asked_at = request.asked_at, .answer = list()};
                 }},
      request.call);
}

std::vector<Offer> Fleet::offers(const NodeGroupSpec& group) const {
  std::vector<Offer> offers;
  std::set<std::string> traced_types;
  for (Offer& offer : declared_offers(group)) {
    if (offer.purchase != Purchase::Spot || spot_traces_.empty()) {
      offers.push_back(std::move(offer));
    } else if (traced_types.insert(offer.type.name).second) {
      // Prices stay those of the group's own region.
      offer.site.region = offer.region();
      for (const SpotTrace& trace : spot_traces_) offers.emplace_back(offer).zone = trace.zone;
    }
  }
  return offers;
}

Answer<Instance> Fleet::create(const LaunchRequest& request, Time now) {
  const auto trace = std::ranges::find(spot_traces_, request.offer.zone, &SpotTrace::zone);
  if (request.offer.purchase == Purchase::Spot && trace != spot_traces_.end()) {
    const std::optional<Duration> shortage = trace->next_shortage(now - start_);
    if (shortage == now - start_)
      return std::unexpected(ProviderError{.refusal = Refusal::NoCapacity, .message = "by the spot trace"});
    if (shortage) reclaims_.emplace(start_ + *shortage, request.token);
  }
  const Instance instance{
      .id = request.token, .token = request.token, .launched_at = now, .zone = request.offer.zone};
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
  auto& [instance, record, connection] = entry.mapped();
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

/// A node that has joined gets a notice, on which its jobs end at once.
Observation Fleet::reclaim(const std::string& id, Time now) {
  if (const auto connection = rented_.at(id).connection)
    return observation::NoticeGiven{.connection = *connection};
  std::optional<Instance> instance = terminate(id, now);
  instance.value().was_reclaimed = true;
  return observation::InstanceChecked{.instance_id = id, .asked_at = now, .answer = std::move(instance)};
}

std::optional<Time> Fleet::next_event() const {
  const Time next = std::min(booting_.empty() ? Time::max() : booting_.front().at,
                             reclaims_.empty() ? Time::max() : reclaims_.begin()->first);
  return next == Time::max() ? std::nullopt : std::optional(next);
}

void Fleet::collect_events(Time now, std::vector<Observation>& observations) {
  for (; !reclaims_.empty() && reclaims_.begin()->first <= now; reclaims_.erase(reclaims_.begin())) {
    const std::string& id = reclaims_.begin()->second;
    if (rented_.contains(id)) observations.push_back(reclaim(id, now));
  }
  for (; !booting_.empty() && booting_.front().at <= now; booting_.pop_front()) {
    const LaunchRequest& request = booting_.front().request;
    observation::AgentHello hello = greeting(request.node_name, request.group, request.type());
    hello.proof.launch_token = request.token;
    rented_.at(request.token).connection = hello.connection;
    observations.emplace_back(std::move(hello));
  }
}

std::vector<NodeRecord> Fleet::records(Time end) const {
  std::vector<NodeRecord> records = nodes_;
  for (const auto& [id, rented] : rented_) records[rented.record].rental->to = end;
  return records;
}

}  // namespace weir::replay
