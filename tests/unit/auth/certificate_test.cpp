#include "auth/certificate.hpp"

#include <memory>
#include <vector>

#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "auth/crypto.hpp"

namespace weir::auth {
namespace {

using std::chrono::days;
using testing::HasSubstr;

constexpr Time kNow{std::chrono::sys_days(std::chrono::year(2026) / 11 / 5)};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<X509> first_certificate(const std::string& pem) {
  const Owned<BIO> reader(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  return {PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr), X509_free};
}

/// Verifies as strictly as Python 3.13 does.
bool verifies(const Identity& server, const Identity& ca, Time time) {
  const auto certificate = first_certificate(server.chain);
  const Owned<X509_STORE> roots(X509_STORE_new(), X509_STORE_free);
  X509_STORE_add_cert(roots.get(), first_certificate(ca.chain).get());
  const Owned<X509_STORE_CTX> verification(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(verification.get(), roots.get(), certificate.get(), nullptr);
  X509_STORE_CTX_set_flags(verification.get(), X509_V_FLAG_X509_STRICT);
  X509_STORE_CTX_set_purpose(verification.get(), X509_PURPOSE_SSL_SERVER);
  X509_STORE_CTX_set_time(verification.get(), 0, std::chrono::system_clock::to_time_t(time));
  return X509_verify_cert(verification.get()) == 1;
}

Result<Identity> issue(const Identity& ca, const std::vector<std::string>& names = {"weir.test"},
                       Time now = kNow) {
  return issue_server_identity(ca, names, now);
}

TEST(Certificate, VerifiesStrictlyUnderItsOwnCaAndNoOther) {
  const Identity ca = create_ca(kNow).value();
  const Identity server = issue(ca).value();
  EXPECT_TRUE(verifies(server, ca, kNow));
  EXPECT_FALSE(verifies(server, create_ca(kNow).value(), kNow));
  EXPECT_TRUE(server.chain.ends_with(ca.chain));
}

TEST(Certificate, ToleratesAClockThatIsUpToADayBehind) {
  const Identity ca = create_ca(kNow).value();
  const Identity server = issue(ca).value();
  EXPECT_TRUE(verifies(server, ca, kNow - 23h));
  EXPECT_FALSE(verifies(server, ca, kNow - 25h));
}

TEST(Certificate, CanStillBeIssuedAfterNineteenYears) {
  const Identity ca = create_ca(kNow).value();
  const Time later = kNow + days(19 * 365);
  EXPECT_TRUE(verifies(issue(ca, {"weir.test"}, later).value(), ca, later));
}

TEST(Certificate, NamesTheHostsAndAddressesItWasIssuedFor) {
  const Identity server =
      issue(create_ca(kNow).value(), {"Head.Test", "*.gpu.test", "127.0.0.1", "::1"}).value();
  const auto certificate = first_certificate(server.chain);
  EXPECT_EQ(X509_check_host(certificate.get(), "head.test", 0, 0, nullptr), 1);
  EXPECT_EQ(X509_check_host(certificate.get(), "a.gpu.test", 0, 0, nullptr), 1);
  EXPECT_EQ(X509_check_host(certificate.get(), "other.test", 0, 0, nullptr), 0);
  EXPECT_EQ(X509_check_ip_asc(certificate.get(), "127.0.0.1", 0), 1);
  EXPECT_EQ(X509_check_ip_asc(certificate.get(), "::1", 0), 1);
}

TEST(Certificate, IsRefusedForMalformedNames) {
  const Identity ca = create_ca(kNow).value();
  EXPECT_FALSE(issue(ca, {}));
  for (const char* name :
       {"", "a,DNS:b", "a b", "https://a", "a:7420", "a..b", "-a", "*", "[::1]", "10.0.0.256"}) {
    EXPECT_FALSE(issue(ca, {name})) << name;
  }
}

TEST(Certificate, FingerprintIsTheStartOfTheHashOfItsDer) {
  const Identity ca = create_ca(kNow).value();
  const auto certificate = first_certificate(ca.chain);
  std::string der(i2d_X509(certificate.get(), nullptr), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(certificate.get(), &out);
  EXPECT_EQ(fingerprint(ca.chain), sha256_hex(der).substr(0, 32));
  EXPECT_FALSE(fingerprint("not PEM"));
}

TEST(Certificate, AndKeyMustParseAndBelongTogether) {
  const Identity ca = create_ca(kNow).value();
  const Identity server = issue(ca).value();
  const auto complaint = [](const Identity& identity) {
    const auto checked = check_identity(identity);
    return checked ? "" : checked.error().message;
  };
  EXPECT_EQ(complaint(server), "");
  EXPECT_THAT(complaint({server.chain, ca.private_key}), HasSubstr("not that of the chain's first"));
  EXPECT_THAT(complaint({server.chain, "junk"}), HasSubstr("key cannot be read"));
  EXPECT_THAT(complaint({"", server.private_key}), HasSubstr("certificate 1"));
  EXPECT_THAT(complaint({server.chain.substr(0, server.chain.size() - 100), server.private_key}),
              HasSubstr("certificate 2"));
}

}  // namespace
}  // namespace weir::auth
