#include "agent/confinement.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/host.hpp"

namespace weir::agent {
namespace {

struct Controller {
  Limit limit;
  std::string_view name;
  std::string Cgroups::* path;
};

constexpr std::array kControllers{
    Controller{.limit = Limit::Memory, .name = "memory", .path = &Cgroups::memory},
    Controller{.limit = Limit::Cpus, .name = "cpu", .path = &Cgroups::cpus},
    Controller{.limit = Limit::Devices, .name = "devices", .path = &Cgroups::devices}};

/// A limit that works on this node.
struct Means {
  Controller controller;
  /// Of the cgroups, for version 1.
  std::optional<os::Cgroup> parent;

  void add_to(Cgroups& cgroups, std::string_view name) const {
    cgroups.*controller.path = parent ? parent->child(name).path() : cgroups.home;
  }
};

std::string older_name(const StateDirectory& state, AttemptId id) {
  return fmt::format("weir-{}-attempt-{}", state.key(), id);
}

std::optional<Means> try_out(const Controller& controller, const StateDirectory& state) {
  Means means{.controller = controller, .parent = os::Cgroup::older_root(controller.name)};
  if (means.parent && controller.limit == Limit::Memory)
    means.parent = os::Cgroup::of(::getpid(), controller.name).value_or(*means.parent);
  if (!means.parent && !state.cgroup()) return std::nullopt;

  const std::string name = fmt::format("weir-{}-trial", state.key());
  Cgroups cgroups{.home = means.parent ? "" : state.cgroup()->parent().child(name).path()};
  means.add_to(cgroups, name);
  const Enclosure trial(cgroups,
                        {.memory = gibibytes(1), .cpus = whole_cpus(1), .closed_files = {"/dev/null"}});
  const bool works = trial.build().has_value();
  return trial.remove() && works ? std::optional(means) : std::nullopt;
}

/// They belong to the machine, so the first state directory stands for all.
std::span<const Means> means_of(const StateDirectory& state, Containment containment) {
  if (containment == Containment::SubreaperOnly) return {};
  static const std::vector<Means> kMeans = [&] {
    std::vector<Means> all;
    for (const Controller& controller : kControllers) {
      if (auto means = try_out(controller, state)) all.push_back(*std::move(means));
    }
    return all;
  }();
  return kMeans;
}

bool could_reach(const message::Start& start, Limit limit) {
  static const Bytes kMemory = os::machine_memory();
  static const Cpus kCpus = os::machine_cpus();
  if (limit == Limit::Memory) return start.memory > Bytes() && start.memory < kMemory;
  if (limit == Limit::Cpus) return start.cpus > Cpus() && start.cpus < kCpus;
  return !start.closed_files.empty();
}

}  // namespace

std::vector<Limit> unenforced_limits(const StateDirectory& state, Containment containment) {
  std::vector limits{Limit::Memory, Limit::Cpus, Limit::Devices};
  for (const Means& means : means_of(state, containment)) std::erase(limits, means.controller.limit);
  return limits;
}

Cgroups cgroups_for(const StateDirectory& state, const message::Start& start, Containment containment) {
  Cgroups cgroups;
  if (const auto home = state.cgroup_of(start.attempt); home && containment == Containment::CgroupsIfPossible)
    cgroups.home = home->path();
  for (const Means& means : means_of(state, containment)) {
    if (could_reach(start, means.controller.limit)) means.add_to(cgroups, older_name(state, start.attempt));
  }
  return cgroups;
}

std::vector<os::Cgroup> cgroups_left_by(const StateDirectory& state, AttemptId id) {
  std::vector<os::Cgroup> left;
  if (auto home = state.cgroup_of(id)) left.push_back(*std::move(home));
  for (const Controller& controller : kControllers) {
    const std::optional<os::Cgroup> root = os::Cgroup::older_root(controller.name);
    if (!root) continue;
    const std::string name = older_name(state, id);
    if (auto found = controller.limit == Limit::Memory ? root->find(name) : root->child(name))
      left.push_back(*std::move(found));
  }
  return left;
}

}  // namespace weir::agent
