#include "cli/commands.hpp"
#include "cli/follow.hpp"
#include "cli/submission.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"

namespace weir::cli {
namespace {

Exit lease(const Arguments& arguments) {
  JobOrder order = WEIR_TRY(job_from(arguments));
  order.spec.type = JobType::Lease;
  Client client = WEIR_TRY(Client::create());
  const JobResource job = WEIR_TRY(submit_job(client, std::move(order)));
  const std::string& id = job.metadata.name;
  WEIR_TRY(print_line(id));
  const auto origin = job.status.origins.find("timeLimit");
  notify(fmt::format("lease {} lasts {} from when it gets its GPUs{}; `weir shell {}` enters it", id,
                     job.spec.limit().value_or(0ms),
                     origin == job.status.origins.end() ? "" : ", by " + origin->second, id));
  if (job.status.state == JobState::Queued) notify(describe_state(job));
  return kDone;
}

Exit extend(const Arguments& arguments) {
  const std::string id = to_text(WEIR_TRY(arguments.get<JobId>("ID")).value());
  const ExtendRequest request{.by = WEIR_TRY(arguments.get<Duration>("DURATION")).value()};
  const auto job = WEIR_TRY(WEIR_TRY(Client::create())
                                .fetch_as<JobResource>({.method = "POST",
                                                        .path = path_of("jobs", id) + "/extend",
                                                        .body = manifest::to_json(request)}));
  const std::optional<Time>& end = job.status.expires_at;
  WEIR_TRY(
      print_line(fmt::format("{} {} now lasts {}{}", job.spec.type == JobType::Lease ? "lease" : "job", id,
                             job.spec.limit().value_or(0ms), end ? fmt::format(", until {}", *end) : "")));
  return kDone;
}

Exit release(const Arguments& arguments) {
  const std::string id = to_text(WEIR_TRY(arguments.get<JobId>("ID")).value());
  const auto job =
      WEIR_TRY(WEIR_TRY(Client::create())
                   .fetch_as<JobResource>({.method = "POST", .path = path_of("jobs", id) + "/release"}));
  WEIR_TRY(print_line(describe_state(job)));
  return kDone;
}

}  // namespace

Commands lease_commands() {
  return {
      {.name = "lease",
       .summary = "Hold GPUs for a time, and print the lease's id",
       .details =
           "A lease waits in the queue as any job does, and then runs nothing until you enter it. It is "
           "not preemptible unless you say so. It is warned before it ends, and then all that runs in it "
           "is stopped.",
       .parameters = job_flags(),
       .examples = {"weir lease --gpus h100:1 --time 4h --idle-timeout 30m", "weir lease --template debug"},
       .run = lease},
      {.name = "extend",
       .summary = "Add to the length of a lease, or to a job's time limit",
       .details = "It is refused past a maxTimeLimit, a budget or a maxCost, and if another job had reserved "
                  "the GPUs.",
       .parameters = {{"ID", "", "A lease or a job.", Count::Required},
                      {"DURATION", "", "How much longer, such as 2h.", Count::Required}},
       .examples = {"weir extend 42 2h"},
       .run = extend},
      {.name = "release",
       .summary = "Give a lease's GPUs back early",
       .details = "What runs in it gets its signal and its grace. A lease that still waits is cancelled.",
       .parameters = {{"ID", "", "A lease.", Count::Required}},
       .examples = {"weir release 42"},
       .run = release}};
}

}  // namespace weir::cli
