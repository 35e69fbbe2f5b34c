#include "agent/supervisors.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "agent/agent.hpp"
#include "manifest/codec.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"
#include "os/local_socket.hpp"
#include "os/memory_file.hpp"

namespace weir::agent {
namespace {

constexpr Duration kLongestIdleness = 1s;
/// Only the descriptors that come with it count.
constexpr std::string_view kOrderMessage = "order";

/// Outside the agent's own cgroup, all of which systemd kills with the agent. Empty if it cannot be made.
os::Fd supervisors_cgroup(const os::Cgroup& node) {
  const os::Cgroup supervisors = node.child("supervisors");
  Result<os::Fd> opened = supervisors.open();
  if (!opened && node.open()) opened = supervisors.open();
  return std::move(opened).value_or(os::Fd());
}

}  // namespace

Supervisors::~Supervisors() {
  for (const Spare& spare : spares_) dismiss(spare.supervisor);
}

Result<Supervisors::Hired> Supervisors::hire(const Order& order, const os::Fd& listener) {
  const os::Fd file = WEIR_TRY(os::memory_file_of(manifest::to_json(order)));
  const std::vector descriptors{file.get(), listener.get()};
  while (std::optional<Hired> spare = take_spare(order)) {
    if (os::send_message(spare->line, kOrderMessage, descriptors)) return *std::move(spare);
    dismiss(*spare);
  }
  return spawn(order, descriptors);
}

Result<> Supervisors::release(Hired supervisor) {
  std::optional<os::Child> spawned = std::exchange(supervisor.spawned, std::nullopt);
  if (os::receive_message(supervisor.line).bytes.empty()) {
    dismiss(supervisor);
    if (!spawned) return {};
    const auto executed = spawned->await_exec();
    return executed ? Result<>() : Failure(executed.error().error);
  }
  const auto spare = spares_.insert(spares_.begin(), Spare{.supervisor = std::move(supervisor)});
  spare->dismissal = loop_.after(kLongestIdleness, [this, spare] {
    dismiss(spare->supervisor);
    spares_.erase(spare);
  });
  return {};
}

std::optional<Supervisors::Hired> Supervisors::take_spare(const Order& order) {
  // What it has freed of its memory may still hold an earlier job's secrets.
  const auto spare = std::ranges::find_if(
      spares_, [&](const Spare& each) { return each.supervisor.account == order.owner.name; });
  if (spare == spares_.end() || !order.is_ordinary()) return std::nullopt;
  Hired supervisor = std::move(spare->supervisor);
  spares_.erase(spare);
  return supervisor;
}

Result<Supervisors::Hired> Supervisors::spawn(const Order& order, const std::vector<int>& descriptors) const {
  auto [line, far_end] = WEIR_TRY(os::make_socket_pair(os::Framing::Messages));
  WEIR_TRY(os::send_message(line, kOrderMessage, descriptors));
  const os::Fd null = WEIR_TRY(os::open_file("/dev/null", O_RDWR));
  os::Child child = WEIR_TRY(os::Child::spawn(
      {.command = {"weir", std::string(kSuperviseCommand)},
       .program = os::kOwnProgram,
       // The operator's, such as DOCKER_HOST, for the container's tool.
       .environment = order.start.container ? os::environment() : Environment(),
       .descriptors = {null.get(), null.get(), null.get(), far_end.get()},
       .directory = state_.attempts_path(),
       .cgroup = order.cgroups.home.empty() ? os::Fd() : supervisors_cgroup(*state_.cgroup())}));
  const int pid = child.pid();
  return Hired{.pid = pid, .spawned = std::move(child), .line = std::move(line), .account = order.owner.name};
}

void Supervisors::dismiss(const Hired& supervisor) {
  // One that has been stopped would never see its line end. Until it is reaped, the id is its own.
  ::kill(supervisor.pid, SIGKILL);
  reaper_.post([pid = supervisor.pid] { os::reap(pid); });
}

}  // namespace weir::agent
