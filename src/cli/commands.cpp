#include "cli/commands.hpp"

namespace weir::cli {

Commands Section::commands() const {
  Commands all;
  for (const auto group : groups) std::ranges::move(group(), std::back_inserter(all));
  return all;
}

std::vector<Section> sections() {
  return {{"Jobs", {submit_commands, queue_commands, job_commands, file_commands}},
          {"Leases", {lease_commands, session_commands}},
          {"Resources", {resource_commands, import_commands, report_commands, node_commands, join_commands}},
          {"Renting", {money_commands, cloud_commands}},
          {"Simulator", {pack_commands, replay_commands}},
          {"Access", {access_commands, secret_commands}},
          {"Running Weir",
           {up_commands, doctor_commands, process_commands, backup_commands, operator_commands,
            reference_commands}}};
}

}  // namespace weir::cli
