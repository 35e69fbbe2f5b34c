#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace weir::net {

class ServerSession;

/// The body of a response that is sent as it comes. For the loop's thread only.
///
/// Destroying it before `finish` closes the connection, so that the client knows the body to be cut short.
class BodyStream {
 public:
  explicit BodyStream(std::weak_ptr<ServerSession> session) : session_(std::move(session)) {}
  BodyStream(BodyStream&&) noexcept = default;
  BodyStream& operator=(BodyStream&&) = delete;
  ~BodyStream();

  /// `on_change` is called, never from inside a method, when the backlog has shrunk or the client has left.
  /// One call may still come after this object is gone.
  void watch(std::function<void()> on_change);
  void write(std::string_view bytes);
  void finish();

  /// What is written and the kernel has not yet taken.
  std::size_t backlog() const;
  /// Whether it is finished, or the client has left.
  bool is_over() const { return session_.expired(); }

 private:
  std::weak_ptr<ServerSession> session_;
};

}  // namespace weir::net
