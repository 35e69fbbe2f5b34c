#include "agent/nvidia.hpp"

#include <algorithm>

#include "agent/smi_log.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::agent {
namespace {

/// A MIG device, as `nvidia-smi -L` has it.
struct Listed {
  std::string uuid;
  std::string profile;
};

struct ListedGpu {
  int index = 0;
  /// By their index within it.
  std::map<std::int64_t, Listed> slices;
};

/// By UUID.
using Listing = std::map<std::string, ListedGpu>;

Listing read_listing(std::string_view text) {
  Listing listing;
  ListedGpu* gpu = nullptr;
  const auto number = [](std::string_view word) { return parse_integer(word.substr(0, word.find(':'))); };
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.size() < 5 || !words.back().ends_with(')')) continue;
    std::string uuid(words.back().substr(0, words.back().size() - 1));
    if (words[0] == "GPU" && number(words[1])) {
      gpu = &(listing[uuid] = {.index = static_cast<int>(*number(words[1]))});
    } else if (words[0] == "MIG" && gpu != nullptr && number(words[3])) {
      gpu->slices[*number(words[3])] = {.uuid = std::move(uuid), .profile = std::string(words[1])};
    }
  }
  return listing;
}

const std::string& uuid_of(const SmiLog& gpu) {
  return gpu["uuid|gpu_uuid"].text;
}

bool is_in_mig_mode(const SmiLog* gpu) {
  return (*gpu)["mig_mode"]["current_mig|current"].text == "Enabled";
}

std::optional<Bytes> memory_of(const SmiLog& device, std::string_view part) {
  return device["fb_memory_usage|shared_fb_memory_usage"][part].number().transform(mebibytes);
}

/// Since the driver was loaded. The count over a GPU's life would condemn one that has long been mended.
std::int64_t uncorrectable_errors(const SmiLog& device) {
  const SmiLog& counts = device["ecc_errors|ecc_error_count"]["volatile|volatile_count"];
  std::int64_t errors = counts["double_bit"]["total"].number().value_or(0);
  for (const SmiLog& count : counts.children)
    errors += count.name.contains("uncorrectable") ? count.number().value_or(0) : 0;
  return errors;
}

std::string fault_of(const SmiLog& gpu) {
  if (uncorrectable_errors(gpu) > 0) return "it has uncorrectable ECC errors; reset it";
  if (gpu["remapped_rows"]["remapped_row_failure|remapping_failure_occurred"].text == "Yes" ||
      gpu["ecc_errors"]["unrepairable_memory"].text == "Yes")
    return "its memory cannot be repaired; replace it";
  if (gpu["remapped_rows"]["remapped_row_pending|pending"].text == "Yes" ||
      gpu["retired_pages"]["pending_retirement|pending_blacklist|pending_page_blacklist"].text == "Yes")
    return "its memory has a repair pending; reset it";
  const std::string& action = gpu["gpu_recovery_action"].text;
  if (gpu["gpu_reset_status"]["reset_required"].text == "Yes" || action.contains("Reset") ||
      action.contains("Reboot"))
    return "its driver asks for a reset";
  for (const std::string& reading : {gpu["product_name"].text, gpu["utilization"]["gpu_util|gpu"].text}) {
    const std::string said = lower(reading);
    if (said.contains("err") || said.contains("lost") || said.contains("reset"))
      return fmt::format("it fails, and `nvidia-smi` says {}", in_quotes(reading));
  }
  return gpu["compute_mode"].text == "Prohibited" ? "its compute mode is prohibited" : "";
}

/// A desktop draws on a GPU without holding it, and MPS's server only works for other processes.
bool holds_its_device(const SmiLog& process, std::string_view name) {
  constexpr std::int64_t kMostMebibytesToDraw = 1024;
  const std::string& type = process["type"].text;
  if (type == "G" || name.ends_with("nvidia-cuda-mps-server")) return false;
  return type != "C+G" || process["used_memory|used_gpu_memory"].number() > kMostMebibytesToDraw;
}

