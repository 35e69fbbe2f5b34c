#include "control/replica_requests.hpp"

#include "control/admission.hpp"
#include "control/defaults.hpp"
#include "control/rentals.hpp"

namespace weir::control {
namespace {

/// What a replica would cost an hour in the pool: nothing on owned nodes, or else the cheapest whole node.
std::optional<Money> least_price(const State& state, const JobSpec& spec) {
  if (could_run_on_owned(state, spec)) return Money();
  std::optional<Money> least;
  for (const Rentable& each : rentables_for(state, spec, Money())) {
    const std::optional<Money>& price = each.market->highest_price;
    if (each.bar == Bar::None && (!least || price < least)) least = price;
  }
  return least;
}

/// The cheapest first. The workspace's default wins a tie.
std::vector<std::string> pools_for(const State& state, const Configuration& configuration, JobSpec spec) {
  const auto usual = default_pool(configuration, configuration.workspaces.at(spec.workspace), spec);
  std::set<std::tuple<bool, std::optional<Money>, bool, std::string>> ranked;
  for (const auto& [name, pool] : configuration.pools) {
    spec.pool = name;
    const auto price = state.configuration.pools.contains(name) ? least_price(state, spec) : std::nullopt;
    ranked.emplace(!price, price, !usual || usual->first != name, name);
  }
  std::vector<std::string> names;
  for (const auto& each : ranked) names.push_back(std::get<std::string>(each));
  return names;
}

}  // namespace

Result<JobRequest> replica_request(const State& state, const Configuration& configuration,
                                   const Service& service) {
  const ServiceSpec& spec = service.spec;
  JobRequest request{.spec = job_of(spec),
                     .replica = Replica{.service = service.metadata.name,
                                        .revision = service.revision,
                                        .port = spec.port,
                                        .health_path = health_path(spec),
                                        .volume = spec.volume}};
  request.spec.display_name = service.metadata.name;
  for (const std::string& pool :
       spec.pool.empty() ? pools_for(state, configuration, request.spec) : std::vector<std::string>()) {
    JobRequest there = request;
    there.spec.pool = pool;
    there.origins["pool"] = "the cheapest that fits";
    if (resolve(state, configuration, spec.user, there)) return there;
  }
  // If no pool takes it, the default one's refusal says why.
  WEIR_TRY(resolve(state, configuration, spec.user, request));
  return request;
}

bool awaits_offers(const State& state, const Service& service, const JobRequest& request) {
  const auto is_fetching = [&](const auto& group) {
    const LiveGroup& live = state.groups.at(group.first);
    return group.second.spec.is_rented() && !group.second.is_winding_down() && !live.has_offers &&
           live.offer_calls.failures == 0;
  };
  return service.spec.pool.empty() && !could_run_on_owned(state, request.spec) &&
         std::ranges::any_of(state.configuration.groups, is_fetching);
}

}  // namespace weir::control
