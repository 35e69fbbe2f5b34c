#include "agent/amd.hpp"

#include <algorithm>

#include "manifest/json.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::agent {
namespace {

using manifest::Value;

/// By its name in lower case, since releases differ in that. Empty for "N/A".
std::string field(const Value& map, std::string_view name) {
  const auto found =
      std::ranges::find_if(map.children, [&](const Value& each) { return lower(each.key) == name; });
  return found == map.children.end() || found->text == "N/A" ? "" : found->text;
}

std::optional<std::int64_t> number(const Value& map, std::string_view name) {
  const std::optional<std::int64_t> value = parse_integer(field(map, name));
  return value >= 0 ? value : std::nullopt;
}

std::optional<Bytes> size(const Value& map, std::string_view name) {
  return number(map, name).transform([](std::int64_t bytes) { return Bytes(bytes); });
}

/// Where its list of names lacks a product, the tool gives a number or nothing.
std::string model_of(const Value& card) {
  for (const std::string_view name : {"card series", "device name"}) {
    if (std::string model = field(card, name); !model.empty() && !model.starts_with("0x")) return model;
  }
  return fmt::format("AMD {}{}", field(card, "device id"), field(card, "gpu id"));
}

/// The first form is the one that ROCR_VISIBLE_DEVICES takes.
std::string uuid_of(const Value& card, const std::string& bus) {
  const std::string id = lower(field(card, "unique id"));
  if (id.starts_with("0x") && id != "0x0") return fmt::format("GPU-{:0>16}", id.substr(2));
  return "AMD-" + (bus.empty() ? card.key : bus);
}

std::vector<std::string> names_in(const std::string& directory) {
  return os::list_directory(directory).value_or(std::vector<std::string>());
}

bool has_uncorrectable_errors(const std::string& sysfs) {
  return std::ranges::any_of(names_in(sysfs + "/ras"), [&](const std::string& name) {
    if (!name.ends_with("_err_count")) return false;
    const std::string counts = os::read_file(fmt::format("{}/ras/{}", sysfs, name)).value_or("");
    return counts.starts_with("ue:") && parse_integer(trim(split(counts, '\n').front().substr(3))) > 0;
  });
}

SeenGpu read_card(const Value& card, int index, const std::string& root) {
  const std::string bus = lower(field(card, "pci bus"));
  const std::string sysfs = fmt::format("{}/sys/bus/pci/devices/{}", root, bus);
  SeenGpu seen{
      .device = {.index = index,
                 .uuid = uuid_of(card, bus),
                 .model = model_of(card),
                 .memory = size(card, "vram total memory (b)")},
      .sample = {.uuid = uuid_of(card, bus), .memory_used = size(card, "vram total used memory (b)")}};
  if (const auto use = number(card, "gpu use (%)"); use && *use <= 100)
    seen.sample.utilization = static_cast<int>(*use);
  for (const std::string& name : names_in(sysfs + "/drm")) {
    if (name.starts_with("renderD")) seen.device.files.push_back("/dev/dri/" + name);
  }
  if (has_uncorrectable_errors(sysfs)) seen.device.fault = "it has uncorrectable ECC errors; reset it";
  return seen;
}

void add_links(GpuReport& report, const Value& system) {
  for (SeenGpu& one : report) {
    for (const SeenGpu& other : report) {
      const auto [low, high] = std::minmax(one.device.index, other.device.index);
      if (field(system, fmt::format("(topology) link type between drm devices {} and {}", low, high)) ==
          "XGMI")
        one.device.links.push_back(other.device.index);
    }
  }
}

/// `listing` has "PID 7 is using 2 DRM device(s):", and their indexes on the next line.
void add_users(GpuReport& report, const Value& system, std::string_view listing) {
  std::optional<std::int64_t> pid;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.size() > 1 && words.front() == "PID") {
      pid = parse_integer(words[1]);
      continue;
    }
    for (SeenGpu& gpu : report) {
      if (!pid || std::ranges::count(words, std::to_string(gpu.device.index)) == 0) continue;
      const std::string entry = field(system, fmt::format("pid{}", *pid));
      gpu.users.push_back({.pid = static_cast<int>(*pid), .name = entry.substr(0, entry.find(','))});
    }
  }
}

/// A process's entry starts with its name and the number of GPUs that it uses.
bool uses_a_gpu(const Value& entry) {
  const std::vector<std::string_view> cells = split(entry.text, ',');
  return entry.key.starts_with("PID") && cells.size() > 1 && trim(cells[1]) != "0";
}

}  // namespace

Result<GpuReport> read_amd_gpus(const Tool& tool, const std::string& root) {
  const os::Captured said =
      WEIR_TRY(tool({"--showid", "--showuniqueid", "--showproductname", "--showbus", "--showuse",
                     "--showmeminfo", "vram", "--showpids", "--showtopotype", "--json"}));
  // Warnings may come before it.
  const std::string_view json =
      std::string_view(said.output).substr(std::min(said.output.find('{'), said.output.size()));
  const Value document = manifest::read_json("rocm-smi", json).value_or(Value{});
  GpuReport report;
  for (const Value& card : document.children) {
    const auto index = card.key.starts_with("card") ? parse_integer(card.key.substr(4)) : std::nullopt;
    if (!index || *index < 0 || *index >= kMostGpusPerNode) continue;
    SeenGpu seen = read_card(card, static_cast<int>(*index), root);
    // The partitions of one GPU have its id in common.
    if (std::ranges::count(report, seen.device.uuid, [](const SeenGpu& each) { return each.device.uuid; }) >
        0)
      seen.sample.uuid = seen.device.uuid = "AMD-" + card.key;
    report.push_back(std::move(seen));
  }
  if (report.empty()) return complaint_of("rocm-smi", said);
  if (const Value* system = document.find("system")) {
    add_links(report, *system);
    if (std::ranges::any_of(system->children, uses_a_gpu))
      add_users(report, *system, WEIR_TRY(tool({"--showpidgpus"})).output);
  }
  return report;
}

}  // namespace weir::agent
