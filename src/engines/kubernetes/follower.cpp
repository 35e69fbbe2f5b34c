#include "engines/kubernetes/follower.hpp"

#include "model/text.hpp"

namespace weir::engines::kubernetes {
namespace {

constexpr Duration kPatience = 5s;
constexpr Duration kTimeToSettle = 1s;
constexpr Duration kLookInterval = 250ms;
constexpr int kLastTries = 3;

}  // namespace

Follower::Follower(Cluster& cluster, const engine::Entry& entry, int rank)
    : cluster_(cluster),
      rank_{entry.attempt.value + rank},
      limit_(LogLimit::of(entry)),
      is_replica_(entry.order && entry.order->serving) {}

Result<> Follower::follow(const Pod* pod) {
  WEIR_TRY(collect(pod));
  if (pod == nullptr || !pod->has_run()) return {};
  if (const std::pair run(pod->restarts, pod->is_running); !transfer_ && std::exchange(run_, run) != run) {
    idle_tries_ = 0;
    next_try_at_ = {};
  }
  if (!transfer_ && os::uptime() >= next_try_at_) open(*pod);
  return {};
}

Result<bool> Follower::finish(const Pod* pod) {
  if (is_finished_) return true;
  WEIR_TRY(collect(pod));
  if (!give_up_at_) {
    give_up_at_ = os::uptime() + kPatience;
    idle_tries_ = 0;
    next_try_at_ = {};
    // A kubelet takes a while to end a followed log, and this pod's can be asked for again.
    if (pod != nullptr && !pod->deleted_at) transfer_.reset();
  }
  const bool may_ask = pod != nullptr && pod->has_run() && !has_all_;
  if ((transfer_ || (may_ask && idle_tries_ < kLastTries)) && os::uptime() < *give_up_at_) {
    if (!transfer_ && os::uptime() >= next_try_at_) open(*pod);
    cluster_.bell.ring_in(kLookInterval);
    return false;
  }
  transfer_.reset();
  if (may_ask)
    transcript_->remark("the end of this log could not be fetched: " +
                        (trouble_.empty() ? "its kubelet does not answer" : printable(trouble_)));
  transcript_->finish();
  WEIR_TRY(store());
  return is_finished_ = true;
}

void Follower::settle() {
  if (transfer_) transfer_->await_head(opened_at_ + kTimeToSettle - os::uptime());
}

void Follower::start_over() {
  if (transcript_) receive();
  transfer_.reset();
  give_up_at_.reset();
  next_try_at_ = {};
}

Result<> Follower::collect(const Pod* pod) {
  if (!transcript_) {
    const std::int64_t stored = WEIR_TRY(cluster_.context.logs->size(rank_));
    transcript_.emplace(limit_, stored, is_replica_);
  }
  receive();
  WEIR_TRY(store());
  if (pod == nullptr) return {};
  if (std::exchange(pod_uid_, pod->uid) != pod->uid) {
    transfer_.reset();
    next_try_at_ = {};
    transcript_->rewind(Mark::parse(pod->annotation(note::kLogMark)));
  }
  const std::optional<Mark> mark = transcript_->take_mark();
  return mark ? cluster_.patch(*pod, annotating(note::kLogMark, mark->print())) : Result<>();
}

void Follower::receive() {
  if (!transfer_) return;
  Transfer::Progress progress = transfer_->take();
  const int status = progress.head ? progress.head->status : 200;
  const std::int64_t offset = transcript_->mark().value_or(Mark{}).offset;
  if (status != 200) {
    refusal_ += progress.body;
  } else if (!transcript_->read(progress.body)) {
    progress.end = Result<>();
  } else if (!progress.body.empty() && give_up_at_) {
    give_up_at_ = os::uptime() + kPatience;
  }
  if (transcript_->mark().value_or(Mark{}).offset > offset) idle_tries_ = 0;
  if (!progress.end) return;

  transfer_.reset();
  const Result<> outcome = status == 200 ? *progress.end : failure_of(status, refusal_);
  trouble_ = outcome ? "" : outcome.error().message;
  // The last two mean that the container is gone, and that what was followed is all there is.
  has_all_ = is_last_ && (outcome || status == 400 || status == 404);
  if (is_last_ || !give_up_at_) next_try_at_ = os::uptime() + backoff(++idle_tries_, 500ms, 30s);
}

Result<> Follower::store() {
  const auto [offset, gained] = transcript_->take();
  const Result<> stored = gained.empty() ? Result<>() : cluster_.context.logs->append(rank_, offset, gained);
  if (stored) return {};
  // What was lost is read again, as after a restart.
  transcript_.reset();
  transfer_.reset();
  pod_uid_.clear();
  give_up_at_.reset();
  has_all_ = false;
  return fail(ErrorCode::Internal, "logs cannot be stored: {}", stored.error().message);
}

void Follower::open(const Pod& pod) {
  is_last_ = give_up_at_.has_value();
  net::Query query{.parameters = {{"container", kContainer}, {"timestamps", "true"}}};
  if (!is_last_) query.add("follow", "true");
  const std::optional<Mark> mark = transcript_->mark();
  if (mark) query.add("sinceTime", mark->stamp);
  transcript_->rewind(mark);
  refusal_.clear();
  opened_at_ = os::uptime();
  transfer_ = cluster_.client.open({.target = cluster_.client.path(kPods, pod.name) + "/log" + query.print(),
                                    .is_endless = true,
                                    .wake = [&bell = cluster_.bell] { bell.ring(); }});
}

}  // namespace weir::engines::kubernetes
