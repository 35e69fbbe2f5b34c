#pragma once

// Every decision that an agent makes, with no I/O and no clock. The caller reports what happened, and
// performs the returned actions in order before it reports anything else.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/messages.hpp"

namespace weir::agent {

/// The newest server that an agent has obeyed.
struct Authority {
  std::string installation;
  std::int64_t epoch = 0;

  bool operator==(const Authority&) const = default;
  static void describe(auto& field) {
    field("installation", &Authority::installation);
    field("epoch", &Authority::epoch);
  }
};

struct End {
  Outcome outcome;
  Time at;
  /// It is not reported until they are `delivered`.
  bool awaits_files = false;
};

/// All that a node knows of an attempt. It only ever grows, and is final once there is an `end`.
struct Progress {
  std::optional<Time> started_at;
  std::int64_t log_size = 0;
  std::optional<End> end;
};

namespace action {

/// Never a LogChunk.
struct Send {
  message::FromAgent message;
};

/// Send exactly this part of the attempt's log, as one LogChunk.
struct SendLog {
  AttemptId attempt;
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

/// Record the attempt, then run it. Whatever goes wrong, its end must be observed.
struct Launch {
  message::Start start;
};

/// Warn the attempt, and kill it after its grace. A repeat must not extend the grace.
struct Stop {
  AttemptId attempt;
};

/// Kill the attempt now.
struct Kill {
  AttemptId attempt;
  std::string_view reason;
};

/// Delete the record and log of an attempt that has ended.
struct Forget {
  AttemptId attempt;
};

/// Run these scripts, and report that with `prepared`. They may be running already.
struct Prepare {
  message::Prepare order;
};

/// Pass these on to the attempt's supervisor.
struct Extend {
  message::Extend order;
};
struct Announce {
  message::Announce order;
};

/// Store this durably, for the next run of the agent.
struct StoreAuthority {
  Authority authority;
};

/// Close the connection and dial again. The reconciler already counts it as closed.
struct HangUp {
  std::string reason;
};

/// End the agent. No attempt is running.
struct Exit {
  Error error;
};

}  // namespace action

using Action = std::variant<action::Send, action::SendLog, action::Launch, action::Stop, action::Kill,
                            action::Forget, action::Prepare, action::Extend, action::Announce,
                            action::StoreAuthority, action::HangUp, action::Exit>;
using Actions = std::vector<Action>;

class Reconciler {
 public:
  struct Setup {
    /// Its `protocol` and `attempts` are filled in for each connection.
    message::Hello hello;
    Timeout orphan_after;
    /// What earlier runs of the agent left on disk.
    std::optional<Authority> authority;
    std::map<AttemptId, Progress> attempts;
  };

  Reconciler(Setup setup, Time now);

  /// A new connection is open, and replaces any other.
  [[nodiscard]] Actions connected(Time now);
  /// Harmless without a connection.
  void disconnected(Time now);
  /// A Refused counts without a connection too, and so can stand for a dial that was turned away.
  [[nodiscard]] Actions received(message::FromServer message, Time now);

  /// An attempt started, its log grew, or it ended. Stale news, and news of unknown attempts, change nothing.
  [[nodiscard]] Actions observed(AttemptId id, const Progress& progress, Time now);

  /// The provider takes the node back at `gone_at`. Every attempt is stopped, with or without a server, and
  /// none starts any more. The first notice stands.
  [[nodiscard]] Actions noticed(Time gone_at, Time now);

  /// The files that an attempt's end awaited are stored or, for this reason, are not.
  [[nodiscard]] Actions delivered(AttemptId id, std::string files_error, Time now);

  [[nodiscard]] Actions prepared(message::Prepared report) const;
  /// Their inventory is passed on only if it is news.
  [[nodiscard]] Actions sampled(message::Samples samples);

  /// When `time_passed` next has something to do. Any other call can change it.
  std::optional<Time> deadline() const;
  [[nodiscard]] Actions time_passed(Time now);

  bool is_welcomed() const { return link_ == Link::Welcomed; }
  bool has_notice() const { return gone_at_.has_value(); }
  /// Whether the node is being taken back, and the server has yet to commit what that did to its attempts.
  bool is_evacuating() const { return gone_at_ && !attempts_.empty(); }

 private:
  enum class Link : std::uint8_t { Closed, Greeting, Welcomed };

  /// What the server has been told of an attempt on the present connection.
  struct Told {
    bool stray = false;
    bool started = false;
    bool ended = false;
    std::int64_t log_sent = 0;
    std::int64_t log_stored = 0;
  };

  struct Attempt {
    Progress progress;
    Told told;

    bool is_running() const { return !progress.end; }
    std::int64_t log_unsent() const;
  };

  Actions handle(const message::Welcome& welcome, Time now);
  Actions handle(const message::Refused& refused, Time now);
  Actions handle(message::Start start, Time now);
  Actions handle(const message::Stop& stop, Time now);
  Actions handle(const message::LogStored& stored, Time now);
  Actions handle(const message::Forget& forget, Time now);
  static Actions handle(message::Prepare prepare, Time now);
  Actions handle(message::Extend extend, Time now) const;
  static Actions handle(message::Announce announce, Time now);

  Actions hang_up(std::string reason, Time now);
  std::optional<Time> orphaned_at() const;
  void report_notice(Time now, Actions& actions) const;
  static void report(AttemptId id, Attempt& attempt, Time now, Actions& actions);
  void send_logs(Time now, Actions& actions);

  message::Hello hello_;
  /// Its inventory has changed since the server was last told.
  bool has_new_inventory_ = false;
  Timeout orphan_after_;
  std::optional<Authority> authority_;
  std::map<AttemptId, Attempt> attempts_;
  int running_ = 0;
  /// When the agent last had a server or a running attempt.
  Time last_needed_;
  /// After a notice: when the node will be gone and, until that is done, when to kill what still runs.
  std::optional<Time> gone_at_;
  std::optional<Time> kill_at_;

  Link link_ = Link::Closed;
  std::optional<AttemptId> last_start_;
  std::int64_t log_in_flight_ = 0;
  /// The attempts with log to send, each once, in the order of their turns.
  std::deque<AttemptId> log_turns_;
};

}  // namespace weir::agent
