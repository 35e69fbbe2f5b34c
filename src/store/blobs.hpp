#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/time.hpp"

namespace weir::store {

struct BlobEntry {
  std::string key;
  Time touched_at;
};

/// Large data that only grows. Any thread may use it, but only one at a time may write to one blob. A blob
/// that was never written is empty.
class Blobs {
 public:
  virtual ~Blobs() = default;

  virtual Result<std::int64_t> size(const std::string& key) = 0;
  /// Shorter than `length` only where the blob ends.
  virtual Result<std::string> read(const std::string& key, std::int64_t offset, std::size_t length) = 0;
  /// Adds the part of `data` that lies past the end, so a repeat is harmless. A gap is an error.
  virtual Result<> append(const std::string& key, std::int64_t offset, std::string_view data) = 0;
  /// Makes these blobs survive a power cut.
  virtual Result<> sync(std::span<const std::string> keys) = 0;

  /// Durably gives a blob another key, in one step.
  virtual Result<> rename(const std::string& from, const std::string& to) = 0;
  virtual Result<> remove(const std::string& key) = 0;
  /// Notes that it is still wanted, as writing to it does.
  virtual Result<> touch(const std::string& key) = 0;
  /// Those whose keys begin with `folder` and a slash, in the order of their keys.
  virtual Result<std::vector<BlobEntry>> list(const std::string& folder) = 0;
};

/// Every key begins with one of these, and a slash, unless its blob is a draft.
inline constexpr std::array<std::string_view, 5> kBlobFolders{"keys", "logs", "uploads", "outputs",
                                                              "checkpoints"};

/// Spread over folders, so that none grows without bound.
inline std::string log_key(AttemptId attempt) {
  return fmt::format("logs/{}/{}.log", attempt.value / 1000, attempt);
}

}  // namespace weir::store
