#include <gmock/gmock.h>

#include "providers/alibaba/signature.hpp"

namespace weir::providers {
namespace {

// AWS's signatures are held against botocore's in tests/clouds.
TEST(AlibabaSignature, IsThatOfTheVendorsWorkedExample) {
  const Post post{.endpoint = net::Url::parse("https://ecs.cn-shanghai.aliyuncs.com").value(),
                  .query = {{"ImageId", "win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd"},
                            {"RegionId", "cn-shanghai"}},
                  .headers = {{"x-acs-action", "RunInstances"}, {"x-acs-version", "2014-05-26"}}};
  const Post sent = alibaba::signed_with(post, {.id = "YourAccessKeyId", .secret = "YourAccessKeySecret"},
                                         parse<Time>("2023-10-26T10:22:32.000Z").value(),
                                         "3156853299f313e23d1673dc12e1703d");
  EXPECT_EQ(
      sent.headers.at("authorization"),
      "ACS3-HMAC-SHA256 Credential=YourAccessKeyId,SignedHeaders=host;x-acs-action;x-acs-content-sha256;"
      "x-acs-date;x-acs-signature-nonce;x-acs-version,"
      "Signature=06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0");
}

}  // namespace
}  // namespace weir::providers
