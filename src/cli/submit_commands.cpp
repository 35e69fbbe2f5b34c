#include <csignal>
#include <thread>

#include "cli/commands.hpp"
#include "cli/follow.hpp"
#include "cli/submission.hpp"
#include "cli/terminal.hpp"
#include "cli/upload.hpp"

namespace weir::cli {
namespace {

Exit submit(const Arguments& arguments) {
  if (!arguments.has("SCRIPT") && arguments.command().empty())
    return wrong_usage("give the command to run after --, or name a batch script; see `weir submit --help`");
  JobOrder order = WEIR_TRY(arguments.has("SCRIPT") ? job_from_script(arguments) : job_from(arguments));
  Client client = WEIR_TRY(Client::create());
  const JobResource job = WEIR_TRY(submit_job(client, std::move(order)));
  WEIR_TRY(print_line(job.metadata.name));
  for (const WaitReason reason : {WaitReason::Budget, WaitReason::MaxCost, WaitReason::Files}) {
    if (job.status.reason == to_text(reason))
      notify(fmt::format("job {} cannot rent: {}", job.metadata.name, job.status.message));
  }
  return kDone;
}

/// Turns SIGINT and SIGTERM into the cancellation of a job, and a second one into leaving at once. It starts
/// listening before the job exists, so that no signal can fall between the submission and its reply.
class Interrupts {
 public:
  Interrupts() {
    ::sigemptyset(&signals_);
    ::sigaddset(&signals_, SIGINT);
    ::sigaddset(&signals_, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void cancel_on_signal(std::string job) const {
    std::thread([signals = signals_, job = std::move(job)] {
      int signal = 0;
      ::sigwait(&signals, &signal);
      notify(fmt::format("cancelling job {}; interrupt again to stop waiting for it", job));
      if (const Checked<> cancelled = cancel(job); !cancelled) {
        notify(fmt::format("job {0} may still run; use `weir cancel {0}`", job));
        std::_Exit(report(cancelled.error()));
      }
      ::sigwait(&signals, &signal);
      std::_Exit(128 + signal);
    }).detach();
  }

 private:
  static Checked<> cancel(const std::string& job) {
    WEIR_TRY(WEIR_TRY(Client::create()).send({.method = "POST", .path = path_of("jobs", job) + "/cancel"}));
    return {};
  }

  sigset_t signals_{};
};

Exit run(const Arguments& arguments) {
  JobOrder order = WEIR_TRY(job_from(arguments));
  if (order.spec.array)
    return wrong_usage("run follows one job; for an array use `weir submit --array`, then `weir wait`");
  Client client = WEIR_TRY(Client::create());
  // Until there can be a job, an interrupt just ends this.
  if (std::exchange(order.wants_upload, false)) WEIR_TRY(upload_directory(client, order.spec));
  const Interrupts interrupts;
  const JobResource submitted = WEIR_TRY(submit_job(client, std::move(order)));
  const std::string& id = submitted.metadata.name;
  interrupts.cancel_on_signal(id);

  client.outlast_restarts();
  // Whoever closes the pipe must still learn that there is a job.
  std::signal(SIGPIPE, SIG_IGN);
  if (Checked<> printed = print_log(client, submitted, {.follow = true}); !printed) {
    notify(fmt::format("job {0} may still run; see `weir logs -f {0}`, or use `weir cancel {0}`", id));
    return std::unexpected(std::move(printed).error());
  }
  const JobResource job = WEIR_TRY(await_job(client, id));
  if (job.status.state == JobState::Succeeded) return kDone;
  notify(describe_state(job));
  const int code = job.status.exit_code.value_or(0);
  return code != 0 ? code : kFailed;
}

}  // namespace

Commands submit_commands() {
  std::vector<Parameter> submit_flags = job_flags();
  submit_flags.insert(
      submit_flags.begin(),
      {"SCRIPT", "",
       "Instead of a command: a script with #SBATCH lines, and its arguments. Flags override those lines.",
       Count::Any});
  return {{.name = "run",
           .summary = "Run a command as a job, stream its output, and exit with its code",
           .details = "The job runs in this directory, with this environment. Its standard output and error "
                      "both come to standard "
                      "output, on several nodes with the rank before each line. It is followed through "
                      "preemptions. Ctrl-C cancels it. If the terminal or the server goes away, it runs on.",
           .parameters = job_flags(),
           .examples = {"weir run --gpus 2 -- python train.py",
                        "weir run --gpus h100:8 --time 4h -- sh -c 'echo $CUDA_VISIBLE_DEVICES'"},
           .takes_command = true,
           .run = run},
          {.name = "submit",
           .summary = "Queue a command or a batch script as a job, and print its id",
           .details = "The job runs in this directory, with this environment. It sees CUDA_VISIBLE_DEVICES, "
                      "WEIR_JOB_ID, WEIR_ATTEMPT, "
                      "WEIR_NODE, in an array WEIR_ARRAY_INDEX, and on several nodes NODE_RANK, NNODES, "
                      "MASTER_ADDR and MASTER_PORT.",
           .parameters = std::move(submit_flags),
           .examples = {"weir submit --gpus 1 --time 12h --retries 2 -- python train.py",
                        "weir submit train.sbatch",
                        "weir submit --nodes 4 --gpus h100:8 --after-ok 41 -- ./pretrain.sh",
                        "weir submit --gpus share --gpu-memory 20Gi -- python evaluate.py",
                        "weir submit --gpus 1 --array 0-199%16 -- sh -c 'python sweep.py $WEIR_ARRAY_INDEX'"},
           .allows_command = true,
           .run = submit}};
}

}  // namespace weir::cli
