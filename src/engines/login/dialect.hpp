#pragma once

// What tells one command-driven engine from another. A dialect does no I/O: it gives lines of shell, and
// reads what they print.

#include <span>

#include "model/engine.hpp"

namespace weir::engines::login {

/// A job as its engine lists it.
struct Listed {
  std::string id;
  std::string name;
  bool has_started = false;
  /// Its processes are gone.
  bool is_over = false;
  /// Why it waits, or why the engine ended it.
  std::string reason;
  std::optional<Time> expected_start;
  /// Set if it was the engine, or someone through it, that ended it.
  std::optional<Cause> cause;
  std::optional<int> exit_code;
  std::optional<Time> ended_at;
};

/// The lines with which a job's script finds its way about. See `job_script.hpp`.
struct Surroundings {
  /// Words that expand to the job's id, and to the name of the node that it is on.
  std::string_view job_id;
  std::string_view node;
  /// Prints the job's nodes, a line each, in the order of their ranks.
  std::string_view list_nodes;
  /// Prints the address of the node named in $1.
  std::string_view print_address;
  /// Runs `/bin/sh "$weir_files.job" RANK` on each of $weir_ranks nodes, and ends when all have, or one has
  /// failed.
  std::string_view run_ranks;
  /// Variables that start so are the engine's.
  std::string_view variable_prefix;
  /// Those that tell of the engine's array, which is not the job's.
  std::string_view array_variables;
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual Surroundings surroundings() const = 0;

  virtual std::string survey_command() const = 0;
  virtual Result<engine::Survey> read_survey(std::string_view output) const = 0;

  /// For the account's own jobs. It must fail unless it shows all that are not over.
  virtual std::string list_command() const = 0;
  virtual Result<std::vector<Listed>> read_list(std::string_view output) const = 0;

  /// For jobs that are no longer listed. Not every site keeps a history, so it may fail.
  virtual std::string history_command(std::span<const std::string> ids) const = 0;
  virtual std::vector<Listed> read_history(std::string_view output) const = 0;

  /// Submits "$WEIR_SPOOL/NAME.job" under this name, to run once at most: given to /bin/sh, or sourced by one
  /// in which `weir_script` names it.
  virtual std::string submit_command(const std::string& name, const engine::Entry& entry) const = 0;
  /// Submits `count` such jobs at once, whose attempts follow this one. Nothing if the engine has no cheaper
  /// way than one by one.
  virtual std::optional<std::string> array_command(const std::string& /*name*/,
                                                   const engine::Entry& /*first*/, int /*count*/) const {
    return std::nullopt;
  }
  /// From what either printed, warnings included, when it succeeded.
  virtual std::optional<std::string> read_id(std::string_view output) const = 0;
  /// Whether what one printed when it failed means that trying again cannot help.
  virtual bool is_refusal(std::string_view output) const = 0;

  /// Sends the entry's signal to the processes of its command.
  virtual std::string warn_command(const std::string& id, const engine::Entry& entry) const = 0;
  /// Ends a job, whether it runs or waits.
  virtual std::string kill_command(const std::string& id) const = 0;
};

/// The id of an element of the array that has this one.
inline std::string element_id(std::string_view array, std::int64_t index) {
  return fmt::format("{}_{}", array, index);
}

/// The words as one command of a shell, in which none has any meaning.
std::string command_line(std::span<const std::string> words);

}  // namespace weir::engines::login
