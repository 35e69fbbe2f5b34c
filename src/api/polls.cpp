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

void Polls::start(Subject subject, Duration patience, Check check) {
  const std::int64_t id = ++last_id_;
  Poll& poll = polls_[id] = {.subject = subject, .check = std::move(check), .is_expired = patience == 0ms};
  by_subject_.emplace(subject, id);
  if (!poll.is_expired) {
    poll.timer = loop_.after(patience, [this, &poll, id] {
      poll.is_expired = poll.has_news = true;
      check_if_due(id);
    });
  }
  check_if_due(id);
}

void Polls::notify(Subject subject) {
  for (auto each = by_subject_.lower_bound({subject, 0}); each != by_subject_.end() && each->first == subject;
       ++each) {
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
  by_subject_.erase({polls_.at(id).subject, id});
  polls_.erase(id);
}

}  // namespace weir::api
