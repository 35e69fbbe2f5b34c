#include "server/janitor.hpp"

#include <future>

#include "os/clock.hpp"
#include "os/log.hpp"
#include "store/depot.hpp"

namespace weir::server {
namespace {

constexpr std::int64_t kSubmissionsAtOnce = 200;

}  // namespace

Janitor::Janitor(api::Owner& owner, store::Database& database, Retention retention)
    : owner_(owner), database_(database), retention_(retention), sweeps_(200ms, [this] {
        if (!retention_.logs.length) return os::Repeat::Done;
        if (os::uptime() < next_sweep_at_) return os::Repeat::Again;
        const Result<bool> has_more = sweep();
        if (!has_more) os::log_warning("cannot remove old history: {}", has_more.error().message);
        if (!has_more.value_or(false))
          next_sweep_at_ = os::uptime() + std::min<Duration>(*retention_.logs.length / 4, 10min);
        return os::Repeat::Again;
      }) {}

Result<bool> Janitor::sweep() {
  const Time now = os::now();
  store::Expiry expiry{.without_files = WEIR_TRY(database_.history().submissions_with_files(
                           now - retention_.logs.length.value(), kSubmissionsAtOnce))};
  if (retention_.history.length) expiry.history_before = now - *retention_.history.length;
  for (const SubmissionId id : expiry.without_files) WEIR_TRY(remove_files(id));

  std::promise<Result<bool>> promise;
  std::future<Result<bool>> forgotten = promise.get_future();
  owner_.read([&expiry, promise = std::move(promise)](const Result<const control::State*>&,
                                                      store::Store& store) mutable {
    promise.set_value(store.forget(expiry));
  });
  return WEIR_TRY(forgotten.get()) || std::ssize(expiry.without_files) == kSubmissionsAtOnce;
}

Result<> Janitor::remove_files(SubmissionId id) {
  const JobId all{.submission = id};
  for (const Job& job : WEIR_TRY(
           database_.history().finished_jobs({.first = all, .last = last_under(all), .limit = INT64_MAX}))) {
    for (const Attempt& attempt : job.attempts) {
      for (const Rank& rank : attempt.ranks) {
        WEIR_TRY(database_.blobs().remove(store::log_key(rank.id)));
        if (!job.spec().outputs.empty()) WEIR_TRY(database_.blobs().remove(store::outputs_key(rank.id)));
      }
    }
  }
  return {};
}

}  // namespace weir::server
