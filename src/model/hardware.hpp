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

  auto operator<=>(const Shape&) const = default;
};

/// "8 h100 GPUs, 192 CPUs, 2Ti memory".
std::string summary(const Shape& shape);

struct Device {
  /// As CUDA_VISIBLE_DEVICES names it.
  int index = 0;
  std::string uuid;
  std::string model;
  bool simulated = false;

  bool operator==(const Device&) const = default;
  static void describe(auto& field) {
    field("index", &Device::index, "The device's number in CUDA_VISIBLE_DEVICES.");
    field("uuid", &Device::uuid, "What identifies the device.");
    field("model", &Device::model, "As the device reports it.");
    field("simulated", &Device::simulated, "True if there is no such device: the agent only pretends.");
  }
};

/// What an agent found on its node.
struct Inventory {
  Cpus cpus;
  Bytes memory;
  std::vector<Device> gpus;
  Architecture architecture = Architecture::Amd64;

  Shape shape() const;
  bool operator==(const Inventory&) const = default;
  static void describe(auto& field) {
    field("cpus", &Inventory::cpus);
    field("memory", &Inventory::memory);
    field("gpus", &Inventory::gpus);
    field("architecture", &Inventory::architecture);
  }
};

/// Devices for an agent that only pretends to have `gpus`. Their UUIDs follow from the node's name.
std::vector<Device> simulated_devices(std::string_view node, const Gpus& gpus);

}  // namespace weir
