#pragma once

// Every command of `weir`, in the groups that its help shows.

#include "cli/command.hpp"

namespace weir::cli {

using Commands = std::vector<Command>;

Commands submit_commands();
Commands job_commands();
Commands lease_commands();
Commands session_commands();
Commands file_commands();
Commands secret_commands();
Commands money_commands();
Commands queue_commands();
Commands resource_commands();
Commands import_commands();
Commands report_commands();
Commands node_commands();
Commands join_commands();
Commands cloud_commands();
Commands doctor_commands();
Commands access_commands();
Commands backup_commands();
Commands operator_commands();
Commands pack_commands();
Commands replay_commands();
Commands up_commands();
Commands process_commands();
Commands reference_commands();

struct Section {
  std::string_view title;
  std::vector<Commands (*)()> groups;

  Commands commands() const;
};

/// Dispatch, help, the manual and completion all come from this.
std::vector<Section> sections();

}  // namespace weir::cli
