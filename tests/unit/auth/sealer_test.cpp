#include "auth/sealer.hpp"

#include <gmock/gmock.h>

#include "auth/crypto.hpp"

namespace weir::auth {
namespace {

using testing::HasSubstr;

Sealer new_sealer() {
  return Sealer::from_hex(random_hex(Sealer::kMasterKeyBytes)).value();
}

TEST(Sealer, OpensWhatItSealed) {
  const Sealer sealer = new_sealer();
  for (const std::string& plain : {std::string(), std::string("a\0b", 3), random_bytes(100'000)}) {
    EXPECT_EQ(sealer.open(sealer.seal(plain)), plain);
  }
}

TEST(Sealer, SealsToPrintableTextThatDiffersEveryTime) {
  const Sealer sealer = new_sealer();
  EXPECT_THAT(sealer.seal("password"), testing::MatchesRegex("v1\\.[0-9a-f]+"));
  EXPECT_NE(sealer.seal("password"), sealer.seal("password"));
}

TEST(Sealer, SealsAlikeOnlyTheSameTextOfTheSameOwner) {
  const Sealer sealer = new_sealer();
  const std::string sealed = sealer.seal_alike("ada", "password");
  EXPECT_EQ(sealer.open(sealed), "password");
  EXPECT_EQ(sealer.seal_alike("ada", "password"), sealed);
  const auto nonce_of = [](const std::string& text) { return text.substr(3, 24); };
  for (const std::string& other :
       {sealer.seal_alike("bob", "password"), sealer.seal_alike("ada", "passworD"),
        sealer.seal_alike("adap", "assword"), new_sealer().seal_alike("ada", "password")}) {
    EXPECT_NE(nonce_of(other), nonce_of(sealed));
  }
}

TEST(Sealer, RefusesTextThatWasChangedOrCutAnywhere) {
  const Sealer sealer = new_sealer();
  const std::string sealed = sealer.seal("password");
  for (std::size_t index = 0; index < sealed.size(); ++index) {
    std::string changed = sealed;
    changed[index] = changed[index] == '0' ? '1' : '0';
    EXPECT_FALSE(sealer.open(changed)) << index;
    EXPECT_FALSE(sealer.open(sealed.substr(0, index))) << index;
  }
}

TEST(Sealer, RefusesWhatAnotherMasterKeySealed) {
  const auto opened = new_sealer().open(new_sealer().seal("password"));
  ASSERT_FALSE(opened);
  EXPECT_THAT(opened.error().message, HasSubstr("another master key"));
}

TEST(Sealer, SignaturesDependOnKeyPurposeAndTextAlone) {
  const std::string key = random_hex(Sealer::kMasterKeyBytes);
  const Sealer sealer = Sealer::from_hex(key).value();
  EXPECT_EQ(sealer.sign("launch", "7"), Sealer::from_hex(key + "\n")->sign("launch", "7"));
  EXPECT_NE(sealer.sign("launch", "7"), sealer.sign("launch", "8"));
  EXPECT_NE(sealer.sign("launch", "7"), sealer.sign("launch7", ""));
  EXPECT_NE(sealer.sign("launch", "7"), new_sealer().sign("launch", "7"));
}

TEST(Sealer, NeedsAWholeMasterKey) {
  EXPECT_FALSE(Sealer::from_hex(""));
  EXPECT_FALSE(Sealer::from_hex(random_hex(31)));
  EXPECT_FALSE(Sealer::from_hex(std::string(64, 'z')));
}

}  // namespace
}  // namespace weir::auth
