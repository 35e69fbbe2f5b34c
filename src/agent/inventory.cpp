#include "agent/inventory.hpp"

#include <algorithm>

#include "agent/amd.hpp"
#include "agent/state_directory.hpp"
#include "model/gpu_models.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"
#include "os/process_table.hpp"
#include "os/spawn.hpp"

namespace weir::agent {
namespace {

std::optional<std::string> find_tool(std::string_view name) {
  const std::string path =
      os::environment_variable("PATH").value_or(std::string(os::kDefaultPath)) + ":/opt/rocm/bin";
  for (const std::string_view directory : split(path, ':')) {
    std::string program = fmt::format("{}/{}", directory, name);
    if (directory.starts_with('/') && os::exists(program)) return program;
  }
  return std::nullopt;
}

/// Whether it is in one of this agent's cgroups, or it or an ancestor carries one of its marks.
bool is_ours(int pid, const std::string& key) {
  if (os::read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("").contains(fmt::format("/weir-{}/", key)))
    return true;
  const std::string mark = fmt::format("{}={}/", kMarkVariable, key);
  for (auto process = os::find_process(pid); process; process = os::find_process(process->parent)) {
    if (os::read_file(fmt::format("/proc/{}/environ", process->pid), mebibytes(8))
            .value_or("")
            .contains(mark))
      return true;
  }
  return false;
}

bool is_picked(const Device& gpu, std::string_view choices) {
  return choices.empty() || std::ranges::any_of(split(choices, ','), [&](std::string_view choice) {
           choice = trim(choice);
           // A model, too, can be a number.
           if (const auto index = parse_integer(choice); index && *index < kMostGpusPerNode)
             return *index == gpu.index;
           return !choice.empty() &&
                  (choice == gpu.uuid || choice == gpu.parent || gpu_model_matches(choice, gpu.model));
         });
}

/// So that it is the node's model.
void put_commonest_model_first(std::vector<Device>& gpus) {
  if (gpus.empty()) return;
  const auto peers = [&](const Device& gpu) { return std::ranges::count(gpus, gpu.model, &Device::model); };
  const std::string model = std::ranges::max_element(gpus, {}, peers)->model;
  std::ranges::stable_sort(gpus, {}, [&](const Device& gpu) { return gpu.model != model; });
}

}  // namespace

Inventory plain_inventory(const Options& options) {
  return {.cpus = options.cpus.value_or(os::machine_cpus()),
          .memory = options.memory.value_or(os::machine_memory()),
          .gpus = simulated_devices(options.name, options.simulate_gpus.value_or(Gpus{})),
          .architecture = os::machine_architecture(),
          .addresses = os::network_addresses()};
}

Look Surveyor::look() {
  Look look{.inventory = plain_inventory(options_)};
  if (options_.simulate_gpus) return look;
  Result<GpuReport> report = read_checked_gpus();
  if (!report) {
    look.inventory.gpu_fault = report.error().message;
    return look;
  }
  for (SeenGpu& gpu : *report) {
    if (is_picked(gpu.device, options_.devices)) {
      look.inventory.gpus.push_back(std::move(gpu.device));
      look.samples.push_back(std::move(gpu.sample));
    } else {
      std::ranges::move(gpu.device.files, std::back_inserter(look.other_files));
    }
  }
  put_commonest_model_first(look.inventory.gpus);
  return look;
}

Result<GpuReport> Surveyor::read_gpus() {
  Result<GpuReport> report;
  for (const std::string_view name : {"nvidia-smi", "rocm-smi"}) {
    if (!tool_.empty() && tool_ != name) continue;
    const std::optional<std::string> program = find_tool(name);
    if (!program && tool_ == name) return fail(ErrorCode::NotFound, "`{}` is no longer in the PATH", name);
    if (!program) continue;
    const Tool tool = [&](std::vector<std::string> arguments) -> Result<os::Captured> {
      arguments.insert(arguments.begin(), *program);
      Result<os::Captured> said = os::run_command(arguments, options_.gpu_tool_timeout);
      if (said || said.error().code != ErrorCode::Unavailable) return said;
      return fail(ErrorCode::Unavailable, "`{}` does not answer within {}", name, options_.gpu_tool_timeout);
    };
    Result<GpuReport> read = name == "nvidia-smi" ? nvidia_.read(tool) : read_amd_gpus(tool);
    if (read) {
      tool_ = name;
      return read;
    }
    if (report) report = std::move(read);
  }
  return report;
}

Result<GpuReport> Surveyor::read_checked_gpus() {
  GpuReport report = WEIR_TRY(read_gpus());
  std::set<int> strangers = strangers_in(report);
  // A job's process that has ended since it was listed looks like a stranger, but is not listed twice.
  if (!std::ranges::includes(strangers_, strangers)) report = WEIR_TRY(read_gpus());
  for (SeenGpu& gpu : report) {
    const auto held =
        std::ranges::find_if(gpu.users, [&](const GpuUser& user) { return strangers.contains(user.pid); });
    if (held == gpu.users.end() || !gpu.device.fault.empty()) continue;
    const std::string_view program = split(held->name, ' ').front();
    gpu.device.fault = fmt::format("it is held by process {} ({}), which is not a job's", held->pid,
                                   printable(split(program, '/').back()));
  }
  strangers_ = std::move(strangers);
  return report;
}

std::set<int> Surveyor::strangers_in(const GpuReport& report) const {
  std::set<int> strangers;
  for (const SeenGpu& gpu : report) {
    if (!is_picked(gpu.device, options_.devices)) continue;
    for (const GpuUser& user : gpu.users) {
      if (!is_ours(user.pid, key_)) strangers.insert(user.pid);
    }
  }
  return strangers;
}

}  // namespace weir::agent
