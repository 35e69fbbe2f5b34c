#include "auth/rsa.hpp"

#include <memory>

#include <openssl/err.h>
#include <openssl/pem.h>

namespace weir::auth {

std::optional<std::string> sign_rs256(std::string_view private_key, std::string_view text) {
  const auto no_passphrase = [](char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
    return -1;
  };
  const std::unique_ptr<BIO, void (*)(BIO*)> reader(
      BIO_new_mem_buf(private_key.data(), static_cast<int>(private_key.size())), BIO_free_all);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(reader.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);

  const bool is_rsa = key && EVP_PKEY_get_base_id(key.get()) == EVP_PKEY_RSA;
  std::size_t size = is_rsa ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, '\0');
  const bool has_signed =
      is_rsa && EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  ERR_clear_error();
  return has_signed ? std::optional(signature) : std::nullopt;
}

}  // namespace weir::auth
