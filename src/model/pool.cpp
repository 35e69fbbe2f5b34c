#include "model/pool.hpp"

#include <set>

#include "model/text.hpp"

namespace weir {

Result<> complete(PoolSpec& spec) {
  constexpr Bytes kSmallestLog{4096};
  if (spec.node_groups.empty()) return fail_at("spec.nodeGroups", "list at least one node group");
  std::set<std::string_view> seen;
  for (const std::string& group : spec.node_groups) {
    const std::string field = fmt::format("spec.nodeGroups[{}]", seen.size());
    if (!seen.insert(group).second) return fail_at(field, "{} is listed twice", in_quotes(group));
  }
  if (spec.auxiliary_places_per_node < 0)
    return fail_at("spec.auxiliaryPlacesPerNode", "must not be negative");
  if (spec.max_log_size < kSmallestLog)
    return fail_at("spec.maxLogSize", "must be at least {}", kSmallestLog);
  return {};
}

}  // namespace weir