/// Of one of its MIG devices or, if `slice` is empty, of all of it.
std::vector<GpuUser> users_of(const SmiLog& gpu, const SmiLog& slice) {
  std::vector<GpuUser> users;
  const auto add = [&](const SmiLog& ids, const SmiLog& process, const SmiLog& pid) {
    const std::string& name = process["process_name|name"].text;
    const auto is_on = [&](std::string_view id) {
      return slice.name.empty() || ids[id].text == slice[id].text;
    };
    if (pid.number() && is_on("gpu_instance_id") && is_on("compute_instance_id") &&
        holds_its_device(process, name))
      users.push_back({.pid = static_cast<int>(*pid.number()), .name = name});
  };
  // In text, a process's instances are not within it but before it.
  SmiLog before;
  for (const SmiLog& entry : gpu["processes"].children) {
    if (entry.name == "process_info") add(entry, entry, entry["pid"]);
    if (entry.name == "process_id") add(std::exchange(before, {}), entry, entry);
    if (entry.name.ends_with("instance_id")) before.children.push_back(entry);
  }
  return users;
}

SeenGpu whole_gpu(const SmiLog& gpu, int index) {
  const auto utilization = gpu["utilization"]["gpu_util|gpu"].number();
  SeenGpu seen{.device = {.index = index,
                          .uuid = uuid_of(gpu),
                          .model = gpu["product_name"].text,
                          .memory = memory_of(gpu, "total"),
                          .fault = fault_of(gpu)},
               .sample = {.uuid = uuid_of(gpu), .memory_used = memory_of(gpu, "used")},
               .users = users_of(gpu, {})};
  if (utilization) seen.sample.utilization = static_cast<int>(*utilization);
  if (const auto minor = gpu["minor_number"].number())
    seen.device.files = {fmt::format("/dev/nvidia{}", *minor)};
  return seen;
}

/// For a MIG device that `nvidia-smi -L` does not list. CUDA takes this older form of UUID too.
Listed inferred(const SmiLog& gpu, const SmiLog& slice) {
  constexpr std::int64_t kMostSlices = 7;
  const std::int64_t processors =
      slice["device_attributes"]["shared"]["multiprocessor_count"].number().value_or(0);
  const std::int64_t slices =
      std::clamp<std::int64_t>(processors / (processors % 14 == 0 ? 14 : 16), 1, kMostSlices);
  const std::int64_t gibibyte = gibibytes(1).units();
  const std::int64_t memory = memory_of(slice, "total").value_or(Bytes()).units();
  return {.uuid = fmt::format("MIG-{}/{}/{}", uuid_of(gpu), slice["gpu_instance_id"].text,
                              slice["compute_instance_id"].text),
          .profile = fmt::format("{}g.{}gb", slices, (memory + gibibyte - 1) / gibibyte)};
}

/// `minors` has lines such as "gpu0/gi1/ci0/access 13", in which a GPU goes by its minor number.
std::vector<std::string> capability_files(const SmiLog& gpu, const SmiLog& slice, std::string_view minors) {
  const std::string instance =
      fmt::format("gpu{}/gi{}", gpu["minor_number"].text, slice["gpu_instance_id"].text);
  const std::array wanted{instance + "/access",
                          fmt::format("{}/ci{}/access", instance, slice["compute_instance_id"].text)};
  std::vector<std::string> files;
  for (const std::string_view line : split(minors, '\n')) {
    const std::size_t space = line.find(' ');
    if (space != std::string_view::npos && std::ranges::count(wanted, line.substr(0, space)) > 0)
      files.push_back(fmt::format("/dev/nvidia-caps/nvidia-cap{}", trim(line.substr(space))));
  }
  return files;
}

SeenGpu mig_device(const SmiLog& gpu, const SmiLog& slice, const ListedGpu& listed, std::string_view minors) {
  const auto found = listed.slices.find(slice["index"].number().value_or(-1));
  const Listed name = found == listed.slices.end() ? inferred(gpu, slice) : found->second;
  Device device = whole_gpu(gpu, listed.index).device;
  device.parent = std::exchange(device.uuid, name.uuid);
  device.model += " MIG " + name.profile;
  device.memory = memory_of(slice, "total");
  std::ranges::move(capability_files(gpu, slice, minors), std::back_inserter(device.files));
  if (uncorrectable_errors(slice) > 0) device.fault = "it has uncorrectable ECC errors; reset its GPU";
  return {.device = std::move(device),
          .sample = {.uuid = name.uuid, .memory_used = memory_of(slice, "used")},
          .users = users_of(gpu, slice)};
}

