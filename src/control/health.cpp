#include "control/health.hpp"

#include "control/lifecycle.hpp"
#include "control/nodes.hpp"
#include "control/starts.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr std::size_t kFailedStartsBeforeQuarantine = 3;
constexpr std::size_t kLongestName = 128;

/// What a node says of itself is stored and shown, so it is bounded and made harmless.
std::string as_fault(std::string_view text) {
  constexpr std::size_t kLongestFault = 200;
  return printable(trim(text).substr(0, kLongestFault));
}

const Device* find_device(std::span<const Device> gpus, std::string_view uuid) {
  const auto found = std::ranges::find(gpus, uuid, &Device::uuid);
  return found == gpus.end() ? nullptr : &*found;
}

Result<> check_device(const Device& gpu) {
  constexpr std::size_t kMostFiles = 8;
  if (gpu.index < 0 || gpu.index >= kMostGpusPerNode)
    return fail(ErrorCode::Invalid, "the index of a GPU must be from 0 to {}", kMostGpusPerNode - 1);
  if (gpu.files.size() > kMostFiles || std::ssize(gpu.links) > kMostGpusPerNode)
    return fail(ErrorCode::Invalid, "GPU {} has too many files or links", gpu.index);
  for (const std::string& file : gpu.files) WEIR_TRY(check_text(file, kLongestName, "files"));
  WEIR_TRY(check_text(gpu.model, kLongestName, "model"));
  WEIR_TRY(check_text(gpu.parent, kLongestName, "parent"));
  return check_text(gpu.uuid, kLongestName, "uuid");
}

/// For each index as reported, the one to store.
std::map<int, int> steady_indexes(const State& state, const LiveNode& node,
                                  std::span<const Device> reported) {
  std::map<int, int> indexes;
  std::set<int> taken;
  for (const Device& gpu : reported) {
    const Device* known = find_device(node.stored.registration.value().inventory.gpus, gpu.uuid);
    if (known == nullptr) known = find_device(node.stored.missing_gpus, gpu.uuid);
    if (known != nullptr && taken.insert(known->index).second) indexes[gpu.index] = known->index;
  }
  for (const auto& [attempt, job] : node.attempts) {
    for (const int held : state.jobs.at(job).rank(attempt).gpus) taken.insert(held);
  }
  for (const Device& gpu : reported) {
    for (int index = gpu.index; !indexes.contains(gpu.index); ++index) {
      if (taken.insert(index).second) indexes[gpu.index] = index;
    }
  }
  return indexes;
}

std::string names_of(std::span<const Device> gpus) {
  std::vector<std::string> uuids;
  for (const Device& gpu : gpus) uuids.push_back(gpu.uuid);
  return join_some(uuids);
}

void set_drain(State& state, LiveNode& node, std::string reason) {
  NodeSpec spec = node.stored.spec;
  spec.drained = !reason.empty();
  spec.drain_reason = std::move(reason);
  set_spec(state, kSystemActor, node, std::move(spec));
}

void note_losses(State& state, LiveNode& node, const Inventory& now) {
  Node& stored = node.stored;
  std::vector<Device> missing = stored.missing_gpus;
  std::ranges::copy(stored.registration.value().inventory.gpus, std::back_inserter(missing));
  std::erase_if(missing, [&](const Device& gpu) { return find_device(now.gpus, gpu.uuid) != nullptr; });
  missing.resize(std::min<std::size_t>(missing.size(), kMostGpusPerNode));
  if (missing == stored.missing_gpus) return;
  stored.missing_gpus = missing;
  const std::string reason = missing.empty() ? "" : fmt::format("{}{}", kGpusMissing, names_of(missing));
  if (!stored.spec.drained || stored.spec.drain_reason.starts_with(kGpusMissing)) {
    set_drain(state, node, reason);
  } else if (!missing.empty()) {
    state.record(node, "faulted", reason);
  }
}

}  // namespace

Result<> check_inventory(const Inventory& inventory) {
  constexpr std::size_t kMostInterfaces = 256;
  if (inventory.cpus == Cpus() || inventory.memory == Bytes() ||
      std::ssize(inventory.gpus) > kMostGpusPerNode) {
    return fail(ErrorCode::Invalid, "a node needs some CPU, some memory and at most {} GPUs",
                kMostGpusPerNode);
  }
  std::set<int> indexes;
  for (const Device& gpu : inventory.gpus) {
    WEIR_TRY(check_device(gpu));
    if (!indexes.insert(gpu.index).second)
      return fail(ErrorCode::Invalid, "two GPUs have the index {}", gpu.index);
  }
  if (inventory.addresses.size() > kMostInterfaces)
    return fail(ErrorCode::Invalid, "a node may report at most {} network interfaces", kMostInterfaces);
  for (const auto& [interface, address] : inventory.addresses) {
    WEIR_TRY(check_text(interface, kLongestName, "addresses"));
    WEIR_TRY(check_text(address, kLongestName, "addresses"));
  }
  return {};
}

