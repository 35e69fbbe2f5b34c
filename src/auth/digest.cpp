// For the reason given in crypto.cpp.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "auth/digest.hpp"

#include <openssl/sha.h>

#include "auth/crypto.hpp"

namespace weir::auth {

Digest::Digest() : state_(std::make_unique<SHA256_CTX>()) {
  SHA256_Init(state_.get());
}

Digest::~Digest() = default;

void Digest::add(std::string_view part) {
  SHA256_Update(state_.get(), part.data(), part.size());
}

std::string Digest::hex() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), state_.get());
  return to_hex(digest);
}

}  // namespace weir::auth
