#include "net/body_stream.hpp"

#include "net/internal/server_session.hpp"

namespace weir::net {

BodyStream::~BodyStream() {
  if (const auto session = session_.lock()) session->abort_body();
}

void BodyStream::watch(std::function<void()> on_change) {
  if (const auto session = session_.lock()) session->watch_body(std::move(on_change));
}

void BodyStream::write(std::string_view bytes) {
  if (const auto session = session_.lock()) session->write_body(bytes);
}

void BodyStream::finish() {
  if (const auto session = std::exchange(session_, {}).lock()) session->finish_body();
}

std::size_t BodyStream::backlog() const {
  const auto session = session_.lock();
  return session ? session->backlog() : 0;
}

}  // namespace weir::net
