#include "agent/cloudwatch.hpp"

#include "agent/aws.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

constexpr Duration kPause = 2s;
constexpr Duration kTimeout = 5s;
// These keep all that waits within what one call may carry: a megabyte, from one day.
constexpr std::size_t kMostLines = 500;
constexpr std::size_t kLongestLine = 2000;
constexpr Duration kLongestWait = 23h;

struct LogEvent {
  std::int64_t timestamp = 0;
  std::string message;

  static void describe(auto& field) {
    field("timestamp", &LogEvent::timestamp);
    field("message", &LogEvent::message);
  }
};

/// What each of the three calls takes. Empty fields are left out.
struct Parameters {
  std::string group;
  std::string stream;
  std::vector<LogEvent> events;

  static void describe(auto& field) {
    field("logGroupName", &Parameters::group);
    field("logStreamName", &Parameters::stream);
    field("logEvents", &Parameters::events);
  }
};

/// NotFound if the group or the stream is missing. Creating what exists succeeds.
Result<> call(const Aws& aws, std::string_view action, const Parameters& parameters) {
  net::ClientRequest request{
      .method = "POST", .target = "/", .body = manifest::to_json(parameters), .timeout = kTimeout};
  request.headers.add("Content-Type", "application/x-amz-json-1.1");
  request.headers.add("X-Amz-Target", fmt::format("Logs_20140328.{}", action));
  const net::Response response = WEIR_TRY(aws.send("logs", std::move(request)));
  if (response.status == 200 || response.body.contains("ResourceAlreadyExistsException")) return {};
  return fail(
      response.body.contains("ResourceNotFoundException") ? ErrorCode::NotFound : ErrorCode::Unavailable,
      "{} is answered with {}: {}", action, response.status, response.body.substr(0, kLongestLine));
}

bool is_missing(const Result<>& result) {
  return !result && result.error().code == ErrorCode::NotFound;
}

Result<> create(const Aws& aws, const CloudWatchLog::Stream& stream) {
  const Parameters names{.group = stream.group, .stream = stream.name};
  if (Result<> created = call(aws, "CreateLogStream", names); !is_missing(created)) return created;
  WEIR_TRY(call(aws, "CreateLogGroup", {.group = stream.group}));
  return call(aws, "CreateLogStream", names);
}

}  // namespace

CloudWatchLog::CloudWatchLog(MetadataService metadata, Stream stream)
    : metadata_(std::move(metadata)), stream_(std::move(stream)) {
  os::copy_log_to(std::bind_front(&CloudWatchLog::add, this));
  sender_.emplace(kPause, [this] {
    flush();
    return os::Repeat::Again;
  });
}

CloudWatchLog::~CloudWatchLog() {
  sender_.reset();
  os::copy_log_to(nullptr);
  flush();
}

void CloudWatchLog::add(Time at, std::string_view text) {
  const std::scoped_lock guard(mutex_);
  waiting_.push_back({.at = at, .text = std::string(text.substr(0, kLongestLine))});
}

void CloudWatchLog::flush() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() &&
         (waiting_.size() > kMostLines || waiting_.front().at + kLongestWait < waiting_.back().at))
    waiting_.pop_front();
  const std::deque<Line> lines = waiting_;
  lock.unlock();
  if (lines.empty()) return;

  const Result<> sent = put(lines);
  if (!std::exchange(has_complained_, !sent) && !sent)
    os::log_warning("cannot send the log to CloudWatch: {}", sent.error().message);
  lock.lock();
  if (sent) waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(lines));
}

Result<> CloudWatchLog::put(const std::deque<Line>& lines) const {
  Parameters batch{.group = stream_.group, .stream = stream_.name};
  for (const Line& line : lines)
    batch.events.push_back({.timestamp = line.at.time_since_epoch().count(), .message = line.text});
  // The wall clock can step back, and a batch that is out of order is refused.
  std::ranges::stable_sort(batch.events, {}, &LogEvent::timestamp);

  const Aws aws = WEIR_TRY(Aws::of_instance(metadata_));
  if (Result<> sent = call(aws, "PutLogEvents", batch); !is_missing(sent)) return sent;
  WEIR_TRY(create(aws, stream_));
  return call(aws, "PutLogEvents", batch);
}

}  // namespace weir::agent
