#include "net/url.hpp"

#include <gmock/gmock.h>

namespace weir::net {
namespace {

TEST(Url, IsPrintedInOneForm) {
  EXPECT_EQ(Url::parse(" HTTPS://Head.Test:443/\n")->print(), "https://head.test");
  EXPECT_EQ(Url::parse("http://127.0.0.1:7420")->print(), "http://127.0.0.1:7420");
  EXPECT_EQ(Url::parse("https://[::1]:7420/behind/proxy/")->print(), "https://[::1]:7420/behind/proxy");
  EXPECT_EQ(Url::parse("http://[::1]")->address, (Address{.host = "::1", .port = 80}));
}

TEST(Url, IsRefusedIfMalformed) {
  for (const char* text :
       {"", "head:7420", "ftp://head", "http://", "http://:80", "http://head:0", "http://head:65536",
        "http://head:", "http://::1", "http://[head]", "http://a b", "http://head/?x=1"}) {
    EXPECT_FALSE(Url::parse(text)) << text;
  }
}

TEST(Url, WithAPasswordIsRefusedWithoutBeingRepeated) {
  EXPECT_THAT(Url::parse("https://me:hunter2@head").error().message,
              testing::Not(testing::HasSubstr("hunter2")));
}

TEST(Address, NeedsAPortButNoHost) {
  EXPECT_EQ(Address::parse("[::]:0")->print(), "[::]:0");
  EXPECT_EQ(Address::parse(":7420")->print(), "0.0.0.0:7420");
  for (const char* text : {"", "7420", "localhost", "[::1]", "::1", "a:-1"})
    EXPECT_FALSE(Address::parse(text)) << text;
}

TEST(Address, IsLoopbackOnlyIfNoLookupCouldSayOtherwise) {
  for (const char* host : {"localhost", "127.0.0.1", "127.8.9.10", "::1"}) {
    EXPECT_TRUE(Address{host}.is_loopback()) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "128.0.0.1", "127.0.0.1.test", "localhost.test"}) {
    EXPECT_FALSE(Address{host}.is_loopback()) << host;
  }
}

TEST(PercentEncoding, CarriesEveryByte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(percent_decode(percent_encode(bytes)), bytes);
  EXPECT_EQ(percent_encode("a b/c~"), "a%20b%2Fc~");
}

TEST(PercentEncoding, RefusesBrokenEscapes) {
  for (const char* text : {"%", "a%2", "%zz", "%-1", "%2g"}) EXPECT_FALSE(percent_decode(text)) << text;
}

TEST(Path, IsSplitBeforeItIsDecoded) {
  EXPECT_THAT(parse_path("/jobs//a%2Fb+c/").value(), testing::ElementsAre("jobs", "a/b+c"));
}

TEST(Query, KeepsOrderRepeatsAndEmptyValues) {
  const Query query = Query::parse("id=1&all&id=2&&name=a+b%26c=d").value();
  EXPECT_EQ(query.find("id"), "1");
  EXPECT_EQ(query.find("all"), "");
  EXPECT_EQ(query.find("none"), std::nullopt);
  EXPECT_EQ(query.print(), "?id=1&all=&id=2&name=a%20b%26c%3Dd");
  EXPECT_EQ(Query{}.print(), "");
}

}  // namespace
}  // namespace weir::net
