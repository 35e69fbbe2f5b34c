#pragma once

// What a job asks for, and what that comes to on a given node.

#include <set>

#include "model/hardware.hpp"

namespace weir {

struct GpuRequest {
  std::string model;
  /// A whole number, or less than one.
  GpuAmount count;
  bool share = false;
  std::optional<Bytes> memory;
  std::optional<int> tflops;

  auto operator<=>(const GpuRequest&) const = default;
  static void describe(auto& field) {
    field("model", &GpuRequest::model,
          "A model, an architecture or a vendor, such as h100, hopper or amd, or several joined by |. Case, "
          "vendor prefix and separators do not count.");
    field("count", &GpuRequest::count, "Per node: a whole number, or a share of one GPU such as 0.25.");
    field("share", &GpuRequest::share,
          "Instead of a count: the smallest share of one GPU that gives the memory and tflops.");
    field("memory", &GpuRequest::memory, "The least that each GPU, or the share, must give.");
    field("tflops", &GpuRequest::tflops,
          "The least dense FP16 TFLOPS that each GPU, or the share, must give.");
  }
};

/// Reads "8", "h100:8", "0.25" or "a100:share".
Result<GpuRequest> parse_gpu_request(std::string_view text);
std::string print_gpus(const GpuRequest& gpus);

/// The rented nodes that a job may use: those of some markets, and those that a workspace already pays for.
struct Reach {
  std::set<std::string> markets;
  std::string sponsor;

  bool empty() const { return markets.empty() && sponsor.empty(); }
  bool covers(const Shape& shape) const {
    return shape.market.empty() || markets.contains(shape.market) ||
           (!sponsor.empty() && sponsor == shape.sponsor);
  }
  auto operator<=>(const Reach&) const = default;
};

/// What a job asks of one node. CPUs and memory that it leaves open come in proportion to its GPUs.
struct Demand {
  GpuRequest gpus;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  std::optional<Architecture> architecture;
  /// Labels that the node must have. A value may be several, joined by |.
  Labels selector;
  /// Nothing if it may use any.
  std::optional<Reach> reach;
  /// Empty for any.
  std::string group;
  std::string instance_type;

  bool is_auxiliary() const { return gpus.count == GpuAmount() && !gpus.share; }
  auto operator<=>(const Demand&) const = default;
};

bool is_selected(const Labels& labels, const Labels& selector);

/// The same demand, for this many whole GPUs.
Demand with_gpus(Demand demand, int count);

/// What a job asks of all its nodes together.
struct Request {
  Demand each;
  int nodes = 1;
  /// If not 0, this takes the place of `nodes` and of the count in `each`: whole nodes, and one for the rest.
  int total_gpus = 0;

  bool is_auxiliary() const { return total_gpus == 0 && each.is_auxiliary(); }
  /// What it asks of a node that is to run all of it.
  Demand on_one_node() const { return total_gpus > 0 ? with_gpus(each, total_gpus) : each; }
  /// The most GPUs that it can come to.
  GpuAmount most_gpus() const;
  auto operator<=>(const Request&) const = default;
};

/// "8 h100 GPUs, 192 CPUs, 2Ti memory".
std::string summary(const Demand& demand);
/// "4 nodes, each with 8 h100 GPUs".
std::string summary(const Request& request);

/// What jobs hold on a node.
struct Claim {
  GpuAmount gpus;
  Cpus cpus;
  Bytes memory;
  /// Each job without a GPU takes one of the node's auxiliary places.
  int auxiliary_places = 0;

  /// True if it takes nothing that a job with GPUs could want.
  bool is_weightless() const { return gpus == GpuAmount() && cpus == Cpus() && memory == Bytes(); }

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

/// What `demand` would hold on a node of `shape`, or nothing if it would not fit even the empty node. It
/// compares names, so whoever asks often should keep the answer.
std::optional<Claim> claim_on(const Shape& shape, const Demand& demand);

/// Whether jobs that hold `used` in all stay within a node of `shape`.
bool is_within(const Shape& shape, const Claim& used);

/// A request, spread over nodes of one shape.
struct Spread {
  Claim each;
  int nodes = 1;
  /// What is left of a total, for one more node.
  std::optional<Claim> rest;

  int all_nodes() const { return nodes + (rest ? 1 : 0); }
};

/// Nothing if nodes of `shape` cannot run it, however many there are.
std::optional<Spread> spread_over(const Shape& shape, const Request& request);

}  // namespace weir
