#include "api/dialects/egs/placement.hpp"

#include "control/estimates.hpp"
#include "control/lookup.hpp"
#include "model/text.hpp"

namespace weir::api::egs {
namespace {

constexpr Duration kSoonEnough = 10min;

struct GpuRequestBody : Terms, Latitude {
  std::string name;
  std::string workspace;

  static void describe(auto& field) {
    field("gprName", &GpuRequestBody::name);
    field("requestName", &GpuRequestBody::name);
    field("sliceName", &GpuRequestBody::workspace, "", Use::Required);
    Terms::describe(field);
    Latitude::describe(field);
  }
};

Result<control::JobRequest> lease_for(const GpuRequestBody& body) {
  TemplateSpec settings;
  WEIR_TRY(put_into(settings, body));
  control::JobRequest lease{
      .spec = {.display_name = body.name, .workspace = body.workspace, .type = JobType::Lease}};
  // What the request leaves to Weir is not for the workspace's default template to decide.
  lease.stated = {"gpus.model", "gpus.memory", "instanceType", "idleTimeout", "enforceIdleTimeout"};
  for (const std::string& field : fill_in(lease.spec, {}, settings)) lease.stated.insert(field);
  remember<Spelling>(lease.metadata, body);
  remember<Latitude>(lease.metadata, body);
  WEIR_TRY(check_annotations(lease.metadata));
  return lease;
}

/// Of equals the first is taken, so the workspace's default leads when Weir may choose.
Result<std::vector<std::string>> pools_allowed(const control::State& state, const GpuRequestBody& body) {
  const WorkspaceSpec& workspace =
      WEIR_TRY(control::find_named(state.configuration.workspaces, body.workspace))->spec;
  if (!body.cluster.empty()) return std::vector{body.cluster};
  std::vector<std::string> pools;
  const bool has_preference = body.preferred_clusters && !body.preferred_clusters->empty();
  if (has_preference) {
    for (const std::string& name : *body.preferred_clusters) {
      WEIR_TRY(control::find_named(state.configuration.pools, name));
      if (std::ranges::count(pools, name) == 0) pools.push_back(name);
    }
    return pools;
  }
  if (!body.any_cluster)
    return fail_at("clusterName", "name a cluster, or give preferredClusters or enableAutoClusterSelection");
  for (const auto& [name, pool] : state.configuration.pools) {
    if (workspace.may_use(name))
      pools.insert(name == workspace.default_pool ? pools.begin() : pools.end(), name);
  }
  return pools;
}

/// One for each pool that would take the lease. If none would, the error has each one's reason.
Result<std::vector<control::Tender>> tenders_for(const Call& call, const control::State& state,
                                                 control::JobRequest lease,
                                                 std::span<const std::string> pools) {
  std::vector<control::Tender> tenders;
  std::vector<std::string> refusals;
  for (const std::string& pool : pools) {
    lease.spec.pool = pool;
    Result<control::Tender> tender = control::tender(state, call.actor(), lease);
    if (tender) {
      tenders.push_back(*std::move(tender));
    } else if (pools.size() == 1 || tender.error().code != ErrorCode::Invalid) {
      return Failure(std::move(tender).error());
    } else if (std::ranges::count(refusals, tender.error().message) == 0) {
      refusals.push_back(tender.error().message);
    }
  }
  if (tenders.empty()) return fail(ErrorCode::Invalid, "no cluster can take this: {}", join(refusals, "; "));
  return tenders;
}

struct Prospect {
  std::string pool;
  std::optional<Duration> wait;
  Money per_hour;

  auto rank() const { return std::tuple(!wait, std::max(wait.value_or(0ms), kSoonEnough), per_hour, wait); }
};

Prospect prospect_of(const Quote& quote, Time now) {
  Prospect prospect{.pool = quote.pool};
  if (quote.estimated_start) prospect.wait = *quote.estimated_start - now;
  if (quote.rent && quote.rents_at) {
    const Duration wait = *quote.rents_at + quote.rent->starts_in - now;
    prospect.wait = std::min(wait, prospect.wait.value_or(wait));
    prospect.per_hour = quote.rent->cost_per_hour.amount;
  }
  return prospect;
}

}  // namespace

Result<> place(Call& call, Placed placed) {
  GpuRequestBody body = WEIR_TRY(body_of<GpuRequestBody>(call));
  WEIR_TRY(authorize(call.caller, Right::edit(body.workspace)));
  return call.read([body = std::move(body), placed = std::move(placed)](
                       Call& call, const control::State& state) mutable -> Result<> {
    Placement placement{.now = state.now};
    placement.lease = WEIR_TRY(lease_for(body));
    const std::vector<std::string> pools = WEIR_TRY(pools_allowed(state, body));
    std::vector<control::Tender> tenders = WEIR_TRY(tenders_for(call, state, placement.lease, pools));
    return call.offload([placement = std::move(placement), tenders = std::move(tenders),
                         placed = std::move(placed)](Call& call) mutable {
      std::vector<Prospect> prospects;
      for (control::Tender& tender : tenders)
        prospects.push_back(prospect_of(control::answer(std::move(tender)), placement.now));
      const Prospect& best = *std::ranges::min_element(prospects, {}, &Prospect::rank);
      placement.lease.spec.pool = best.pool;
      placement.wait = best.wait;
      return placed(call, std::move(placement));
    });
  });
}

}  // namespace weir::api::egs
