#include "cli/commands.hpp"
#include "cli/follow.hpp"
#include "cli/job_flags.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

Checked<std::vector<std::string>> job_ids(const Arguments& arguments) {
  for (const std::string& text : arguments.texts("ID")) {
    if (const Result<JobId> id = parse<JobId>(text); !id) return wrong_usage("{}", id.error().message);
  }
  return arguments.texts("ID");
}

Exit logs(const Arguments& arguments) {
  const std::string id = WEIR_TRY(job_ids(arguments)).front();
  const LogOptions options{.attempt = WEIR_TRY(arguments.get("--attempt", parse_count)),
                           .rank = WEIR_TRY(arguments.get("--rank", parse_count)),
                           .follow = arguments.has("--follow")};
  Client client = WEIR_TRY(Client::create());
  if (options.follow) client.outlast_restarts();
  WEIR_TRY(print_log(client, WEIR_TRY(client.fetch_as<JobResource>({.path = path_of("jobs", id)})), options));
  return kDone;
}

Exit wait(const Arguments& arguments) {
  const std::vector<std::string> ids = WEIR_TRY(job_ids(arguments));
  const auto timeout = WEIR_TRY(arguments.get<Timeout>("--timeout")).value_or(Timeout{}).length;
  const Duration deadline = timeout ? os::uptime() + *timeout : Duration::max();
  Client client = WEIR_TRY(Client::create());
  client.outlast_restarts(deadline);

  // A mistyped id is reported now, and not after days of waiting for the others.
  for (const std::string& id : ids) WEIR_TRY(client.send({.path = path_of("jobs", id)}));
  int exit_code = kDone;
  for (const std::string& id : ids) {
    const JobResource job = WEIR_TRY(await_job(client, id, deadline));
    if (job.status.state == JobState::Succeeded) continue;
    notify(is_finished(job.status.state) ? describe_state(job) : "timed out: " + describe_state(job));
    exit_code = kFailed;
  }
  return exit_code;
}

/// Posts to each job, going on past those that refuse.
Exit post_to_jobs(const Arguments& arguments, std::string_view action, const std::string& body = {}) {
  const std::vector<std::string> ids = WEIR_TRY(job_ids(arguments));
  Client client = WEIR_TRY(Client::create());
  int exit_code = kDone;
  for (const std::string& id : ids) {
    const auto job = client.fetch_as<JobResource>(
        {.method = "POST", .path = fmt::format("{}/{}", path_of("jobs", id), action), .body = body});
    if (job) {
      WEIR_TRY(print_line(describe_state(*job)));
    } else if (job.error().exit_code == kServerNotReached) {
      return std::unexpected(job.error());
    } else {
      exit_code = report(job.error());
    }
  }
  return exit_code;
}

Exit cancel(const Arguments& arguments) {
  return post_to_jobs(arguments, "cancel");
}

Exit hold(const Arguments& arguments) {
  return post_to_jobs(arguments, "hold",
                      manifest::to_json(HoldRequest{.reason = arguments.text("--reason")}));
}

Exit unhold(const Arguments& arguments) {
  return post_to_jobs(arguments, "unhold");
}

Exit update(const Arguments& arguments) {
  const std::string id = WEIR_TRY(job_ids(arguments)).front();
  JobUpdate change{.priority = WEIR_TRY(arguments.get("--priority", parse_count))};
  if (arguments.has("--name")) change.display_name = arguments.text("--name");
  if (arguments.has("--pool")) change.pool = arguments.text("--pool");
  change.burst_after = WEIR_TRY(arguments.get<Timeout>("--burst-after"));
  change.max_cost = WEIR_TRY(arguments.get<Money>("--max-cost"));
  if (!change.priority && !change.display_name && !change.pool && !change.burst_after && !change.max_cost)
    return wrong_usage("say what to change, with --priority, --name, --pool, --burst-after or --max-cost");
  if (!is_utf8(arguments.text("--name"))) return wrong_usage("--name: this is not UTF-8");

  Checked<JobResource> job =
      WEIR_TRY(Client::create())
          .fetch_as<JobResource>(
              {.method = "PATCH", .path = path_of("jobs", id), .body = manifest::to_json(change)});
  if (!job) {
    job.error().error = in_terms_of_flags(std::move(job.error().error));
    return std::unexpected(std::move(job).error());
  }
  const JobSpec& spec = job->spec;
  std::string renting;
  if (spec.burst_after) renting += fmt::format(", burstAfter {}", *spec.burst_after);
  if (spec.max_cost) renting += fmt::format(", maxCost {}", *spec.max_cost);
  WEIR_TRY(print_line(fmt::format("job {}{} has priority {} in the pool {}{}", job->metadata.name,
                                  spec.display_name.empty() ? "" : fmt::format(" ({})", spec.display_name),
                                  spec.priority.value_or(kDefaultPriority), spec.pool, renting)));
  return kDone;
}

}  // namespace

Commands job_commands() {
  return {
      {.name = "logs",
       .summary = "Print a job's output",
       .details = "It prints each attempt in turn. If an attempt has several nodes, each line starts with "
                  "its rank. Logs are kept by the server, so they outlive the node.",
       .parameters = {{"ID", "", "A job, or an element of an array such as 42.7.", Count::Required},
                      {"-f,--follow", "", "Keep printing until the job has finished."},
                      {"--attempt", "N", "Only this attempt, from 1."},
                      {"--rank", "N", "Only this node of a gang, from 0, and with no prefix."}},
       .examples = {"weir logs 42", "weir logs -f 42.7"},
       .run = logs},
      {.name = "wait",
       .summary = "Wait for jobs to finish; exit with 1 unless all succeed",
       .parameters = {{"ID", "", "Jobs, arrays or elements.", Count::AtLeastOne},
                      {"--timeout", "DURATION", "Give up after this long. The jobs run on."}},
       .examples = {"weir wait 42 43", "weir wait \"$(weir submit -- make)\" --timeout 1h"},
       .run = wait},
      {.name = "cancel",
       .summary = "Cancel jobs",
       .details = "A running job gets its signal, and is killed after its grace. It shows as cancelled once "
                  "all its processes are gone.",
       .parameters = {{"ID", "", "Jobs, arrays or elements.", Count::AtLeastOne}},
       .examples = {"weir cancel 42", "weir cancel 43.7 43.8"},
       .run = cancel},
      {.name = "hold",
       .summary = "Keep waiting jobs from starting",
       .parameters = {{"ID", "", "Jobs, arrays or elements.", Count::AtLeastOne},
                      {"--reason", "TEXT", "Why, for others."}},
       .examples = {"weir hold 42 --reason 'the data is not ready'"},
       .run = hold},
      {.name = "unhold",
       .summary = "Let held jobs start",
       .parameters = {{"ID", "", "Jobs, arrays or elements.", Count::AtLeastOne}},
       .examples = {"weir unhold 42"},
       .run = unhold},
      {.name = "update",
       .summary = "Change a job's priority, name or pool, or when and for how much it rents",
       .parameters = {{"ID", "", "A job or an array.", Count::Required},
                      {"--priority", "N", "From 1 to 300; larger goes first."},
                      {"--name", "TEXT", "A name for people."},
                      {"--pool", "NAME", "Only while the job waits."},
                      {"--burst-after", "DURATION",
                       "How long it waits before it may use rented nodes, or never."},
                      {"--max-cost", "AMOUNT", "Only while the job waits."}},
       .examples = {"weir update 42 --priority 200", "weir update 42 --pool burst"},
       .run = update}};
}

}  // namespace weir::cli
