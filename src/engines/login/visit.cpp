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
constexpr std::int64_t kMostBytesAtOnce = 8 << 20;

std::string quietly(std::string_view command) {
  return fmt::format("{{ {}; }} >/dev/null 2>&1", command);
}

}  // namespace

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
  for (const auto& [attempt, each] : cases_) plan_submit(each);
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

Script Visit::begin_script() const {
  const std::string& given = context_.settings.login()->work_directory;
  std::vector<std::string> parts;
  const std::string lines = replaced(given, kAccountMark, "\n");
  for (const std::string_view part : split(lines, '\n')) parts.push_back(shell_quoted(part));
  Script script;
  script.add("umask 077");
  script.add("export WEIR_SPOOL; WEIR_SPOOL=" +
             (given.empty() ? "~/.weir/jobs" : join(parts, "\"$(id -un)\"")));
  script.add(R"([ -d "$WEIR_SPOOL" ] || mkdir -p "$WEIR_SPOOL" || exit)");
  // Whoever else could write to it could run commands as the account.
  script.add(
      R"([ -O "$WEIR_SPOOL" ] || { echo "the workDirectory $WEIR_SPOOL is not $(id -un)'s own" >&2; exit 1; })");
  script.add(R"(cd "$WEIR_SPOOL" || exit)");
  return script;
}

Result<std::map<std::string, Output>> Visit::run(const Script& script) const {
  const LoginSettings& login = *context_.settings.login();
  std::vector<std::string> prefix =
      login.account_prefix.empty() ? login.command_prefix : login.account_prefix;
  for (std::string& word : prefix) word = replaced(word, kAccountMark, account_);
  return script.run(std::move(prefix), context_.settings.timeout);
}

Result<> Visit::look(std::span<const engine::Entry* const> entries) {
  Script script = begin_script();
  const auto has_order = [](const engine::Entry* entry) { return entry->order.has_value(); };
  if (!account_.empty() && std::ranges::any_of(entries, has_order)) {
    script.add(fmt::format(
        R"sh([ "$(id -un)" = {0} ] || {{ echo "Weir gets there as $(id -un), not as "{0} >&2; exit 1; }})sh",
        shell_quoted(account_)));
  }
  // In this order, the files of a job that is listed as over are whole.
  script.require("list", dialect_.list_command());
  script.require("spool", spool_command(context_));
  std::map<std::string, Output> outputs = WEIR_TRY(run(script));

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
  if (!leftovers.empty()) script_.add("rm -f -- " + command_line(leftovers));
  has_work_ = !leftovers.empty();
  for (Listed& job : WEIR_TRY(dialect_.read_list(outputs["list"].text))) {
    const std::optional<AttemptId> attempt = attempt_named(context_, job.name);
    if (const auto listed = attempt ? cases_.find(*attempt) : cases_.end(); listed != cases_.end()) {
      listed->second.copies.push_back(std::move(job));
    } else if (attempt && !job.is_over) {
      script_.add(quietly(dialect_.kill_command(job.id)));
      has_work_ = true;
    }
  }
  return {};
}

void Visit::plan_stops(const Case& each) {
  const engine::Entry& entry = each.entry;
  const Listed* job = each.job();
  std::vector<std::string> kills;
  for (const Listed& copy : each.copies) {
    const bool is_wanted =
        !each.traces.is_withdrawn() && (!each.has_run() || (&copy == job && entry.wish != Wish::Kill));
    if (!copy.is_over && !is_wanted) script_.add(quietly(dialect_.kill_command(copy.id)));
    if (!copy.is_over) kills.push_back(quietly(dialect_.kill_command(copy.id)));
    has_work_ |= !copy.is_over && !is_wanted;
  }
  if (each.has_run() && !each.is_over() && entry.wish == Wish::Warn) {
    script_.add(quietly(dialect_.warn_command(job->id, entry)));
    has_work_ = true;
  }
  const bool has_vanished = each.is_over() && (job != nullptr || !entry.engine_id.empty());
  if (each.traces.has_claim_file || (entry.wish == Wish::Run && !has_vanished)) return;
  kills.emplace_back("true");
  script_.ask("fence:" + each.name, fmt::format("(set -C; echo {} >{}.claim) 2>/dev/null && {{ {}; }}",
                                                kWithdrawn, each.name, join(kills, "; ")));
  has_work_ = true;
}

void Visit::plan_submit(const Case& each) {
  const engine::Entry& entry = each.entry;
  if (!entry.order || !each.copies.empty() || each.traces.has_claim_file) return;
  std::string command = fmt::format("printf %s {} >{}.job",
                                    shell_quoted(job_script(entry, dialect_.surroundings())), each.name);
  if (const auto& batch = entry.order->batch)
    command += fmt::format(" && printf %s {0} >{1}.script && chmod u+x {1}.script",
                           shell_quoted(batch->script), each.name);
  script_.ask("submit:" + each.name,
              fmt::format("{{ {} && {}; }} 2>&1", command, dialect_.submit_command(each.name, entry)));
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
  if (!each.has_run()) return report_on_unclaimed(each);
  const Claimed& claim = each.traces.claim.value();
  Report report{.attempt = each.entry.attempt,
                .stage = Stage::Running,
                .engine_id = claim.job_id,
                .nodes = claim.nodes,
                .started_at = claim.at};
  if (!each.is_over() || !each.has_whole_logs) {
    if (!each.is_over()) report.message = each.job()->reason;
    doubts_.erase(each.entry.attempt);
    return report;
  }
  if (!is_explained(each.entry, each.traces, each.job()) &&
      os::uptime() < doubts_.try_emplace(each.entry.attempt, os::uptime()).first->second + kFilesystemLag)
    return report;
  explain_end(each.entry, each.traces, each.job(), report);
  return report;
}

std::optional<Report> Visit::report_on_unclaimed(const Case& each) const {
  const Listed* job = each.job();
  Report report{
      .attempt = each.entry.attempt, .stage = Stage::Waiting, .engine_id = job == nullptr ? "" : job->id};
  if (const auto submitted = outputs_.find("submit:" + each.name); submitted != outputs_.end()) {
    const auto& [code, text] = submitted->second;
    report.engine_id = code == 0 ? dialect_.read_id(text).value_or("") : "";
    if (!report.engine_id.empty()) return report;
    report.stage = code != 0 && dialect_.is_refusal(text) ? Stage::Refused : Stage::Unsent;
    report.message = trim(text).empty() ? fmt::format("it exited with code {}, and said nothing", code)
                                        : join(split(trim(text), '\n'), "; ");
    return report;
  }
  const auto fence = outputs_.find("fence:" + each.name);
  // A claim that is still empty once its job is over is one whose script was killed before it ran anything.
  const bool is_void = each.traces.has_claim_file && !each.traces.claim && job != nullptr && job->is_over;
  if (each.traces.is_withdrawn() || is_void || (fence != outputs_.end() && fence->second.exit_code == 0)) {
    report.stage = Stage::Withdrawn;
    if (each.entry.wish != Wish::Run || each.traces.is_withdrawn() || job == nullptr) return report;
    if (job->cause == Cause::Interrupted || job->cause == Cause::NodeLost) return report;
    report.stage = job->cause == Cause::Cancelled ? Stage::Ended : Stage::Refused;
    report.cause = Cause::Cancelled;
    if (report.stage == Stage::Refused) {
      report.message =
          fmt::format("job {} ended without running its script; its nodes must see the workDirectory{}{}",
                      job->id, job->reason.empty() ? "" : ": ", job->reason);
    }
    return report;
  }
  if (job == nullptr || job->is_over) return std::nullopt;
  report.message = job->has_started ? "it is starting" : job->reason;
  report.expected_start = job->expected_start;
  return report;
}

}  // namespace weir::engines::login
