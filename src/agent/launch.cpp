#include "agent/launch.hpp"

#include <unistd.h>

#include "agent/confinement.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/local_socket.hpp"

namespace weir::agent {
namespace {

/// What the container image that the agent runs in has set, such as the paths of its Python and CUDA.
const Environment& image_environment() {
  static const Environment kVariables = [] {
    Environment variables = os::environment_variable("WEIR_IN_IMAGE") ? os::environment() : Environment();
    std::erase_if(variables,
                  [](const auto& each) { return each.first.starts_with("WEIR_") || each.first == "PWD"; });
    return variables;
  }();
  return kVariables;
}

Result<Order> order_for(const StateDirectory& state, message::Start start, const os::Account& account) {
  const bool is_root = ::geteuid() == 0;
  if (!is_root && account.uid != ::geteuid()) {
    return fail(ErrorCode::Forbidden,
                "cannot become the account {}: this node's agent is not root, so it runs only its own "
                "account's jobs; start the agent as root",
                in_quotes(start.account));
  }

  Environment& environment = start.environment;
  // An image has its own.
  if (!start.container) {
    environment.try_emplace("HOME", account.home);
    environment.try_emplace("SHELL", account.shell);
    environment.insert(image_environment().begin(), image_environment().end());
    environment.try_emplace("PATH", os::kDefaultPath);
  }
  environment["USER"] = account.name;
  environment["LOGNAME"] = account.name;
  environment[std::string(kMarkVariable)] = state.mark_of(start.attempt);

  const std::string home = account.home.starts_with('/') ? account.home : '/' + account.home;
  if (start.directory.empty()) start.directory = home;
  if (!start.directory.starts_with('/')) start.directory = home + '/' + start.directory;

  return Order{.start = std::move(start),
               .owner = account,
               .is_root = is_root,
               .record = {.boot = state.boot(), .directory = state.key()}};
}

}  // namespace

Result<Launched> launch(const StateDirectory& state, Supervisors& supervisors, message::Start start,
                        const os::Account& account, Containment containment) {
  const AttemptId id = start.attempt;
  Order order = WEIR_TRY(order_for(state, std::move(start), account));
  WEIR_TRY(write_record(state.path_of(id, AttemptFile::Record), order.record));

  order.cgroups = cgroups_for(state, order.start, containment);

  const std::string socket_name = file_name(id, AttemptFile::Socket);
  const os::Fd listener = WEIR_TRY(os::listen_at(state.attempts_directory(), socket_name));
  std::optional<os::Fd> socket = WEIR_TRY(os::connect_at(state.attempts_directory(), socket_name));
  if (!socket) return fail(ErrorCode::Internal, "another program removed the socket {}", socket_name);

  Supervisors::Hired supervisor = WEIR_TRY(supervisors.hire(order, listener));
  return Launched{.supervisor = std::move(supervisor), .socket = *std::move(socket)};
}

}  // namespace weir::agent
