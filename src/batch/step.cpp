#include "batch/step.hpp"

#include "batch/options.hpp"
#include "batch/quantities.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

/// Tasks share all that their job has on a node, and their output is never buffered.
constexpr auto kAlways = words("unbuffered", "overlap", "quiet", "jobid", "job-name", "oversubscribe");

std::optional<int> count_in(const Environment& variables, const std::string& name) {
  const std::optional<std::int64_t> count = parse_integer(value_of(variables, name));
  return count >= 1 && count <= std::numeric_limits<int>::max() ? std::optional(static_cast<int>(*count))
                                                                : std::nullopt;
}

class Planner {
 public:
  Planner(const std::vector<Peer>& nodes, Environment variables)
      : all_(nodes), nodes_(nodes), variables_(std::move(variables)) {}

  Result<Step> plan(std::span<const std::string> arguments) && {
    const std::vector<Option> options = WEIR_TRY(take_options(arguments));
    if (arguments.empty()) return fail(ErrorCode::Invalid, "name a command to run");
    step_.command.assign(arguments.begin(), arguments.end());
    for (const Option& option : options) {
      if (!WEIR_TRY(read_placement(option)) && !WEIR_TRY(read_rest(option)))
        step_.ignored.push_back(option.print());
    }
    if (node_count_ > std::ssize(nodes_) || nodes_.empty())
      return fail(ErrorCode::Invalid, "this asks for {}, and there are {}",
                  counted(node_count_.value_or(1), "node"), nodes_.size());
    nodes_.resize(node_count_.value_or(nodes_.size()));
    place(count_tasks());
    return std::move(step_);
  }

 private:
  /// A node goes by its name, or by the address that `scontrol` gave for it.
  Result<std::vector<Peer>> named(std::string_view list) const {
    std::vector<Peer> found;
    for (const std::string& name : WEIR_TRY(expand_hosts(list))) {
      const auto node = std::ranges::find_if(
          all_, [&](const Peer& each) { return each.name == name || each.host == name; });
      if (node == all_.end()) return fail(ErrorCode::Invalid, "the job has no node {}", in_quotes(name));
      found.push_back(*node);
    }
    return found;
  }

  Result<bool> read_placement(const Option& option) {
    if (option.name == "nodes") {
      node_count_ = WEIR_TRY(Option{option.name, option.value.substr(0, option.value.find('-'))}.count());
    } else if (option.name == "ntasks") {
      tasks_ = WEIR_TRY(option.count());
    } else if (option.name == "ntasks-per-node") {
      tasks_per_node_ = WEIR_TRY(option.count());
    } else if (option.name == "nodelist") {
      nodes_ = WEIR_TRY(named(option.value));
    } else if (option.name == "exclude") {
      for (const Peer& node : WEIR_TRY(named(option.value)))
        std::erase_if(nodes_, [&](const Peer& each) { return each.name == node.name; });
    } else if (option.name == "relative") {
      nodes_.erase(nodes_.begin(),
                   nodes_.begin() + std::clamp<std::int64_t>(parse_integer(option.value).value_or(0), 0,
                                                             std::ssize(nodes_)));
    } else {
      return false;
    }
    return true;
  }

  Result<bool> read_rest(const Option& option) {
    if (option.name == "label") {
      step_.labels_lines = true;
    } else if (option.name == "kill-on-bad-exit") {
      step_.ends_with_first_failure = option.value != "0";
    } else if (option.name == "chdir") {
      step_.directory = option.value;
    } else if (option.name == "output") {
      step_.output = option.value;
    } else if (option.name == "error") {
      step_.error = option.value;
    } else if (option.name == "cpus-per-task") {
      variables_["SLURM_CPUS_PER_TASK"] = std::to_string(WEIR_TRY(option.count()));
    } else if (option.name == "gpus-per-task") {
      variables_["SLURM_GPUS_PER_TASK"] = std::to_string(WEIR_TRY(parse_gpus(option.value)).count);
    } else if (option.name == "export") {
      for (const std::string_view item : split(option.value, ',')) {
        const std::size_t equals = item.find('=');
        if (equals != std::string_view::npos)
          variables_[std::string(item.substr(0, equals))] = item.substr(equals + 1);
      }
      return option.value.starts_with("ALL");
    } else if (option.name.starts_with("container-")) {
      return fail(ErrorCode::Invalid, "{}: a job has one container on each node; give it in an #SBATCH line",
                  option.print());
    } else {
      return std::ranges::count(kAlways, option.name) > 0;
    }
    return true;
  }

  int count_tasks() const {
    const int nodes = static_cast<int>(nodes_.size());
    if (tasks_) return *tasks_;
    if (tasks_per_node_) return *tasks_per_node_ * nodes;
    const std::optional<int> of_job = count_in(variables_, "SLURM_NTASKS");
    if (of_job && nodes_.size() == all_.size()) return *of_job;
    return count_in(variables_, "SLURM_NTASKS_PER_NODE").value_or(1) * nodes;
  }

  /// In blocks, as evenly as they go.
  void place(int tasks) {
    const int nodes = std::min(tasks, static_cast<int>(nodes_.size()));
    std::vector<std::string> names;
    for (const Peer& node : std::span(nodes_).first(nodes)) names.push_back(node.name);
    variables_["SLURM_STEP_NODELIST"] = join(names, ",");
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"})
      variables_[name] = std::to_string(tasks);
    for (const char* name : {"SLURM_NNODES", "SLURM_STEP_NUM_NODES"})
      variables_[name] = std::to_string(nodes);
    variables_["SLURM_LAUNCH_NODE_IPADDR"] = all_.front().host;
    for (int node = 0; node < nodes; ++node) {
      for (int place = 0; place < (tasks / nodes) + (node < tasks % nodes ? 1 : 0); ++place) {
        variables_["SLURM_PROCID"] = std::to_string(step_.tasks.size());
        variables_["SLURM_LOCALID"] = std::to_string(place);
        variables_["SLURM_NODEID"] = std::to_string(node);
        variables_["SLURMD_NODENAME"] = nodes_[node].name;
        step_.tasks.push_back({.node = nodes_[node], .environment = variables_});
      }
    }
  }

  const std::vector<Peer>& all_;
  std::vector<Peer> nodes_;
  Environment variables_;
  std::optional<int> node_count_;
  std::optional<int> tasks_;
  std::optional<int> tasks_per_node_;
  Step step_;
};

}  // namespace

Result<Step> plan_step(std::span<const std::string> arguments, const std::vector<Peer>& nodes,
                       Environment variables) {
  return Planner(nodes, std::move(variables)).plan(arguments);
}

}  // namespace weir::batch
