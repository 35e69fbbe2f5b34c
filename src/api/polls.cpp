#include "api/polls.hpp"

namespace weir::api {

Polls::Ticket::Ticket(Polls& polls, std::int64_t id, bool is_last)
    : polls_(polls), mailbox_(polls.loop_.mailbox()), id_(id), is_last_(is_last) {}

Polls::Ticket::~Ticket() {
  if (mailbox_) mailbox_->post([&polls = polls_, id = id_] { polls.finish(id); });
}

void Polls::Ticket::wait() {
  std::exchange(mailbox_, nullptr)->post([&polls = polls_, id = id_] {
    polls.polls_.at(id).is_checking = false;
    polls.check_if_due(id);
  });
}

void Polls::start(JobId job, Duration patience, Check check) {
  const std::int64_t id = ++last_id_;
  Poll& poll = polls_[id] = {.job = job, .check = std::move(check), .is_expired = patience == 0ms};
  by_job_.emplace(job, id);
  if (!poll.is_expired) {
    poll.timer = loop_.after(patience, [this, &poll, id] {
      poll.is_expired = poll.has_news = true;
      check_if_due(id);
    });
  }
  check_if_due(id);
}

void Polls::notify(JobId job) {
  for (auto each = by_job_.lower_bound({job, 0}); each != by_job_.end() && each->first == job; ++each) {
    polls_.at(each->second).has_news = true;
    check_if_due(each->second);
  }
}

void Polls::check_if_due(std::int64_t id) {
  Poll& poll = polls_.at(id);
  if (poll.is_checking || !poll.has_news) return;
  poll.is_checking = true;
  poll.has_news = false;
  poll.check(Ticket(*this, id, poll.is_expired));
}

void Polls::finish(std::int64_t id) {
  by_job_.erase({polls_.at(id).job, id});
  polls_.erase(id);
}

}  // namespace weir::api
