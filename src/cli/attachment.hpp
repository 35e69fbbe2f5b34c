#pragma once

#include <memory>
#include <optional>

#include "cli/client.hpp"
#include "model/job_status.hpp"
#include "protocol/stream.hpp"

namespace weir::cli {

/// One node of a job.
struct Place {
  std::string job;
  int rank = 0;
};

/// A connection to a running job, over which streams are opened.
class Attachment {
 public:
  /// Waits, and says why, while the job is queued or starting, or its node or the server is away. Conflict
  /// once it has finished.
  static Checked<std::unique_ptr<Attachment>> await(Client& client, net::EventLoop& loop, const Place& place);

  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  /// As it was just before.
  const JobResource& job() const { return job_; }

  /// The target's attempt is for the server to fill in.
  Result<std::unique_ptr<protocol::Stream>> open(const protocol::Target& target);

  /// A stream's failure as this program's.
  Problem problem_of(Error failure) const;

 private:
  Attachment(JobResource job, std::unique_ptr<net::WebSocket> socket);
  void lose(const std::string& reason);

  JobResource job_;
  std::unique_ptr<net::WebSocket> socket_;
  protocol::Multiplexer streams_;
  std::optional<Error> loss_;
};

}  // namespace weir::cli
