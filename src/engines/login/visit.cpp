#include "engines/login/visit.hpp"

#include "engines/log_limit.hpp"
#include "engines/login/ending.hpp"
#include "engines/login/job_script.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::engines::login {
namespace {

using engine::Report;
using engine::Stage;
using engine::Wish;

/// For what a node has written to show on the login node.
constexpr Duration kFilesystemLag = 20s;
/// For the engine to see that a job has ended, and for the last of its output to be written.
constexpr Duration kLongestLinger = 5s;
constexpr std::size_t kLargestArray = 100;
constexpr std::int64_t kMostBytesAtOnce = 8 << 20;

}  // namespace

Visit::Standing Visit::Case::standing() const {
  if (traces.claim) return has_run() ? Standing::Claimed : Standing::Withdrawn;
  if (!entry.engine_id.empty() && !traces.has_script) return Standing::Orphaned;
  if (!is_over()) return Standing::Queued;
  return copies.empty() && entry.engine_id.empty() ? Standing::Unsent : Standing::Vanished;
}

const Listed* Visit::Case::job() const {
  if (has_run()) {
    const auto found = std::ranges::find(copies, traces.claim->job_id, &Listed::id);
    return found == copies.end() ? nullptr : &*found;
  }
  return copies.empty() ? nullptr : &*std::ranges::min_element(copies, {}, &Listed::is_over);
}

Result<std::vector<Report>> Visit::run(std::span<const engine::Entry* const> entries) {
  WEIR_TRY(look(entries));
  // Those that make way go first.
  for (const auto& [attempt, each] : cases_) plan_stops(each);
  plan_submits();
  for (auto& [attempt, each] : cases_) WEIR_TRY(plan_fetches(each));
  plan_history();
  if (has_work_) outputs_ = WEIR_TRY(run(script_));
  take_history();
  WEIR_TRY(store_logs());

  std::vector<Report> reports;
  for (const auto& [attempt, each] : cases_) {
    if (std::optional<Report> report = report_on(each)) reports.push_back(*std::move(report));
  }
  return reports;
}

Result<std::map<std::string, Output>> Visit::run(const Script& script) const {
  const LoginSettings& login = *context_.settings.login();
  std::vector<std::string> prefix =
      login.account_prefix.empty() ? login.command_prefix : login.account_prefix;
  for (std::string& word : prefix) word = replaced(word, kAccountMark, account_);
  return script.run(std::move(prefix), context_.settings.timeout);
}

Result<> Visit::look(std::span<const engine::Entry* const> entries) {
  Script script = script_in_spool(context_);
  const auto has_order = [](const engine::Entry* entry) { return entry->order.has_value(); };
  if (!account_.empty() && std::ranges::any_of(entries, has_order)) {
    script.add(fmt::format(
        R"sh([ "$(id -un)" = {0} ] || {{ echo "Weir gets there as $(id -un), not as "{0} >&2; exit 1; }})sh",
        shell_quoted(account_)));
  }
  script.add(fmt::format("echo {} >.{} || exit", token_, name_prefix(context_)));
  // In this order, the files of a job that is listed as over are whole.
  script.require("list", dialect_.list_command());
  script.require("spool", spool_command(context_));
  std::map<std::string, Output> outputs = WEIR_TRY(run(script));
  WEIR_TRY(context_.check_lead());

  for (const engine::Entry* entry : entries)
    cases_.emplace(entry->attempt, Case{.entry = *entry, .name = name_of(context_, entry->attempt)});
  std::vector<std::string> leftovers;
  for (auto& [attempt, traces] : read_spool(context_, outputs["spool"].text)) {
    if (const auto listed = cases_.find(attempt); listed != cases_.end()) {
      listed->second.traces = std::move(traces);
    } else {
      std::ranges::move(traces.files, std::back_inserter(leftovers));
    }
  }
  if (!leftovers.empty()) plan("rm -f -- " + command_line(leftovers));
  for (Listed& job : WEIR_TRY(dialect_.read_list(outputs["list"].text))) {
    const std::optional<AttemptId> attempt = attempt_named(context_, job.name);
    if (const auto listed = attempt ? cases_.find(*attempt) : cases_.end(); listed != cases_.end()) {
      listed->second.copies.push_back(std::move(job));
    } else if (attempt && !job.is_over) {
      plan(dialect_.kill_command(job.id));
    }
  }
  return {};
}

void Visit::plan(std::string_view command) {
  script_.add(fmt::format("{{ {}; }} >/dev/null 2>&1", command));
  has_work_ = true;
}

void Visit::plan_stops(const Case& each) {
  const Standing standing = each.standing();
  if (standing == Standing::Claimed) return plan_stops_of_claimed(each);
  if (standing == Standing::Withdrawn ||
      (standing == Standing::Orphaned && each.entry.wish > Wish::Withdraw)) {
    for (const Listed& copy : each.copies) {
      if (!copy.is_over) plan(dialect_.kill_command(copy.id));
    }
  } else if (standing == Standing::Vanished ||
             (standing != Standing::Orphaned && each.entry.wish != Wish::Run)) {
    plan_fence(each);
  }
}

