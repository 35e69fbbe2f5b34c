#include <gmock/gmock.h>

#include "model/node_group.hpp"
#include "model/people.hpp"

namespace weir {
namespace {

std::string field_at_fault(const Result<>& checked) {
  return checked ? "none" : checked.error().field;
}

std::string fault_in(const LaunchSettings& settings) {
  return field_at_fault(check_bootstrap(settings));
}

/// What follows the script's own place in the field at fault.
std::string fault_in_script(const LifecycleScript& script) {
  constexpr std::string_view kPlace = "spec.lifecycle.nodeReady[0]";
  const std::string field = fault_in({.lifecycle = Lifecycle{.node_ready = {script}}});
  return field.starts_with(kPlace) ? field.substr(kPlace.size()) : field;
}

TEST(Bootstrap, AServerUrlIsAUrlAndNothingElse) {
  for (const char* url :
       {"https://weir.example.org:7420", "https://[2001:db8::1]/weir", "http://127.0.0.1:1"})
    EXPECT_EQ(fault_in({.server_url = url}), "none") << url;
  for (const char* url :
       {"weir.example.org", "ftp://a.b", "https://", "https://a b", "https://u:p@a.b", "https://a?b"})
    EXPECT_EQ(fault_in({.server_url = url}), "spec.serverUrl") << url;
}

TEST(Bootstrap, PreJoinIsMeasuredAsTheUserDataHoldsIt) {
  EXPECT_EQ(fault_in({.pre_join = std::string(kLargestPreJoin - 2, 'x')}), "none");
  EXPECT_EQ(fault_in({.pre_join = std::string(kLargestPreJoin - 1, 'x')}), "spec.preJoin");
  EXPECT_EQ(fault_in({.pre_join = std::string(kLargestPreJoin / 4, '\'')}), "spec.preJoin");
}

TEST(Bootstrap, NoSettingOfTheContainerCanPassForAnOption) {
  EXPECT_EQ(fault_in({.agent = AgentSettings{"r.io:5000/a/b@sha256:0f", "nvidia", "host"}}), "none");
  EXPECT_EQ(fault_in({.agent = AgentSettings{"--privileged"}}), "spec.agent.image");
  EXPECT_EQ(fault_in({.agent = AgentSettings{"a", "b c"}}), "spec.agent.runtime");
  EXPECT_EQ(fault_in({.agent = AgentSettings{"a", "", "$x"}}), "spec.agent.network");
}

TEST(Bootstrap, AScriptHasOneWellFormedSource) {
  EXPECT_EQ(fault_in_script({.name = "a"}), "");
  EXPECT_EQ(fault_in_script({.name = "a", .location = "s3://b/k", .text = "true"}), "");
  for (const char* location : {"s3://b/a key", "https://a.b/c?d=e%20f"})
    EXPECT_EQ(fault_in_script({.name = "a", .location = location}), "none") << location;
  for (const char* location :
       {"s3://b/", "s3:///k", "http://a.b/c", "https://host/c", "https://a.b/c d", "/bin/x"})
    EXPECT_EQ(fault_in_script({.name = "a", .location = location}), ".location") << location;
  EXPECT_EQ(fault_in_script({.name = "a", .location = "https://a.b", .s3_version_id = "1"}), ".s3VersionId");
  EXPECT_EQ(fault_in_script({.name = "a", .checksum = std::string(64, 'F'), .text = "true"}), "none");
  EXPECT_EQ(fault_in_script({.name = "a", .checksum = std::string(64, 'g'), .text = "true"}), ".checksum");
}

TEST(Bootstrap, ScriptsKeepToTheirLimits) {
  const LifecycleScript sound{.name = "Mount 1_a-b", .text = "true"};
  EXPECT_EQ(fault_in_script(sound), "none");
  EXPECT_EQ(fault_in_script({.name = "../a", .text = "true"}), ".name");
  EXPECT_EQ(fault_in_script({.name = std::string(65, 'a'), .text = "true"}), ".name");
  EXPECT_EQ(fault_in_script({.name = "a", .text = "true", .arguments = std::vector<std::string>(21)}),
            ".arguments");
  EXPECT_EQ(fault_in_script({.name = "a", .text = "true", .arguments = {std::string(257, 'a')}}),
            ".arguments[0]");
  EXPECT_EQ(fault_in({.lifecycle = Lifecycle{{sound}, {sound}}}), "spec.lifecycle.nodeReady[0].name");
  EXPECT_EQ(fault_in({.lifecycle = Lifecycle{std::vector(21, sound)}}), "spec.lifecycle.nodeBootstrapped");
}

TEST(Bootstrap, AnAccountsNumbersAreOnesThatItCanHave) {
  const auto fault = [](UserSpec user) { return field_at_fault(complete(user)); };
  EXPECT_EQ(fault({.unix_account = "ada", .uid = 0, .gid = 0xFFFF'FFFE}), "none");
  EXPECT_EQ(fault({.unix_account = "ada", .uid = -1}), "spec.uid");
  EXPECT_EQ(fault({.unix_account = "ada", .gid = 0xFFFF'FFFF}), "spec.gid");
  EXPECT_EQ(fault({.uid = 1000}), "spec.uid");
}

}  // namespace
}  // namespace weir
