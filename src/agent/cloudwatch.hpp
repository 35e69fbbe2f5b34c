#pragma once

#include <deque>
#include <mutex>

#include "agent/metadata.hpp"
#include "os/repeater.hpp"

namespace weir::agent {

/// Copies this process's log to CloudWatch Logs for as long as it lives, as the instance's role. It creates
/// the stream and its group if they are missing. Lines wait while CloudWatch is away, and the oldest give
/// way.
class CloudWatchLog {
 public:
  struct Stream {
    std::string group;
    std::string name;
  };

  CloudWatchLog(MetadataService metadata, Stream stream);
  CloudWatchLog(const CloudWatchLog&) = delete;
  CloudWatchLog& operator=(const CloudWatchLog&) = delete;
  /// Tries once to send what is left, since a node's last lines say why it ended.
  ~CloudWatchLog();

 private:
  struct Line {
    Time at;
    std::string text;
  };

  void add(Time at, std::string_view text);
  void flush();
  Result<> put(const std::deque<Line>& lines) const;

  const MetadataService metadata_;
  const Stream stream_;
  std::mutex mutex_;
  std::deque<Line> waiting_;
  bool has_complained_ = false;
  std::optional<os::Repeater> sender_;
};

}  // namespace weir::agent