Inventory as_tracked(const State& state, const LiveNode& node, Inventory reported) {
  reported.gpu_fault = as_fault(reported.gpu_fault);
  for (Device& gpu : reported.gpus) gpu.fault = as_fault(gpu.fault);
  reported.addresses.erase("");
  const std::optional<Registration>& before = node.stored.registration;
  if (before && !reported.gpu_fault.empty()) {
    reported.gpus = before->inventory.gpus;
  } else if (before && !node.attempts.empty()) {
    const std::map<int, int> indexes = steady_indexes(state, node, reported.gpus);
    for (Device& gpu : reported.gpus) {
      gpu.index = indexes.at(gpu.index);
      std::erase_if(gpu.links, [&](int other) { return !indexes.contains(other); });
      for (int& other : gpu.links) other = indexes.at(other);
    }
  }
  return reported;
}

void note_changes(State& state, LiveNode& node, const Inventory& now) {
  static const Inventory kNothing;
  const Node& stored = node.stored;
  // While a rented node boots, it may well lack a driver, and its scripts may rearrange its GPUs.
  if (stored.is_rented() && (!stored.ready_at || pending_stage(stored))) return;
  const Inventory& before = stored.registration ? stored.registration->inventory : kNothing;
  if (now.gpu_fault != before.gpu_fault) {
    state.record(node, now.gpu_fault.empty() ? "recovered" : "faulted",
                 now.gpu_fault.empty() ? "its GPUs are listed again" : now.gpu_fault);
  }
  for (const Device& gpu : now.gpus) {
    const Device* known = find_device(before.gpus, gpu.uuid);
    if (gpu.fault == (known == nullptr ? "" : known->fault)) continue;
    state.record(
        node, gpu.fault.empty() ? "recovered" : "faulted",
        fmt::format("GPU {} ({}){}{}", gpu.index, gpu.uuid, gpu.fault.empty() ? "" : ": ", gpu.fault));
  }
  if (stored.registration) note_losses(state, node, now);
}

void restock(State& state, LiveNode& node, const Inventory& reported) {
  if (!check_inventory(reported)) return;
  Inventory now = as_tracked(state, node, reported);
  Inventory& stored = node.stored.registration.value().inventory;
  if (now == stored) return;
  const bool is_preparing = pending_stage(node.stored).has_value();
  if (now.shape() != stored.shape()) state.record(node, "changed", "with " + summary(now.shape()));
  note_changes(state, node, now);
  stored = std::move(now);
  state.save(node);
  reprice(state, node);
  // Asked for the same stage again, the agent would be busy with that when the next comes.
  if (!is_preparing) advance_boot(state, node);
}

void note_good_start(State& state, LiveNode& node) {
  if (node.stored.failed_starts.empty()) return;
  node.stored.failed_starts.clear();
  state.save(node);
}

bool weigh_failed_start(State& state, LiveNode& node, const Job& job, const Rank& rank,
                        const Outcome& outcome) {
  Node& stored = node.stored;
  const bool is_admitted = outcome.ending == Ending::NodeFault;
  // An exit code says that the account and the directory were there, and the program was not.
  if (!is_admitted && outcome.exit_code) return false;
  if (is_quarantined(stored)) return is_admitted || stored.spec.drain_reason.starts_with(kQuarantined);
  // The node has said what is wrong with a device, and that one is withheld already.
  if (is_admitted && !std::ranges::includes(device_indexes(stored), rank.gpus)) return true;

  const std::string& user = job.submission->user;
  if (!is_admitted && std::ranges::count(stored.failed_starts, user) > 0) return false;
  if (stored.spec.drained) return is_admitted;
  stored.failed_starts.emplace_back(is_admitted ? kSystemActor : std::string_view(user));
  state.save(node);
  if (stored.failed_starts.size() < kFailedStartsBeforeQuarantine) return is_admitted;
  set_drain(state, node,
            fmt::format("{}{} starts in a row have failed, the last with: {}", kQuarantined,
                        stored.failed_starts.size(), as_fault(outcome.message)));
  return true;
}

bool is_quarantined(const Node& node) {
  return node.spec.drain_reason.starts_with(kQuarantined) || node.spec.drain_reason.starts_with(kGpusMissing);
}

std::vector<std::string> ailments_of(const State& state, const LiveNode& node) {
  const Node& stored = node.stored;
  std::vector<std::string> ailments;
  if (!stored.registration) return ailments;
  const Inventory& inventory = stored.registration->inventory;
  if (!stored.missing_gpus.empty() && !stored.spec.drain_reason.starts_with(kGpusMissing))
    ailments.push_back(fmt::format("{}{}", kGpusMissing, names_of(stored.missing_gpus)));
  if (!inventory.gpu_fault.empty()) ailments.push_back("no GPU is offered: " + inventory.gpu_fault);

  std::map<std::string, std::vector<int>> by_reason;
  for (const Device& gpu : inventory.gpus) {
    const std::string reason = stored.why_withheld(gpu);
    if (reason != inventory.gpu_fault) by_reason[reason].push_back(gpu.index);
  }
  for (const auto& [reason, indexes] : by_reason) {
    const bool is_one = indexes.size() == 1;
    ailments.push_back(fmt::format("{} {} {} not offered: {}", is_one ? "GPU" : "GPUs",
                                   comma_separated(indexes), is_one ? "is" : "are", reason));
  }
  if (lacks_interface(state, node)) {
    ailments.push_back(fmt::format("it has no address on its group's interface {}, so it joins no gang",
                                   state.group_spec(node).interface));
  }
  return ailments;
}

}  // namespace weir::control
