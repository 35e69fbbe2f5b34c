#pragma once

// The porter touches a job's files, as the job's account, so that the agent never does so as root. It starts
// in the job's directory, and archives pass through its standard input and output.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/units.hpp"

namespace weir::agent {

/// The agent runs its own program with this first argument, then a Chore, then paths. `main` must then return
/// `carry_files` of the arguments after the first. An error is printed, and its code is the exit code less
/// `kPorterErrors`.
inline constexpr std::string_view kPorterCommand = "carry-files";
inline constexpr int kPorterErrors = 64;
int carry_files(std::span<char* const> arguments);

enum class Chore : std::uint8_t {
  Survey,   ///< Prints a Survey of the paths.
  Pack,     ///< Those of them that exist.
  Unpack,   ///< Into the path.
  Restore,  ///< The same for one path, which gets no file until all have arrived.
  Remove,
};
constexpr auto names(Chore /*tag*/) {
  return words("survey", "pack", "unpack", "restore", "remove");
}

struct Survey {
  /// Of their archive.
  Bytes size;
  /// That of the newest file. Nothing if there are only directories, or not even those.
  std::optional<Time> written_at;
  /// It changes when any of them does.
  std::string fingerprint;
  std::vector<std::string> missing;
  /// One of the files that a process has open for writing, if there is one.
  std::string open_file;

  static void describe(auto& field) {
    field("size", &Survey::size);
    field("writtenAt", &Survey::written_at);
    field("fingerprint", &Survey::fingerprint);
    field("missing", &Survey::missing);
    field("openFile", &Survey::open_file);
  }
};

}  // namespace weir::agent
