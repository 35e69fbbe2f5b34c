#include "agent/errand.hpp"

#include "agent/order.hpp"
#include "manifest/codec.hpp"
#include "os/local_socket.hpp"

namespace weir::agent {

Result<os::Fd> send_errand(const os::Fd& supervisor, const Errand& errand) {
  auto ends = WEIR_TRY(os::make_socket_pair(os::Framing::Messages));
  WEIR_TRY(os::send_message(ends.first, manifest::to_json(errand)));
  WEIR_TRY(
      os::send_message(supervisor, std::string{std::to_underlying(Request::Errand)}, {ends.second.get()}));
  return std::move(ends.first);
}

Result<Errand> read_errand(const os::Fd& line) {
  return manifest::from_json<Errand>(os::receive_message(line).bytes, "the agent's errand");
}

// An answer is a descriptor, or else an error's code in one byte and its message.
void send_answer(const os::Fd& line, const Result<os::Fd>& answer) {
  std::ignore = answer
                    ? os::send_message(line, "+", {answer->get()})
                    : os::send_message(line, static_cast<char>(answer.error().code) + answer.error().message);
}

std::optional<Result<os::Fd>> read_answer(const os::Fd& line) {
  os::Received answer = os::receive_message(line);
  if (answer.peer_is_gone) return fail(ErrorCode::NotFound, "the job's supervisor gave no answer");
  if (answer.bytes.empty()) return std::nullopt;
  // From a container, it comes from a process of the job's own account.
  if (!answer.descriptors.empty() && os::is_stream_socket(answer.descriptors.front()))
    return std::move(answer.descriptors.front());
  return Failure(Error{.code = std::min(static_cast<ErrorCode>(answer.bytes.front()), ErrorCode::Internal),
                       .message = answer.bytes.substr(1)});
}

}  // namespace weir::agent
