#include "agent/agent_port.hpp"

#include "os/local_socket.hpp"

namespace weir::agent {
namespace {

constexpr char kNotice = '!';

}  // namespace

void AgentPort::watch(os::Watchlist& list) const {
  list.add_reader(listener_.get());
  for (const os::Fd& agent : agents_) list.add_reader(agent.get());
}

AgentPort::Mail AgentPort::take_mail() {
  while (os::Fd agent = os::accept_from(listener_)) {
    // It may have missed a notice while it waited to be accepted.
    if (has_notified_) os::send_byte(agent, kNotice);
    agents_.push_back(std::move(agent));
  }

  Mail mail;
  std::erase_if(agents_, [&](const os::Fd& agent) {
    os::Received received = os::receive_bytes(agent);
    for (const char byte : received.bytes) mail.requests.push_back(Request{byte});
    std::ranges::move(received.descriptors, std::back_inserter(mail.errands));
    return received.peer_is_gone;
  });
  return mail;
}

void AgentPort::notify() {
  has_notified_ = true;
  for (const os::Fd& agent : agents_) os::send_byte(agent, kNotice);
}

}  // namespace weir::agent
