#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

namespace weir {

/// The most GPUs that a node may have, or a job ask for on one node.
inline constexpr int kMostGpusPerNode = 1024;

/// Whether a GPU called `actual` is what someone asking for `wanted` means. Case, vendor prefixes and
/// separators do not count. Details such as the memory size count only when both names give them: "h100" and
/// "H100-80GB" both match "NVIDIA H100 80GB HBM3", while "a100-40gb" does not match "A100 80GB", nor "l4"
/// "L40S".
bool gpu_model_matches(std::string_view wanted, std::string_view actual);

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

  auto operator<=>(const Shape&) const = default;
};

/// What a job asks of a node. CPUs and memory that it leaves open come in proportion to its GPUs.
struct Demand {
  Gpus gpus;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;

  bool is_auxiliary() const { return gpus.count == 0; }
  auto operator<=>(const Demand&) const = default;
};

/// "8 h100 GPUs, 192 CPUs, 2Ti memory".
std::string summary(const Demand& demand);
std::string summary(const Shape& shape);

/// What jobs hold on a node.
struct Claim {
  int gpus = 0;
  Cpus cpus;
  Bytes memory;
  /// Each job without a GPU takes one of the node's auxiliary places.
  int auxiliary_places = 0;

  /// True if it takes nothing that a job with GPUs could want.
  bool is_weightless() const { return gpus == 0 && cpus == Cpus() && memory == Bytes(); }

  friend Claim operator+(Claim left, const Claim& right) { return left += right; }
  Claim& operator+=(const Claim& other);
  Claim& operator-=(const Claim& other);
  bool operator==(const Claim&) const = default;
  static void describe(auto& field) {
    field("gpus", &Claim::gpus);
    field("cpus", &Claim::cpus);
    field("memory", &Claim::memory);
    field("auxiliaryPlaces", &Claim::auxiliary_places);
  }
};

/// What `demand` would hold on a node of `shape`, or nothing if it would not fit even the empty node.
std::optional<Claim> claim_on(const Shape& shape, const Demand& demand);

/// Whether `claim` fits beside `used`, on a node that allows `auxiliary_places` jobs without a GPU.
bool has_room(const Shape& shape, const Claim& used, const Claim& claim, int auxiliary_places);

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

  Shape shape() const;
  bool operator==(const Inventory&) const = default;
  static void describe(auto& field) {
    field("cpus", &Inventory::cpus);
    field("memory", &Inventory::memory);
    field("gpus", &Inventory::gpus);
  }
};

/// Devices for an agent that only pretends to have `gpus`. Their UUIDs follow from the node's name.
std::vector<Device> simulated_devices(std::string_view node, const Gpus& gpus);

}  // namespace weir
