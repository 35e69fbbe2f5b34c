#include "cli/commands.hpp"
#include "cli/follow.hpp"
#include "cli/tables.hpp"
#include "cli/terminal.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

Checked<std::vector<std::string>> job_ids(const Arguments& arguments) {
  for (const std::string& text : arguments.texts("ID")) {
    if (const Result<JobId> id = parse<JobId>(text); !id) return wrong_usage("{}", id.error().message);
  }
  return arguments.texts("ID");
}

Exit queue(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  Client client = WEIR_TRY(Client::create());
  // A mistyped name must not pass for an empty queue.
  if (arguments.has("--pool")) WEIR_TRY(client.send({.path = path_of("pools", arguments.text("--pool"))}));
  if (arguments.has("--workspace"))
    WEIR_TRY(client.send({.path = path_of("workspaces", arguments.text("--workspace"))}));
  ApiRequest request{.path = "/queue"};
  for (const std::string filter : {"pool", "workspace", "user"}) {
    if (arguments.has("--" + filter)) request.query.add(filter, arguments.text("--" + filter));
  }
  const manifest::Value list = WEIR_TRY(client.fetch_all(std::move(request)));
  return show(format, list, [&]() -> Result<Table> {
    const auto jobs = WEIR_TRY(Client::decode<ListOf<JobResource>>(list)).items;
    return format == Format::Csv ? job_records(jobs) : tabulate_queue(jobs);
  });
}

Exit logs(const Arguments& arguments) {
  const std::string id = WEIR_TRY(job_ids(arguments)).front();
  const LogOptions options{.attempt = WEIR_TRY(arguments.get("--attempt", parse_count)),
                           .follow = arguments.has("--follow")};
  Client client = WEIR_TRY(Client::create());
  if (options.follow) client.outlast_restarts();
  WEIR_TRY(print_log(client, id, options));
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

Exit cancel(const Arguments& arguments) {
  const std::vector<std::string> ids = WEIR_TRY(job_ids(arguments));
  Client client = WEIR_TRY(Client::create());
  int exit_code = kDone;
  for (const std::string& id : ids) {
    const auto job =
        client.fetch_as<JobResource>({.method = "POST", .path = path_of("jobs", id) + "/cancel"});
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

}  // namespace

Commands job_commands() {
  return {
      {.name = "queue",
       .summary = "Show running jobs, then waiting ones in order, with their reasons and estimated starts",
       .parameters = {{"--pool", "NAME", "Only this pool's."},
                      {"--workspace", "NAME", "Only this workspace's."},
                      {"--user", "NAME", "Only this user's."},
                      kOutputFlag},
       .examples = {"weir queue", "weir queue --pool training -o json"},
       .run = queue},
      {.name = "logs",
       .summary = "Print a job's output",
       .details = "It prints each attempt in turn. Logs are kept by the server, so they outlive the node.",
       .parameters = {{"ID", "", "A job, or an element of an array such as 42.7.", Count::Required},
                      {"-f,--follow", "", "Keep printing until the job has finished."},
                      {"--attempt", "N", "Only this attempt, from 1."}},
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
       .run = cancel}};
}

}  // namespace weir::cli
