#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

namespace weir {

/// The most GPUs that a node may have, or a job ask for on one node.
inline constexpr int kMostGpusPerNode = 1024;

using Labels = std::map<std::string, std::string>;

enum class Architecture : std::uint8_t { Amd64, Arm64 };
constexpr auto names(Architecture /*tag*/) {
  return words("amd64", "arm64");
}

/// A number of GPUs of one model.
struct Gpus {
  std::string model;
  int count = 0;

  auto operator<=>(const Gpus&) const = default;
  static void describe(auto& field) {
    field("model", &Gpus::model, "Such as h100. Case, vendor prefix and separators do not count.");
    field("count", &Gpus::count, "How many, per node.", Use::Required);
  }
};

/// Reads "8" or "h100:8".
Result<Gpus> parse_gpus(std::string_view text);
std::string print_gpus(const Gpus& gpus);

/// What a node has when it is empty.
struct Shape {
  Gpus gpus;
  Cpus cpus;
  Bytes memory;
  Architecture architecture = Architecture::Amd64;
  Labels labels;
  /// For a rented node: which group bought it by which offer, where it is, and whose budget bears it.
  std::string market;
  std::string zone;
  std::string sponsor;
  /// Empty where they are not known.
  std::string group;
  std::string instance_type;

  auto operator<=>(const Shape&) const = default;
};

/// "8 h100 GPUs, 192 CPUs, 2Ti memory".
std::string summary(const Shape& shape);

struct Device {
  /// Its number on the node. That of a whole GPU is the one that its vendor's tool shows.
  int index = 0;
  std::string uuid;
  std::string model;
  bool simulated = false;
  /// As the device reports it.
  std::optional<Bytes> memory;
  /// For a MIG device, the UUID of the GPU that it is a part of.
  std::string parent;
  /// The files under /dev that a process needs for this device, without those that all GPUs share.
  std::vector<std::string> files;
  /// The indexes of the devices that NVLink joins it to.
  std::vector<int> links;
  /// Why the agent thinks that no job should get it, if it does.
  std::string fault;

  bool operator==(const Device&) const = default;
  static void describe(auto& field) {
    field("index", &Device::index);
    field("uuid", &Device::uuid);
    field("model", &Device::model);
    field("simulated", &Device::simulated);
    field("memory", &Device::memory);
    field("parent", &Device::parent);
    field("files", &Device::files);
    field("links", &Device::links);
    field("fault", &Device::fault);
  }
};

/// One look at a device. What its tool does not tell is left out.
struct GpuSample {
  std::string uuid;
  /// In percent.
  std::optional<int> utilization;
  std::optional<Bytes> memory_used;

  bool operator==(const GpuSample&) const = default;
  static void describe(auto& field) {
    field("uuid", &GpuSample::uuid);
    field("utilization", &GpuSample::utilization);
    field("memoryUsed", &GpuSample::memory_used);
  }
};

/// What a job can be held to.
enum class Limit : std::uint8_t { Memory, Cpus, Devices, GpuShare };
constexpr auto names(Limit /*tag*/) {
  return words("memory", "cpus", "devices", "gpuShare");
}

/// What an agent found on its node.
struct Inventory {
  Cpus cpus;
  Bytes memory;
  std::vector<Device> gpus;
  Architecture architecture = Architecture::Amd64;
  /// By network interface.
  std::map<std::string, std::string> addresses;
  /// What the agent cannot hold jobs to.
  std::vector<Limit> unenforced;
  /// Why its GPUs cannot be listed, if it has a tool for that and the tool fails.
  std::string gpu_fault;

  /// A node has one model of GPU: that of the first. Devices of any other do not count.
  Shape shape() const;
  bool operator==(const Inventory&) const = default;
  static void describe(auto& field) {
    field("cpus", &Inventory::cpus);
    field("memory", &Inventory::memory);
    field("gpus", &Inventory::gpus);
    field("architecture", &Inventory::architecture);
    field("addresses", &Inventory::addresses);
    field("unenforced", &Inventory::unenforced);
    field("gpuFault", &Inventory::gpu_fault);
  }
};

/// Devices for an agent that only pretends to have `gpus`. Their UUIDs follow from the node's name.
std::vector<Device> simulated_devices(std::string_view node, const Gpus& gpus);

}  // namespace weir
