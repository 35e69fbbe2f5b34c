#pragma once

// A job's files on their way between a client, the server and a node. They travel as a tar archive, in parts.

#include "model/describe.hpp"

namespace weir {

enum class Cargo : std::uint8_t { Upload, Outputs, Checkpoint };
constexpr auto names(Cargo /*tag*/) {
  return words("upload", "outputs", "checkpoint");
}

inline constexpr std::size_t kLargestCargoPart = 2 << 20;

/// With each part that the server gives: what tells its archive from one that has replaced it and, for a
/// checkpoint, when its newest file was written.
inline constexpr std::string_view kVersionHeader = "Weir-Version";
inline constexpr std::string_view kWrittenHeader = "Weir-Written-At";

/// How far an upload has got.
struct UploadProgress {
  static constexpr bool kPrintsEmptyFields = true;

  std::int64_t received = 0;
  bool is_whole = false;

  static void describe(auto& field) {
    field("received", &UploadProgress::received, "In bytes. The next part goes here.");
    field("whole", &UploadProgress::is_whole, "Whether a job may name it.");
  }
};

}  // namespace weir
