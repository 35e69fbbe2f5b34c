#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "model/error.hpp"

namespace weir::auth {

/// Encrypts and signs under keys derived from an installation's master key. Thread-safe.
class Sealer {
 public:
  static constexpr std::size_t kMasterKeyBytes = 32;

  /// Takes what `random_hex(kMasterKeyBytes)` gives. Whitespace around it is ignored.
  static Result<Sealer> from_hex(std::string_view master_key);

  /// "v1." and, in hex, a random nonce, the AES-256-GCM ciphertext and its tag. Different every time.
  std::string seal(std::string_view plain) const;
  /// The same, but with a MAC of both arguments for its nonce. So one owner's equal texts are sealed alike
  /// and can share their memory, which tells only that they are equal.
  std::string seal_alike(std::string_view owner, std::string_view plain) const;
  /// Fails if the text was changed, or sealed under another master key.
  Result<std::string> open(std::string_view sealed) const;

  /// A MAC in hex, the same every time. One made for one purpose is worthless for another.
  std::string sign(std::string_view purpose, std::string_view text) const;

 private:
  explicit Sealer(std::string_view master_key);

  std::string seal_with(const std::string& nonce, std::string_view plain) const;

  std::string sealing_key_;
  std::string signing_key_;
};

}  // namespace weir::auth
