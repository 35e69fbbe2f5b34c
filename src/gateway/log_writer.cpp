#include "gateway/log_writer.hpp"

namespace weir::gateway {

void LogWriter::measure(std::vector<AttemptId> attempts, Done<Sizes> done) {
  thread_.post([this, attempts = std::move(attempts), done = std::move(done)]() mutable {
    answer(std::move(done), [&]() -> Result<Sizes> {
      Sizes sizes;
      for (const AttemptId attempt : attempts)
        sizes[attempt] = WEIR_TRY(blobs_.size(store::log_key(attempt)));
      return sizes;
    }());
  });
}

void LogWriter::append(message::LogChunk chunk, Done<> done) {
  thread_.post([this, chunk = std::move(chunk), done = std::move(done)]() mutable {
    answer(std::move(done), blobs_.append(store::log_key(chunk.attempt), chunk.offset, chunk.data));
  });
}

void LogWriter::sync(AttemptId attempt, Done<> done) {
  thread_.post([this, attempt, done = std::move(done)]() mutable {
    keys_to_sync_.push_back(store::log_key(attempt));
    waiting_for_sync_.push_back(std::move(done));
    // Going to the back of the queue lets the requests that are in it already join this sync.
    if (keys_to_sync_.size() == 1) thread_.post([this] { sync_waiting(); });
  });
}

void LogWriter::sync_waiting() {
  const Result<> synced = blobs_.sync(std::exchange(keys_to_sync_, {}));
  for (Done<>& done : std::exchange(waiting_for_sync_, {})) answer(std::move(done), synced);
}

}  // namespace weir::gateway