void Visit::plan_stops_of_claimed(const Case& each) {
  for (const Listed& copy : each.copies) {
    if (!copy.is_over && &copy != each.job()) plan(dialect_.kill_command(copy.id));
  }
  if (each.is_over()) return;
  const std::string& id = each.job()->id;
  if (each.entry.wish == Wish::Warn) plan(dialect_.warn_command(id, each.entry));
  if (each.entry.wish == Wish::Kill) plan(dialect_.kill_command(id));
  // What the command has left in the background holds its output open, and so the job.
  if (each.entry.wish == Wish::Run && has_ended(each.entry, each.traces) && has_waited(each, kLongestLinger))
    plan(fmt::format("echo >{}.done && {}", each.name, dialect_.kill_command(id)));
}

void Visit::plan_fence(const Case& each) {
  std::string command = fmt::format("(set -C; echo {} >{}.claim) 2>/dev/null", kWithdrawn, each.name);
  for (const Listed& copy : each.copies) {
    if (!copy.is_over)
      command += fmt::format(" && {{ {} || true; }} >/dev/null 2>&1", dialect_.kill_command(copy.id));
  }
  script_.ask("fence:" + each.name, command);
  has_work_ = true;
}

void Visit::plan_submits() {
  const auto follows = [&](const engine::Entry& last, const engine::Entry& next) {
    const engine::Order& one = last.order.value();
    const engine::Order& other = next.order.value();
    return memory_.tries_arrays && next.attempt.value == last.attempt.value + 1 && next.ranks == 1 &&
           !next.is_batch && one.job.submission == other.job.submission &&
           one.time_limit == other.time_limit && one.gpu_models == other.gpu_models;
  };
  std::vector<Case*> alike;
  for (auto& [attempt, each] : cases_) {
    if (!each.entry.order || each.standing() != Standing::Unsent || each.traces.has_claim_file) continue;
    if (!alike.empty() && (alike.size() == kLargestArray || !follows(alike.back()->entry, each.entry)))
      plan_submit(std::exchange(alike, {}));
    alike.push_back(&each);
  }
  if (!alike.empty()) plan_submit(alike);
}

void Visit::plan_submit(std::span<Case* const> cases) {
  const Case& first = *cases.front();
  const std::optional<std::string> array =
      cases.size() > 1 ? dialect_.array_command(first.name, first.entry, static_cast<int>(cases.size()))
                       : std::nullopt;
  if (cases.size() > 1 && !array) {
    for (std::size_t index = 0; index < cases.size(); ++index) plan_submit(cases.subspan(index, 1));
    return;
  }
  std::vector<std::string> steps{
      fmt::format(R"(read -r weir_token <.{} && [ "$weir_token" = {} ])", name_prefix(context_), token_)};
  for (Case* each : cases) {
    each->submission = "submit:" + first.name;
    if (array) each->element = static_cast<int>(each->entry.attempt.value - first.entry.attempt.value);
    steps.push_back(fmt::format("printf %s {} >{}.job",
                                shell_quoted(job_script(each->entry, dialect_.surroundings())), each->name));
  }
  if (const auto& batch = first.entry.order.value().batch)
    steps.push_back(fmt::format("printf %s {0} >{1}.script && chmod u+x {1}.script",
                                shell_quoted(batch->script), first.name));
  steps.push_back(array ? *array : dialect_.submit_command(first.name, first.entry));
  script_.ask(first.submission, fmt::format("{{ {}; }} 2>&1", join(steps, " && ")));
  has_work_ = true;
}

Result<> Visit::plan_fetches(Case& each) {
  const LogLimit limit = LogLimit::of(each.entry);
  for (const auto& [number, size] : each.traces.log_sizes) {
    if (size == 0 || number < 0 || number >= each.entry.ranks) continue;
    Fetch fetch{.owner = &each, .rank = {each.entry.attempt.value + number}};
    fetch.offset = WEIR_TRY(context_.logs->size(fetch.rank));
    const bool is_whole = each.is_over() && size <= limit.start + limit.end;
    std::int64_t from = fetch.offset;
    std::int64_t to = is_whole ? size : std::min(size, limit.start);
    if (each.is_over() && !is_whole && fetch.offset == limit.start) {
      std::tie(from, to) = std::pair(size - limit.end, size);
      fetch.note = LogLimit::note(from - limit.start);
    }
    if (to <= from) continue;
    const std::int64_t room = kMostBytesAtOnce - bytes_to_fetch_;
    fetch.length = fetch.note.empty() ? std::min(to - from, room) : to - from;
    if (from + fetch.length < (each.is_over() ? size : to) || room <= 0) {
      each.has_whole_logs = false;
      has_more_ = true;
    }
    if (room <= 0) continue;
    script_.ask(fmt::format("log:{}", fetch.rank),
                fmt::format("tail -c +{} {}.{}.log | head -c {}", from + 1, each.name, number, fetch.length));
    bytes_to_fetch_ += fetch.length;
    fetches_.push_back(std::move(fetch));
    has_work_ = true;
  }
  return {};
}

