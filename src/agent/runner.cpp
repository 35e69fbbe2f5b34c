#include "agent/runner.hpp"

#include "agent/capped_log.hpp"
#include "agent/remains.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/local_socket.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

/// About ten seconds' worth.
constexpr int kTriesBeforeWarning = 16;

Outcome start_failed(std::string cause) {
  return {.ending = Ending::StartFailed, .message = std::move(cause)};
}

/// For an attempt whose supervisor left no conclusion.
Outcome outcome_without_supervisor(const Record& record, const std::string& boot) {
  // Records are replaced whole, so it takes a power cut to damage one.
  if (record.boot.empty())
    return {.ending = Ending::Rebooted, .message = "its record on the node was damaged"};
  if (record.boot != boot) return {.ending = Ending::Rebooted, .message = "the node restarted"};
  if (record.supervisor) return {.ending = Ending::Lost, .message = "its supervisor died"};
  return start_failed("its supervisor died before it could start the command");
}

}  // namespace

Time steady_now() {
  return Time(os::uptime());
}

Runner::Runner(net::EventLoop& loop, const StateDirectory& state, Containment containment, Observer observer,
               Preparer preparer)
    : loop_(loop),
      state_(state),
      containment_(containment),
      observer_(std::move(observer)),
      preparer_(std::move(preparer)),
      accounts_(loop),
      supervisors_(std::in_place, loop, state) {}

Runner::~Runner() {
  supervisors_.reset();
  if (live_.empty() && state_.cgroup()) std::ignore = state_.cgroup()->remove();
}

Result<std::map<AttemptId, Progress>> Runner::recover() {
  std::map<AttemptId, Progress> recovered;
  const std::vector<AttemptId> ids = WEIR_TRY(state_.attempts());
  for (const AttemptId id : ids) {
    if (auto progress = WEIR_TRY(recover(id))) recovered.emplace(id, *std::move(progress));
  }
  return recovered;
}

Result<std::optional<Progress>> Runner::recover(AttemptId id) {
  // In this order: a record is final only once its supervisor is known to be gone.
  auto socket = WEIR_TRY(os::connect_at(state_.attempts_directory(), file_name(id, AttemptFile::Socket)));
  const std::optional<Record> record = WEIR_TRY(record_of(id));
  Progress progress = progress_of(id, record.value_or(Record{}));

  if (socket) {
    progress.end.reset();
    watch(id, *std::move(socket));
  } else if (!record || (record->boot == state_.boot() && !record->supervisor && !record->conclusion)) {
    WEIR_TRY(state_.remove(id));
    return std::nullopt;
  } else if (!record->conclusion) {
    live_[id].next = loop_.after(0ms, [this, id] { settle(id, 1); });
  }
  return progress;
}

void Runner::start(message::Start start) {
  const AttemptId id = start.attempt;
  const std::string account = start.account;
  const std::optional<AccountIds> if_missing = start.new_account;
  live_[id].waiting = std::move(start);
  accounts_.find(account, if_missing, [this, id, account](const Result<os::Account>& found) {
    const auto live = live_.find(id);
    if (live == live_.end() || !live->second.waiting || live->second.waiting->account != account) return;
    prepare(*std::exchange(live->second.waiting, std::nullopt), found);
  });
}

void Runner::request(AttemptId id, Request request) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  Live& live = found->second;
  if (live.socket) os::send_byte(live.socket, std::to_underlying(request));
  if (std::exchange(live.waiting, std::nullopt) || std::exchange(live.is_being_prepared, false))
    end_unstarted(id, {.ending = Ending::Stopped});
}

void Runner::forget(AttemptId id) {
  if (const Result<> removed = state_.remove(id); !removed) os::log_warning("{}", removed.error().message);
}

std::string Runner::read_log(AttemptId id, std::int64_t offset, std::int64_t length) const {
  Result<std::string> read = os::read_range(state_.path_of(id, AttemptFile::Log), offset, length);
  if (!read) os::log_warning("part of attempt {}'s log is lost: {}", id, read.error().message);
  std::string data = std::move(read).value_or("");
  data.resize(length, '\n');
  return data;
}

void Runner::prepare(message::Start start, const Result<os::Account>& account) {
  const AttemptId id = start.attempt;
  const Bytes log_limit = start.log_limit;
  if (!account) {
    return fail_start(id, log_limit,
                      start_failed(fmt::format("cannot find the account {} on this node: {}",
                                               in_quotes(start.account), account.error().message)));
  }
  if (!preparer_) return launch_as(std::move(start), *account);
  live_.at(id).is_being_prepared = true;
  preparer_(std::move(start), *account,
            [this, id, log_limit, account = *account](std::expected<message::Start, Outcome> prepared) {
              const auto live = live_.find(id);
              if (live == live_.end() || !std::exchange(live->second.is_being_prepared, false)) return;
              prepared ? launch_as(*std::move(prepared), account)
                       : fail_start(id, log_limit, std::move(prepared).error());
            });
}

