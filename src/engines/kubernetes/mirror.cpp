#include "engines/kubernetes/mirror.hpp"

#include "manifest/json.hpp"
#include "os/clock.hpp"

namespace weir::engines::kubernetes {
namespace {

/// A watch that ends sooner counts as a failure, so that a server that ends them all is not hammered.
constexpr Duration kShortestWatch = 500ms;

}  // namespace

Watch::~Watch() {
  const std::scoped_lock guard(mutex_);
  is_closing_ = true;
  if (transfer_) transfer_->abort();
  changed_.notify_all();
}

Result<> Watch::await() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(is_started_, true)) thread_.post([this] { run(); });
  if (is_in_step_) return {};
  // Rights seldom change, so it is asked again in its own time.
  if (failure_ && failure_->code == ErrorCode::Forbidden) return Failure(*failure_);
  failure_.reset();
  is_awaited_ = true;
  changed_.notify_all();
  if (!changed_.wait_for(lock, client_.timeout(), [&] { return is_in_step_ || failure_; }))
    return fail(ErrorCode::Unavailable, "the API server has not listed its {} within {}",
                selection_.kind.plural, client_.timeout());
  return is_in_step_ ? Result<>() : Failure(*failure_);
}

void Watch::distrust() {
  const std::scoped_lock guard(mutex_);
  is_in_step_ = false;
  is_distrusted_ = true;
  if (transfer_) transfer_->abort();
}

void Watch::run() {
  for (int failures = 1;; ++failures) {
    const Duration began = os::uptime();
    const Error error = list_and_watch().error();
    if (os::uptime() > began + 1min) failures = 1;
    std::unique_lock lock(mutex_);
    if (is_closing_) return;
    const bool was_in_step = std::exchange(is_in_step_, false);
    if (!is_distrusted_ && (!was_in_step || error.code == ErrorCode::Forbidden)) {
      failure_ = error;
      is_awaited_ = false;
    }
    changed_.notify_all();
    if (was_in_step) {
      // A round has it list again at once, so this pause is what keeps the two from spinning.
      changed_.wait_for(lock, backoff(failures, 10ms, 1s), [&] { return is_closing_; });
      lock.unlock();
      sink_.broke();
      lock.lock();
    }
    changed_.wait_for(lock, backoff(failures, 250ms, 30s), [&] { return is_closing_ || is_awaited_; });
    is_distrusted_ = false;
  }
}

Result<std::shared_ptr<Transfer>> Watch::open(Request request) {
  const std::scoped_lock guard(mutex_);
  if (is_closing_ || is_distrusted_) return fail(ErrorCode::Unavailable, "the watch was given up");
  return transfer_ = client_.open(std::move(request));
}

Result<> Watch::list_and_watch() {
  const auto fetch = [&](const std::string& page) -> Result<manifest::Value> {
    const std::shared_ptr<Transfer> transfer = WEIR_TRY(open({.target = page}));
    return read_reply(*transfer);
  };
  sink_.begin_list();
  std::string version = WEIR_TRY(client_.list_with(fetch, selection_, sink_.listed));
  sink_.end_list();
  {
    const std::scoped_lock guard(mutex_);
    is_in_step_ = true;
    is_awaited_ = false;
    failure_.reset();
  }
  changed_.notify_all();
  while (true) {
    const Duration began = os::uptime();
    WEIR_TRY(watch_from(version));
    if (os::uptime() < began + kShortestWatch)
      return fail(ErrorCode::Internal, "the API server ended a watch");
  }
}

Result<> Watch::watch_from(std::string& version) {
  const net::Query query{.parameters = {{"watch", "true"},
                                        {"allowWatchBookmarks", "true"},
                                        {"resourceVersion", version},
                                        {"timeoutSeconds", std::to_string(client_.timeout() / 1s)}}};
  const std::shared_ptr<Transfer> transfer =
      WEIR_TRY(open({.target = client_.target(selection_, query), .timeout = 2 * client_.timeout()}));
  for (std::string pending;;) {
    const Transfer::Progress progress = transfer->wait();
    pending += progress.body;
    if (progress.head && progress.head->status != 200) {
      if (progress.end) return failure_of(progress.head->status, pending);
      continue;
    }
    std::string_view rest = pending;
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1))
      WEIR_TRY(take_event(rest.substr(0, end), version));
    pending.erase(0, pending.size() - rest.size());
    if (progress.end) return *progress.end;
  }
}

Result<> Watch::take_event(std::string_view line, std::string& version) const {
  const manifest::Value event = WEIR_TRY(manifest::read_json("event", line));
  const std::string type = Part(event)["type"].text();
  const Part object = Part(event)["object"];
  if (type == "ERROR") return fail(ErrorCode::Internal, "{}", object["message"].text());
  version = object["metadata"]["resourceVersion"].text();
  if (type != "BOOKMARK") sink_.changed(object, type == "DELETED");
  return {};
}

}  // namespace weir::engines::kubernetes
