#include "server/user_data.hpp"

#include <gmock/gmock.h>

#include "auth/certificate.hpp"
#include "auth/token.hpp"
#include "os/process.hpp"
#include "os/scratch.hpp"

namespace weir::server {
namespace {

/// A launch with each text as long as it may be.
LaunchRequest largest_launch(ProviderKind cloud, bool in_container) {
  LaunchRequest launch{.node_name = std::string(80, 'n'), .group = std::string(63, 'g')};
  launch.offer.site = {.provider = cloud, .region = "ap-southeast-1"};
  launch.offer.type.gpus.count = 8;
  LaunchSettings& settings = launch.settings;
  settings.orphan_after = Timeout{6h};
  settings.server_url = "https://" + std::string(247, 's');
  settings.pre_join = R"sh(echo "$(id)" `id` 'a\' )sh";
  settings.pre_join.append(kLargestPreJoin - shell_quoted(settings.pre_join).size(), '#');
  if (in_container) settings.agent = {std::string(255, 'i'), std::string(64, 'r'), std::string(64, 'n')};
  if (cloud == ProviderKind::Aws)
    settings.aws = {.log_group = std::string(512, 'l'), .log_stream = std::string(512, 's')};
  return launch;
}

class UserData : public testing::TestWithParam<std::tuple<ProviderKind, bool>> {
 protected:
  const LaunchRequest launch_ = std::apply(largest_launch, GetParam());
  const std::string script_ = user_data(
      launch_, {.server_url = launch_.settings.server_url,
                .join_token = auth::Token::mint(auth::TokenKind::Launch, std::string(48, 'p')).print(),
                .ca_certificate = os::must(auth::create_ca(Time(500'000h))).chain});
};

TEST_P(UserData, FitsEveryCloudWithTheLargestSettings) {
  ASSERT_TRUE(check_bootstrap(launch_.settings));
  EXPECT_LT(script_.size(), 16'000);
}

TEST_P(UserData, PassesShellcheck) {
  const os::Scratch scratch;
  const os::Captured verdict =
      os::must(os::run_command({"shellcheck", scratch.write("user-data", script_)}, os::kPatience));
  EXPECT_EQ(verdict.exit_code, 0) << verdict.output;
}

INSTANTIATE_TEST_SUITE_P(Clouds, UserData,
                         testing::Combine(testing::Values(ProviderKind::Aws, ProviderKind::Gcp,
                                                          ProviderKind::Alibaba),
                                          testing::Bool()));

}  // namespace
}  // namespace weir::server
