#include "agent/agent_port.hpp"

#include "os/local_socket.hpp"

namespace weir::agent {
namespace {

constexpr char kNotice = '!';

}  // namespace

std::vector<int> AgentPort::descriptors() const {
  std::vector<int> all{listener_.get()};
  for (const os::Fd& agent : agents_) all.push_back(agent.get());
  return all;
}

std::vector<Request> AgentPort::take_requests() {
  while (os::Fd agent = os::accept_from(listener_)) {
    // It may have missed a notice while it waited to be accepted.
    if (has_notified_) os::send_byte(agent, kNotice);
    agents_.push_back(std::move(agent));
  }

  std::vector<Request> requests;
  std::erase_if(agents_, [&](const os::Fd& agent) {
    const os::Received received = os::receive_bytes(agent);
    for (const char byte : received.bytes) requests.push_back(Request{byte});
    return received.peer_is_gone;
  });
  return requests;
}

void AgentPort::notify() {
  has_notified_ = true;
  for (const os::Fd& agent : agents_) os::send_byte(agent, kNotice);
}

}  // namespace weir::agent
