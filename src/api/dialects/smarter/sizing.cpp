#include "api/dialects/smarter/sizing.hpp"

#include "api/dialects/smarter/checks.hpp"
#include "model/node_group.hpp"

namespace weir::api::smarter {
namespace {

/// Of Money's units.
constexpr std::int64_t kFourthPlace = 100;

std::int64_t half_even(Wide numerator, Wide denominator) {
  const auto down = static_cast<std::int64_t>(numerator / denominator);
  const Wide twice_left = numerator % denominator * 2;
  return down + (twice_left > denominator || (twice_left == denominator && down % 2 == 1) ? 1 : 0);
}

bool is_within(const Claim& room, const Claim& used) {
  return used.gpus <= room.gpus && used.cpus <= room.cpus && used.memory <= room.memory;
}

}  // namespace

Claim usable(const ComputeNode& node) {
  const Cpus cpus = whole_cpus(node.cpus);
  const Bytes memory = gibibytes(node.memory_gb);
  const SystemReserve kept = SystemReserve::of_kubernetes(cpus, memory);
  return {.gpus = whole_gpus(node.gpus ? node.gpus->count : 0),
          .cpus = cpus - kept.cpus,
          .memory = memory - kept.memory};
}

Claim claim_of(const HostResources& resources) {
  return {.gpus = whole_gpus(resources.gpus),
          .cpus = cpus_in(resources.cpus, "").value(),
          .memory = bytes_in(resources.memory, "").value()};
}

std::optional<std::string> misfit(const ComputeNode& node, const HostResources& resources) {
  const Claim room = usable(node);
  const Claim replica = claim_of(resources);
  if (replica.gpus > room.gpus)
    return fmt::format("it asks for {} GPUs, and a node has {}", replica.gpus, room.gpus);
  if (replica.cpus > room.cpus)
    return fmt::format("it asks for {} CPUs, and a node has {} to give", replica.cpus, room.cpus);
  if (replica.memory > room.memory)
    return fmt::format("it asks for {} of memory, and a node has {} to give", replica.memory, room.memory);
  if (resources.gpus == 0 || !resources.vram_gb) return std::nullopt;
  const std::int64_t given = std::int64_t{resources.gpus} * node.gpus.value().memory_gb;
  const ScaledDecimal wanted = parse_decimal(resources.vram_gb->text, 1).value();
  if (wanted.value + (wanted.exact ? 0 : 1) <= given) return std::nullopt;
  return fmt::format("it needs {} GB of VRAM, and its GPUs would have {}", resources.vram_gb->text, given);
}

std::optional<Money> price_of(const ComputeSpec& compute) {
  if (compute.cost.per_hour.empty()) return std::nullopt;
  return parse<Money>(compute.cost.per_hour).value();
}

bool is_better(const ComputeSpec& one, const ComputeSpec& other, const HostResources& resources) {
  const auto rank = [&](const ComputeSpec& compute) {
    return std::tuple(resources.gpus == 0 && compute.node.gpus, !price_of(compute), price_of(compute));
  };
  return rank(one) < rank(other);
}

int nodes_needed(const ComputeNode& node, std::vector<Claim> replicas) {
  std::ranges::sort(replicas, std::greater(),
                    [](const Claim& each) { return std::tuple(each.gpus, each.memory, each.cpus); });
  const Claim room = usable(node);
  std::vector<Claim> nodes;
  for (const Claim& replica : replicas) {
    const auto first =
        std::ranges::find_if(nodes, [&](const Claim& used) { return is_within(room, used + replica); });
    (first == nodes.end() ? nodes.emplace_back() : *first) += replica;
  }
  return static_cast<int>(nodes.size());
}

std::optional<Money> replica_price(const ComputeSpec& compute, const Claim& replica) {
  const std::optional<Money> price = price_of(compute);
  if (!price) return std::nullopt;
  const std::int64_t whole = half_even(price->units(), kFourthPlace);
  const auto share = [&](auto held, auto all) {
    return all.units() == 0 ? 0 : half_even(Wide{whole} * std::min(held, all).units(), all.units());
  };
  const Claim room = usable(compute.node);
  return Money(kFourthPlace * std::max({share(replica.gpus, room.gpus), share(replica.cpus, room.cpus),
                                        share(replica.memory, room.memory)}));
}

std::string in_four_places(Money amount) {
  return print_decimal(half_even(amount.units(), kFourthPlace), {.stored = 4, .least_shown = 4});
}

}  // namespace weir::api::smarter