/// A GPU that has fallen off the bus has no UUID to show.
std::vector<const SmiLog*> gpus_in(const SmiLog& log) {
  std::vector<const SmiLog*> gpus = log.all("gpu");
  std::erase_if(gpus, [](const SmiLog* gpu) { return !uuid_of(*gpu).starts_with("GPU-"); });
  return gpus;
}

/// XML has a schema, so text is only for a tool that gives none.
Result<SmiLog> query(const Tool& tool) {
  SmiLog log = SmiLog::read(WEIR_TRY(tool({"-q", "-x"})).output);
  if (!gpus_in(log).empty()) return log;
  const os::Captured said = WEIR_TRY(tool({"-q"}));
  log = SmiLog::read(said.output);
  if (!gpus_in(log).empty()) return log;
  return complaint_of("nvidia-smi", said);
}

}  // namespace

std::map<int, std::vector<int>> read_nvlinks(std::string_view matrix) {
  std::map<int, std::vector<int>> links;
  std::vector<std::pair<int, std::vector<std::string_view>>> rows;
  for (const std::string_view line : split(matrix, '\n')) {
    std::vector<std::string_view> cells = words_of(line);
    const auto index = line.starts_with("GPU") ? parse_integer(cells.front().substr(3)) : std::nullopt;
    if (index && std::ranges::count(cells, "X") > 0) rows.emplace_back(*index, std::move(cells));
  }
  // The first columns are the GPUs, in the order of the rows.
  for (const auto& [index, cells] : rows) {
    for (std::size_t column = 0; column < rows.size() && column + 1 < cells.size(); ++column) {
      if (cells[column + 1].starts_with("NV")) links[index].push_back(rows[column].first);
    }
  }
  return links;
}

Result<GpuReport> NvidiaGpus::read(const Tool& tool) {
  const SmiLog log = WEIR_TRY(query(tool));
  const std::vector<const SmiLog*> gpus = gpus_in(log);
  std::vector<std::string> uuids;
  for (const SmiLog* gpu : gpus) uuids.push_back(uuid_of(*gpu));
  const bool has_mig = std::ranges::any_of(gpus, is_in_mig_mode);
  if (uuids != uuids_ || has_mig) listing_ = WEIR_TRY(tool({"-L"})).output;
  if (uuids != uuids_) links_ = read_nvlinks(gpus.size() > 1 ? WEIR_TRY(tool({"topo", "-m"})).output : "");
  uuids_ = uuids;

  Listing listing = read_listing(listing_);
  if (!std::ranges::all_of(uuids, [&](const std::string& uuid) { return listing.contains(uuid); })) {
    for (int index = 0; index < std::ssize(uuids); ++index) listing[uuids[index]].index = index;
  }
  int next_index = 0;
  for (const std::string& uuid : uuids) next_index = std::max(next_index, listing.at(uuid).index + 1);
  const std::string minors =
      has_mig ? os::read_file(root_ + "/proc/driver/nvidia-caps/mig-minors").value_or("") : "";

  GpuReport report;
  for (const SmiLog* gpu : gpus) {
    const ListedGpu& listed = listing.at(uuid_of(*gpu));
    const std::vector<const SmiLog*> slices = gpu->all("mig_device");
    for (const SmiLog* slice : slices)
      report.emplace_back(mig_device(*gpu, *slice, listed, minors)).device.index = next_index++;
    if (!slices.empty()) continue;
    Device& device = report.emplace_back(whole_gpu(*gpu, listed.index)).device;
    device.links = links_[listed.index];
    if (is_in_mig_mode(gpu))
      device.fault = "it is in MIG mode, and has no MIG device; `nvidia-smi mig` makes some";
  }
  return report;
}

}  // namespace weir::agent
