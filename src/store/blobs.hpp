#pragma once

#include <span>
#include <string>

#include "model/ids.hpp"

namespace weir::store {

/// Large data that only grows. Reading is safe from any thread; one thread does all the writing. A blob that
/// was never written is empty.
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
};

/// Spread over folders, so that none grows without bound.
inline std::string log_key(AttemptId attempt) {
  return fmt::format("logs/{}/{}.log", attempt.value / 1000, attempt);
}

}  // namespace weir::store
