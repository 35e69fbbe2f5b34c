#include "control/receipts.hpp"

namespace weir::control {
namespace {

constexpr Duration kLifetime = 24h;
constexpr std::size_t kMostReceipts = 10'000;

bool is_expired(const State& state, const Receipt& receipt) {
  return receipt.made_at + kLifetime <= state.now;
}

}  // namespace

void keep(State& state, Receipt receipt) {
  const auto oldest =
      std::ranges::min_element(state.receipts, {}, [](const auto& each) { return each.second.made_at; });
  const std::string surplus = state.receipts.size() < kMostReceipts ? "" : oldest->first;
  std::erase_if(state.receipts, [&](const auto& each) {
    const bool goes = each.first == surplus || is_expired(state, each.second);
    if (goes) state.journal.changes.receipts[each.first] = std::nullopt;
    return goes;
  });
  receipt.made_at = state.now;
  state.journal.changes.receipts[receipt.key] = receipt;
  state.receipts[receipt.key] = receipt;
}

const Receipt* find_receipt(const State& state, std::string_view key) {
  const auto found = state.receipts.find(key);
  return found == state.receipts.end() || is_expired(state, found->second) ? nullptr : &found->second;
}

}  // namespace weir::control
