#pragma once

// Docker, Podman and Apptainer. Nothing that a job chooses reaches them but its image, its mounts and its
// sizes.

#include <optional>
#include <string>
#include <vector>

#include "model/messages.hpp"

namespace weir::agent::container {

struct Tool {
  /// Never Auto.
  ContainerTool kind = ContainerTool::Docker;

  /// The one that the settings name or, for Auto, the first that works here and can take the image. This runs
  /// the candidates, and can take seconds.
  static Result<Tool> choose(const message::Container& container);

  /// Whether it runs with the agent's rights, keeps containers in cgroups of its own, and remembers them.
  /// Apptainer does not: it runs as the job's account, and leaves nothing but processes.
  bool is_engine() const { return kind != ContainerTool::Apptainer; }

  /// Kills and removes the engine's containers that carry this mark. Succeeds only once it lists none.
  Result<> remove(std::string_view mark) const;
};

/// What a tool is told besides the Start.
struct Wishes {
  std::string mark;
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  std::vector<std::int64_t> groups;
  bool agent_is_root = true;
  /// All of them, as the tool is to see them.
  std::vector<Mount> mounts;
  bool limits_memory = false;
  bool limits_cpus = false;
  bool locks_any_memory = false;
  bool has_infiniband = false;
  /// The container's first process.
  std::vector<std::string> command;
};

/// Refuses, by its name, a setting that the tool cannot honour.
Result<std::vector<std::string>> run_command_for(Tool tool, const message::Start& start,
                                                 const Wishes& wishes);

}  // namespace weir::agent::container
