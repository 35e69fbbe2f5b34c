#pragma once

#include <functional>
#include <map>
#include <set>

#include "model/ids.hpp"
#include "net/event_loop.hpp"

namespace weir::api {

/// Requests that wait for something to happen to a job, or for any event. For the loop's thread only.
///
/// A poll listens from before its first check, and checks again after every change, so none is missed however
/// the check hops between threads.
class Polls {
 public:
  /// The right to ask for another check. Dropping it unused ends the poll. For any thread.
  class Ticket {
   public:
    Ticket(Polls& polls, std::int64_t id, bool is_last);
    Ticket(Ticket&&) noexcept = default;
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket();

    /// False once the time is up: the check must then answer with what there is.
    bool may_wait() const { return !is_last_; }
    void wait();

   private:
    Polls& polls_;
    /// Null once used.
    std::shared_ptr<net::EventLoop::Mailbox> mailbox_;
    std::int64_t id_;
    bool is_last_;
  };

  using Check = std::function<void(Ticket)>;

  explicit Polls(net::EventLoop& loop) : loop_(loop) {}

  /// Nothing stands for the events.
  using Subject = std::optional<JobId>;

  void start(Subject subject, Duration patience, Check check);

  /// The job has changed, or its log has grown, or there are new events. An array's id is for when all of it
  /// has finished.
  void notify(Subject subject);

 private:
  struct Poll {
    Subject subject;
    Check check;
    net::Subscription timer;
    bool is_checking = false;
    bool has_news = true;
    bool is_expired = false;
  };

  void check_if_due(std::int64_t id);
  void finish(std::int64_t id);

  net::EventLoop& loop_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, Poll> polls_;
  std::set<std::pair<Subject, std::int64_t>> by_subject_;
};

}  // namespace weir::api
