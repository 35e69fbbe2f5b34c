#include <unistd.h>

#include "batch/allocation.hpp"
#include "batch/batch.hpp"
#include "batch/quantities.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace weir::batch {
namespace {

/// Scripts meet at the first name that this prints. A node's name in Weir need not be one in DNS, or may
/// stand for another network, so it is given only if it leads to the node's address.
std::string reachable_name(const Peer& node) {
  const Result<os::Captured> found = os::run_command({"getent", "ahosts", node.name}, 2s);
  return found && found->output.starts_with(node.host + ' ') ? node.name : node.host;
}

Result<> show_hostnames(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || arguments[0] != "show" ||
      (arguments[1] != "hostnames" && arguments[1] != "hostname"))
    return fail(ErrorCode::Invalid, "in Weir, this has only `scontrol show hostnames`");
  const std::vector<Peer> nodes = WEIR_TRY(job_nodes());
  const std::string list =
      arguments.size() > 2 ? arguments[2] : os::environment_variable("SLURM_JOB_NODELIST").value_or("");
  std::string lines;
  // If the first does not resolve, the others are spared the wait.
  bool are_names_known = true;
  for (const std::string& name : WEIR_TRY(expand_hosts(list))) {
    const auto node = std::ranges::find(nodes, name, &Peer::name);
    std::string shown = name;
    if (node != nodes.end()) shown = are_names_known ? reachable_name(*node) : node->host;
    are_names_known &= shown == name;
    lines += shown + '\n';
  }
  return os::write_all(STDOUT_FILENO, lines, "standard output");
}

}  // namespace

int scontrol(const std::vector<std::string>& arguments) {
  const Result<> shown = show_hostnames(arguments);
  return shown ? 0 : report("scontrol", shown.error());
}

}  // namespace weir::batch