void Visit::plan_history() {
  std::vector<std::string> ids;
  for (const auto& [attempt, each] : cases_) {
    const std::string& id = each.has_run() ? each.traces.claim->job_id : each.entry.engine_id;
    if (each.job() == nullptr && !id.empty() && !each.traces.is_withdrawn()) ids.push_back(id);
  }
  if (ids.empty()) return;
  script_.ask("history", fmt::format("{{ {}; }} 2>/dev/null", dialect_.history_command(ids)));
  has_work_ = true;
}

void Visit::take_history() {
  for (Listed& job : dialect_.read_history(outputs_["history"].text)) {
    const std::optional<AttemptId> attempt = attempt_named(context_, job.name);
    if (const auto each = attempt ? cases_.find(*attempt) : cases_.end(); each != cases_.end() && job.is_over)
      each->second.copies.push_back(std::move(job));
  }
}

Result<> Visit::store_logs() {
  for (const Fetch& fetch : fetches_) {
    const std::string& data = outputs_[fmt::format("log:{}", fetch.rank)].text;
    // A job can cut its own log short, and then there is no more to get.
    if (!data.empty()) WEIR_TRY(context_.logs->append(fetch.rank, fetch.offset, fetch.note + data));
  }
  return {};
}

std::optional<Report> Visit::report_on(const Case& each) {
  const Standing standing = each.standing();
  if (standing == Standing::Claimed) return report_on_claimed(each);
  if (const auto submitted = outputs_.find(each.submission); submitted != outputs_.end())
    return report_on_submission(each, submitted->second);
  const auto fence = outputs_.find("fence:" + each.name);
  // A claim that is still empty once its job is over is one whose script was killed before it ran anything.
  const bool is_void =
      standing == Standing::Vanished && each.traces.has_claim_file && has_waited(each, kFilesystemLag);
  if (standing == Standing::Withdrawn || is_void || (fence != outputs_.end() && fence->second.exit_code == 0))
    return report_on_fenced(each);

  const Listed* job = each.job();
  Report report{
      .attempt = each.entry.attempt, .stage = Stage::Waiting, .engine_id = job == nullptr ? "" : job->id};
  if (standing == Standing::Orphaned && each.is_over()) {
    explain_end(each.entry, {}, job, report);
    if (report.cause != Cause::Completed)
      report.message =
          "its files in the workDirectory were removed, or the pool now leads to another cluster";
    return report;
  }
  if (each.is_over()) return std::nullopt;
  report.message = job->has_started ? "it is starting" : job->reason;
  report.expected_start = job->expected_start;
  return report;
}

Report Visit::report_on_claimed(const Case& each) {
  const Claimed& claim = each.traces.claim.value();
  Report report{.attempt = each.entry.attempt,
                .stage = Stage::Running,
                .engine_id = claim.job_id,
                .nodes = claim.nodes,
                .started_at = claim.at};
  if (!each.is_over()) {
    report.message = each.job()->reason;
    if (!has_ended(each.entry, each.traces)) memory_.doubts.erase(each.entry.attempt);
  } else if (each.has_whole_logs &&
             (is_explained(each.entry, each.traces, each.job()) || has_waited(each, kFilesystemLag))) {
    explain_end(each.entry, each.traces, each.job(), report);
  }
  return report;
}

Report Visit::report_on_submission(const Case& each, const Output& output) {
  const auto& [code, text] = output;
  Report report{.attempt = each.entry.attempt,
                .stage = Stage::Waiting,
                .engine_id = code == 0 ? dialect_.read_id(text).value_or("") : ""};
  if (!report.engine_id.empty()) {
    if (each.element) report.engine_id = element_id(report.engine_id, *each.element);
    return report;
  }
  if (each.element && lower(text).contains("array")) memory_.tries_arrays = false;
  report.stage = code != 0 && dialect_.is_refusal(text) ? Stage::Refused : Stage::Unsent;
  report.message = trim(text).empty() ? fmt::format("it exited with code {}, and said nothing", code)
                                      : join(split(trim(text), '\n'), "; ");
  return report;
}

/// It never ran, so it can go back to the queue, unless someone has cancelled it or it would only fail again.
Report Visit::report_on_fenced(const Case& each) {
  Report report{.attempt = each.entry.attempt, .stage = Stage::Withdrawn};
  const Listed* job = each.job();
  if (each.entry.wish != Wish::Run || each.traces.is_withdrawn() || job == nullptr) return report;
  report.engine_id = job->id;
  if (job->cause == Cause::Cancelled) {
    report.stage = Stage::Ended;
    report.cause = Cause::Cancelled;
  } else if (job->cause != Cause::Interrupted && job->cause != Cause::NodeLost) {
    report.stage = Stage::Refused;
    report.message =
        fmt::format("job {} ended without running its script; its nodes must see the workDirectory{}{}",
                    job->id, job->reason.empty() ? "" : ": ", job->reason);
  }
  return report;
}

bool Visit::has_waited(const Case& each, Duration patience) {
  return os::uptime() >=
         memory_.doubts.try_emplace(each.entry.attempt, os::uptime()).first->second + patience;
}

}  // namespace weir::engines::login