void Runner::launch_as(message::Start start, const os::Account& account) {
  const AttemptId id = start.attempt;
  const Bytes log_limit = start.log_limit;
  Result<Launched> launched = launch(state_, supervisors_.value(), std::move(start), account, containment_);
  if (!launched) {
    // All else that can fail here is the node's own disk, descriptors and processes.
    const ErrorCode code = launched.error().code;
    const bool is_the_jobs = code == ErrorCode::Forbidden || code == ErrorCode::Invalid;
    return fail_start(id, log_limit,
                      {.ending = is_the_jobs ? Ending::StartFailed : Ending::NodeFault,
                       .message = launched.error().message});
  }
  live_.at(id).supervisor = std::move(launched->supervisor);
  watch(id, std::move(launched->socket));
}

void Runner::fail_start(AttemptId id, Bytes log_limit, Outcome outcome) {
  CappedLog log(state_.path_of(id, AttemptFile::Log), log_limit);
  log.append(start_failure_line(outcome.message));
  log.finish();
  end_unstarted(id, std::move(outcome));
}

void Runner::end_unstarted(AttemptId id, Outcome outcome) {
  live_.at(id).next = loop_.after(0ms, [this, id, outcome = std::move(outcome)] {
    conclude(id, {.boot = state_.boot(), .directory = state_.key()}, outcome);
  });
}

void Runner::watch(AttemptId id, os::Fd socket) {
  Live& live = live_[id];
  live.socket = std::move(socket);
  live.next = loop_.on_readable(live.socket.get(), [this, id] { on_notice(id); });
}

void Runner::on_notice(AttemptId id) {
  Live& live = live_.at(id);
  if (os::receive_bytes(live.socket).peer_is_gone) return on_supervisor_gone(id);

  if (!live.started_at) {
    const auto record = record_of(id);
    if (record && *record) live.started_at = progress_of(id, **record).started_at;
  }
  observer_(id, {.started_at = live.started_at, .log_size = log_size(id)});
}

void Runner::on_supervisor_gone(AttemptId id) {
  Live& live = live_.at(id);
  live.next.cancel();
  live.socket = os::Fd();
  if (auto supervisor = std::exchange(live.supervisor, std::nullopt)) {
    if (const Result<> ran = supervisors_.value().release(*std::move(supervisor)); !ran) {
      return end_unstarted(id, {.ending = Ending::NodeFault,
                                .message = "cannot start its supervisor: " + ran.error().message});
    }
  }
  settle(id, 1);
}

/// Ends an attempt that has no supervisor, as soon as it has no processes either.
void Runner::settle(AttemptId id, int tries) {
  const Result<std::optional<Record>> read = record_of(id);
  if (read) {
    const Record record = read->value_or(Record{});
    if (record.conclusion) return report_end(id, record);
    if (kill_remains(state_, id, record)) {
      return conclude(id, record, outcome_without_supervisor(record, state_.boot()));
    }
  }
  if (tries == kTriesBeforeWarning) {
    os::log_warning("attempt {} has no supervisor but cannot end yet: {}", id,
                    read ? "some of its processes survive SIGKILL" : read.error().message);
  }
  live_.at(id).next = loop_.after(backoff(tries, 2ms, 1s), [this, id, tries] { settle(id, tries + 1); });
}

void Runner::conclude(AttemptId id, Record record, Outcome outcome) {
  record.conclusion = Conclusion{.outcome = std::move(outcome), .at = Moment::now()};
  // If this is not stored, a later agent still finds that the attempt never ran, or is lost.
  const Result<> stored = write_record(state_.path_of(id, AttemptFile::Record), record);
  if (!stored) os::log_warning("{}", stored.error().message);
  report_end(id, record);
}

void Runner::report_end(AttemptId id, const Record& record) {
  live_.erase(id);
  observer_(id, progress_of(id, record));
}

Result<std::optional<Record>> Runner::record_of(AttemptId id) const {
  return read_record(state_.path_of(id, AttemptFile::Record));
}

Progress Runner::progress_of(AttemptId id, const Record& record) const {
  const auto time_of = [&](const Moment& moment) {
    return record.boot == state_.boot() ? Time(moment.uptime) : steady_now() - (os::now() - moment.wall);
  };
  Progress progress{.log_size = log_size(id)};
  if (record.command) progress.started_at = time_of(record.command->at);
  if (const auto& conclusion = record.conclusion) {
    progress.end = End{.outcome = conclusion->outcome, .at = time_of(conclusion->at)};
  }
  return progress;
}

std::int64_t Runner::log_size(AttemptId id) const {
  return os::file_size(state_.path_of(id, AttemptFile::Log)).value_or(0);
}

}  // namespace weir::agent
