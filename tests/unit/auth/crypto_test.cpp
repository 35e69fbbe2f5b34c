#include "auth/crypto.hpp"

#include <gmock/gmock.h>

namespace weir::auth {
namespace {

TEST(Crypto, Sha256MatchesTheVectorsOfFips180) {
  EXPECT_EQ(sha256_hex(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Crypto, HmacMatchesTheVectorsOfRfc4231) {
  EXPECT_EQ(hmac_sha256_hex("Jefe", "what do ya want for nothing?"),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(
      hmac_sha256_hex(std::string(131, '\xaa'), "Test Using Larger Than Block-Size Key - Hash Key First"),
      "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(Crypto, RandomHexHasTwoDigitsForEachByteAndDoesNotRepeat) {
  EXPECT_THAT(random_hex(16), testing::MatchesRegex("[0-9a-f]{32}"));
  EXPECT_NE(random_hex(16), random_hex(16));
}

TEST(Crypto, HexCarriesEveryByteAndNothingElseIsHex) {
  const std::string bytes("\x00\x7f\x80\xff", 4);
  EXPECT_EQ(to_hex(bytes), "007f80ff");
  EXPECT_EQ(from_hex("007f80ff"), bytes);
  for (const char* text : {"0", "0g", "-1", "+1", " 1", "0x"}) EXPECT_FALSE(from_hex(text)) << text;
}

TEST(Crypto, OnlyTheSameTextIsEqual) {
  EXPECT_TRUE(constant_time_equal("secret", "secret"));
  EXPECT_FALSE(constant_time_equal("secret", "secreT"));
  EXPECT_FALSE(constant_time_equal("secret", "secre"));
}

TEST(Base64, IsPaddedExceptInUrls) {
  EXPECT_EQ(to_base64(""), "");
  EXPECT_EQ(to_base64("abc"), "YWJj");
  EXPECT_EQ(to_base64("\xFB\xFF"), "+/8=");
  EXPECT_EQ(to_base64_url("\xFB\xFF"), "-_8");
}

}  // namespace
}  // namespace weir::auth
