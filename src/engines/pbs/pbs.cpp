#include "engines/pbs/pbs.hpp"

#include "engines/pbs/listings.hpp"
#include "model/text.hpp"

namespace weir::engines::pbs {
namespace {

/// PBS's words for a request that is wrong in itself. Any other failure may pass, as a limit on queued jobs
/// does.
constexpr auto kRefusals =
    words("Unknown queue", "Unknown resource", "violates queue and/or server resource limits",
          "Illegal attribute or resource value", "Bad UID", "Unauthorized Request",
          "Access to queue is denied", "Job rejected by all possible destinations", "usage: qsub");

/// Without a host, PBS would try for minutes to copy the job's empty output to the login node.
constexpr const char* kNowhere = "localhost:/dev/null";

/// pbsdsh gives no exit codes, and stops no rank for another's failure. Ending the job does. In a session of
/// its own it does not get the job's warning, which it would pass on to ranks that have had it.
constexpr std::string_view kRunRanks = R"(weir_each=0 weir_tasks= PATH=$PATH:$PBS_O_PATH
while [ $weir_each -lt $weir_ranks ]; do
  setsid -w pbsdsh -n $weir_each -- /bin/sh "$weir_files.job" $weir_each &
  weir_tasks="$weir_tasks $!" weir_each=$((weir_each + 1))
done
while :; do
  weir_left=
  for weir_task in $weir_tasks; do kill -0 "$weir_task" 2>/dev/null && weir_left=yes; done
  for weir_exit in "$weir_files".*.exit; do
    if [ -f "$weir_exit" ] && read -r weir_code _ <"$weir_exit" && [ "$weir_code" != 0 ]; then exit "$weir_code"; fi
  done
  [ -n "$weir_left" ] || break
  sleep 1
done
set -- "$weir_files".*.exit
[ $# = $weir_ranks ])";

class Pbs final : public login::Dialect {
 public:
  explicit Pbs(PbsSettings settings) : settings_(std::move(settings)) {}

  login::Surroundings surroundings() const override {
    return {.job_id = "$PBS_JOBID",
            .node = "$(uname -n | cut -d. -f1)",
            .list_nodes = R"(cut -d. -f1 "$PBS_NODEFILE")",
            .print_address = R"(echo "$1")",
            .run_ranks = kRunRanks,
            .variable_prefix = "PBS_"};
  }

  std::string survey_command() const override {
    // Not every site lets its users see the nodes.
    return "qstat -B -f -F json && qstat -Q -f -F json && { pbsnodes -a -F json 2>/dev/null || true; }";
  }

  Result<engine::Survey> read_survey(std::string_view output) const override {
    return pbs::read_survey(output, settings_);
  }

  std::string list_command() const override {
    // A job that ends between the two commands is unknown or finished to the second, which is no failure.
    return R"sh(weir_ids=$(qselect -u "$(id -un)") && if [ -n "$weir_ids" ]; then
  qstat -f -F json $weir_ids
  case $? in 0 | 35 | 153) ;; *) false ;; esac
fi)sh";
  }

  Result<std::vector<login::Listed>> read_list(std::string_view output) const override {
    return read_jobs(output);
  }

  std::string history_command(std::span<const std::string> ids) const override {
    return "qstat -x -f -F json -- " + login::command_line(ids);
  }

  std::vector<login::Listed> read_history(std::string_view output) const override {
    return read_jobs(output).value_or(std::vector<login::Listed>());
  }

  std::string submit_command(const std::string& name, const engine::Entry& entry) const override {
    const engine::Order& order = entry.order.value();
    std::vector<std::string> words = settings_.arguments;
    words.insert(words.end(), {"-N", name, "-r", "n", "-m", "n", "-k", "oed", "-o", kNowhere, "-e", kNowhere,
                               "-l", select_for(entry)});
    if (entry.ranks > 1) words.insert(words.end(), {"-l", "place=scatter"});
    if (!settings_.queue.empty()) words.insert(words.end(), {"-q", settings_.queue});
    if (!settings_.account.empty()) words.insert(words.end(), {"-A", settings_.account});
    if (order.time_limit) {
      // In whole minutes, so that Weir's own warning comes first.
      const auto minutes = std::chrono::ceil<std::chrono::minutes>(*order.time_limit).count();
      words.insert(words.end(), {"-l", fmt::format("walltime={}:{:02}:00", minutes / 60, minutes % 60)});
    }
    // Without -f, qsub leaves a daemon behind.
    return fmt::format(R"(qsub -f {} -- /bin/sh "$WEIR_SPOOL/{}.job")", login::command_line(words), name);
  }

  std::optional<std::string> read_id(std::string_view output) const override {
    std::optional<std::string> id;
    for (const std::string_view whole : split(output, '\n')) {
      const std::string_view line = trim(whole);
      if (!line.contains(' ') && parse_integer(split(line, '.').front())) id = line;
    }
    return id;
  }

  bool is_refusal(std::string_view output) const override {
    return std::ranges::any_of(kRefusals, [&](std::string_view each) { return output.contains(each); });
  }

  std::string warn_command(const std::string& id, const engine::Entry& entry) const override {
    return fmt::format("qsig -s SIG{} {}", entry.signal, shell_quoted(id));
  }

  std::string kill_command(const std::string& id) const override { return "qdel " + shell_quoted(id); }

 private:
  std::string select_for(const engine::Entry& entry) const {
    const engine::Order& order = entry.order.value();
    const Claim& claim = order.claim;
    const auto rounded_up = [](auto amount, auto unit) {
      return (amount.units() + unit.units() - 1) / unit.units();
    };
    std::string select = fmt::format("select={}", entry.ranks);
    if (claim.cpus > Cpus()) select += fmt::format(":ncpus={}", rounded_up(claim.cpus, whole_cpus(1)));
    if (claim.gpus > GpuAmount()) select += fmt::format(":ngpus={}", devices_of(claim.gpus));
    if (claim.memory > Bytes()) select += fmt::format(":mem={}mb", rounded_up(claim.memory, mebibytes(1)));
    if (!order.gpu_models.empty())
      select += fmt::format(":{}={}", settings_.gpu_model_resource, order.gpu_models.front());
    return select;
  }

  PbsSettings settings_;
};

}  // namespace

std::unique_ptr<login::Dialect> dialect(PbsSettings settings) {
  return std::make_unique<Pbs>(std::move(settings));
}

}  // namespace weir::engines::pbs
