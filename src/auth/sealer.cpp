#include "auth/sealer.hpp"

#include <climits>
#include <memory>

#include <openssl/evp.h>

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::auth {
namespace {

constexpr std::string_view kPrefix = "v1.";
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// One message through AES-256-GCM, in either direction.
class Gcm {
 public:
  enum class Direction : std::uint8_t { Decrypt = 0, Encrypt = 1 };

  Gcm(Direction direction, std::string_view key, std::string_view nonce) {
    ensure(context_ && EVP_CipherInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, bytes_of(key),
                                         bytes_of(nonce), std::to_underlying(direction)) == 1,
           "OpenSSL has AES-256-GCM");
  }

  std::string transform(std::string_view input) {
    std::string output(input.size(), '\0');
    int size = 0;
    ensure(input.size() <= INT_MAX &&
               EVP_CipherUpdate(context_.get(), reinterpret_cast<unsigned char*>(output.data()), &size,
                                bytes_of(input), static_cast<int>(input.size())) == 1,
           "a secret is smaller than 2 GiB");
    return output;
  }

  std::string make_tag() {
    std::string tag(kTagBytes, '\0');
    ensure(finish() && EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()) == 1,
           "GCM gives a tag");
    return tag;
  }

  bool check_tag(std::string tag) {
    return EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) == 1 && finish();
  }

 private:
  bool finish() {
    unsigned char unused = 0;
    int size = 0;
    return EVP_CipherFinal_ex(context_.get(), &unused, &size) == 1;
  }

  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                      EVP_CIPHER_CTX_free};
};

}  // namespace

Sealer::Sealer(std::string_view master_key)
    : sealing_key_(hmac_sha256(master_key, "weir seal v1")),
      signing_key_(hmac_sha256(master_key, "weir sign v1")) {}

Result<Sealer> Sealer::from_hex(std::string_view master_key) {
  const auto key = auth::from_hex(trim(master_key));
  if (!key || key->size() != kMasterKeyBytes) {
    return fail(ErrorCode::Invalid, "the master key is not {} hex digits; restore it from a backup",
                2 * kMasterKeyBytes);
  }
  return Sealer(*key);
}

std::string Sealer::seal(std::string_view plain) const {
  return seal_with(random_bytes(kNonceBytes), plain);
}

std::string Sealer::seal_alike(std::string_view owner, std::string_view plain) const {
  const std::string mac = sign("nonce", fmt::format("{}:{}{}", owner.size(), owner, plain));
  return seal_with(auth::from_hex(mac).value().substr(0, kNonceBytes), plain);
}

std::string Sealer::seal_with(const std::string& nonce, std::string_view plain) const {
  Gcm cipher(Gcm::Direction::Encrypt, sealing_key_, nonce);
  const std::string ciphertext = cipher.transform(plain);
  return fmt::format("{}{}", kPrefix, to_hex(nonce + ciphertext + cipher.make_tag()));
}

Result<std::string> Sealer::open(std::string_view sealed) const {
  const auto bytes =
      sealed.starts_with(kPrefix) ? auth::from_hex(sealed.substr(kPrefix.size())) : std::nullopt;
  if (!bytes || bytes->size() < kNonceBytes + kTagBytes) {
    return fail(ErrorCode::Invalid, "a sealed secret is damaged, or was written by a newer release");
  }
  const std::string_view parts = *bytes;
  const std::size_t tag_start = parts.size() - kTagBytes;
  Gcm cipher(Gcm::Direction::Decrypt, sealing_key_, parts.substr(0, kNonceBytes));
  std::string plain = cipher.transform(parts.substr(kNonceBytes, tag_start - kNonceBytes));
  if (!cipher.check_tag(bytes->substr(tag_start))) {
    return fail(
        ErrorCode::Invalid,
        "a sealed secret is damaged, or was sealed under another master key; restore the key that goes "
        "with this state");
  }
  return plain;
}

std::string Sealer::sign(std::string_view purpose, std::string_view text) const {
  return hmac_sha256_hex(hmac_sha256(signing_key_, purpose), text);
}

}  // namespace weir::auth
