#pragma once

// What an account's work directory holds; see `job_script.hpp`.

#include "engines/engine.hpp"
#include "engines/login/shell.hpp"

namespace weir::engines::login {

struct Claimed {
  /// Empty if it was Weir that claimed it.
  std::string job_id;
  std::vector<std::string> nodes;
  Time at;
};

struct Exit {
  int code = 0;
  bool has_started = true;
  Time at;
};

/// One attempt's files.
struct Traces {
  /// Its script first.
  std::vector<std::string> files;
  bool has_script = false;
  /// Weir has ended the job, because processes lingered after its command.
  bool is_done = false;
  /// A claim's text can lag its file.
  bool has_claim_file = false;
  std::optional<Claimed> claim;
  /// By rank.
  std::map<int, Exit> exits;
  std::map<int, std::int64_t> log_sizes;

  bool is_withdrawn() const { return claim && claim->job_id.empty(); }
};

/// Begins in the directory, which it makes if need be.
Script script_in_spool(const Context& context);

/// Prints what `read_spool` reads, when run in the directory. A log's size is taken after its exit code.
std::string spool_command(const Context& context);

std::map<AttemptId, Traces> read_spool(const Context& context, std::string_view output);

}  // namespace weir::engines::login
