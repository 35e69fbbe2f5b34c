#pragma once

#include "sim/world.hpp"

namespace weir::sim {

/// What one seed has, besides commands, two pools, three workspaces and a cloud. Each seed leaves most of it
/// out, which keeps it short and lets the rest get far.
struct Features {
  bool leases = false;
  bool services = false;
  bool templates = false;
  bool engine = false;
  bool gpu_faults = false;
  bool clock_jumps = false;
  bool failovers = false;
  bool restores = false;
  bool warm_reserve = false;
  bool secrets = false;
  bool files = false;
  /// The engine is Kubernetes, not Slurm, and its pool may have managed groups.
  bool kubernetes = false;
  bool managed_groups = false;
};

/// Makes up what an operator declares, anew each time.
class Cast {
 public:
  static constexpr int kMostNodes = 6;
  static constexpr auto kTeams = words("vision", "speech", World::kUser);
  static constexpr auto kServices = words("chat", "embed");
  static constexpr auto kSecrets = words("token", "password");
  static constexpr std::string_view kEnginePool = "campus";
  static constexpr std::string_view kTemplate = "usual";

  explicit Cast(World& world);

  const Features& features() const { return features_; }

  /// Declares the installation, and powers on its static machines.
  void set_up();
  /// A new version of something that `set_up` has declared.
  control::Declaration any_change();
  std::string pool_with_agents();
  std::string any_pool();
  std::string pool_for_replicas();

 private:
  control::Declaration owned_group();
  control::Declaration rented_group();
  WarmReserve warm_reserve(int max_nodes);
  control::Declaration managed_group(const std::string& name);
  control::Declaration engine_pool();
  void set_up_engine();
  control::Declaration pool(std::string_view name);
  control::Declaration team(std::string_view name);
  control::Declaration job_template();

  World& world_;
  Dice& dice_;
  Features features_;
  std::vector<std::string> managed_groups_;
};

}  // namespace weir::sim
