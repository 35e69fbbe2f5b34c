#pragma once

#include "batch/channel.hpp"
#include "model/process.hpp"

namespace weir::batch {

/// Names the folder in which each node's main process keeps the stand-ins, the script and the key. The key is
/// not a variable, since scripts print those.
inline constexpr const char* kFolderVariable = "WEIR_BATCH_FOLDER";
inline constexpr const char* kKeyFile = "/key";
/// The job's directory on this node. That of an upload differs between nodes.
inline constexpr const char* kDirectoryVariable = "WEIR_BATCH_DIRECTORY";

/// The job's nodes, in the order of their ranks, as this process's variables have them.
Result<std::vector<Peer>> job_nodes();

/// As in "slurm-%j.out".
std::string expand_file_name(std::string_view pattern, const Environment& variables);

/// The variable's value, or empty.
std::string value_of(const Environment& variables, const std::string& name);

/// Says on standard error that `program` has failed, and gives its exit code.
int report(std::string_view program, const Error& error);

}  // namespace weir::batch
