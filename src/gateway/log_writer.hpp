#pragma once

#include <functional>
#include <map>

#include "model/messages.hpp"
#include "net/event_loop.hpp"
#include "os/workers.hpp"
#include "store/blobs.hpp"

namespace weir::gateway {

/// Does the disk's work for attempts' logs on a thread of its own, and answers on the loop. Each request sees
/// the effect of all earlier ones.
class LogWriter {
 public:
  template <class T = void>
  using Done = std::move_only_function<void(Result<T>)>;
  using Sizes = std::map<AttemptId, std::int64_t>;

  LogWriter(net::EventLoop& loop, store::Blobs& blobs) : loop_(loop), blobs_(blobs) {}

  void measure(std::vector<AttemptId> attempts, Done<Sizes> done);
  void append(message::LogChunk chunk, Done<> done);
  /// Logs that end at about the same time are made durable together.
  void sync(AttemptId attempt, Done<> done);

 private:
  template <class T>
  void answer(Done<T> done, Result<T> result) {
    loop_.post([done = std::move(done), result = std::move(result)]() mutable { done(std::move(result)); });
  }
  void sync_waiting();

  net::EventLoop& loop_;
  store::Blobs& blobs_;
  /// Only the writing thread touches these.
  std::vector<std::string> keys_to_sync_;
  std::vector<Done<>> waiting_for_sync_;
  os::Workers thread_{1};
};

}  // namespace weir::gateway
