#include "protocol/wire.hpp"

#include <gtest/gtest.h>

namespace weir::protocol {
namespace {

using namespace std::string_view_literals;

// Agents of other versions read and write these texts: add to them, and change nothing.

TEST(Wire, CarriesEachMessageFromAnAgentAsPinned) {
  const std::vector<std::pair<message::FromAgent, std::string>> pinned{
      {message::Hello{.protocol = 1,
                      .agent_version = "0.1.0",
                      .name = "gpu-1",
                      .group = "lab",
                      .session = "s",
                      .boot = "b",
                      .inventory = {Cpus(7500), gibibytes(64), {{3, "GPU-a", "Tesla T4", true}}},
                      .attempts = {{4}, {5}}},
       R"({"hello":{"protocol":1,"agentVersion":"0.1.0","name":"gpu-1","group":"lab","session":"s",)"
       R"("boot":"b","inventory":{"cpus":7.5,"memory":"64Gi","gpus":[{"index":3,"uuid":"GPU-a",)"
       R"("model":"Tesla T4","simulated":true}],)"
       R"("architecture":"amd64"},"attempts":["4","5"]}})"},
      {message::Started{{4}, 1500ms}, R"({"started":{"attempt":"4","ago":"1s500ms"}})"},
      {message::Ended{{4}, {Ending::TimeLimit, 143, "late"}, 1h, 2s},
       R"({"ended":{"attempt":"4","outcome":{"ending":"timeLimit","exitCode":143,"message":"late"},)"
       R"("startedAgo":"1h","endedAgo":"2s"}})"},
      {message::Ended{.attempt = {4}},
       R"({"ended":{"attempt":"4","outcome":{"ending":"lost"},"endedAgo":"0s"}})"}};
  for (const auto& [sent, text] : pinned) {
    EXPECT_EQ(encode(sent).payload, text);
    EXPECT_FALSE(encode(sent).binary);
    EXPECT_EQ(encode(decode_from_agent({text}).value().value()).payload, text);
  }
}

TEST(Wire, CarriesEachMessageFromTheServerAsPinned) {
  const std::vector<std::pair<message::FromServer, std::string>> pinned{
      {message::Welcome{"i1", 2, {{{4}, 5'000'000'000}}},
       R"({"welcome":{"installation":"i1","epoch":2,"attempts":[{"attempt":"4","logOffset":5000000000}]}})"},
      {message::Refused{"full", true}, R"({"refused":{"reason":"full","retry":true}})"},
      {message::Start{.attempt = {4},
                      .command = {"echo", "", "\"a\"\n"},
                      .account = "ada",
                      .directory = "/data",
                      .environment = {{"A", ""}},
                      .signal = Signal::Usr1,
                      .grace = 30s,
                      .warn_after = 90min,
                      .log_limit = mebibytes(256)},
       R"({"start":{"attempt":"4","command":["echo","","\"a\"\n"],"account":"ada","directory":"/data",)"
       R"("umask":"0022",)"
       R"("environment":{"A":""},"signal":"USR1","grace":"30s","warnAfter":"1h30m","logLimit":"256Mi",)"
       R"("builtin":false,"cpus":0,"memory":"0","gang":false}})"},
      {message::Extend{{4}, 2h}, R"({"extend":{"attempt":"4","warnAfter":"2h"}})"},
      {message::Announce{{4}, "soon"}, R"({"announce":{"attempt":"4","text":"soon"}})"},
      {message::Stop{{4}}, R"({"stop":{"attempt":"4"}})"},
      {message::LogStored{{4}, 9}, R"({"logStored":{"attempt":"4","offset":9}})"},
      {message::Forget{{4}}, R"({"forget":{"attempt":"4"}})"}};
  for (const auto& [sent, text] : pinned) {
    EXPECT_EQ(encode(sent).payload, text);
    EXPECT_EQ(encode(decode_from_server({text}).value().value()).payload, text);
  }
}

TEST(Wire, CarriesALogChunkAsRawBytes) {
  const Frame frame =
      encode(message::LogChunk{.attempt = {0x0180}, .offset = 0x01'0000'00FF, .data = {'\0', '\xff'}});
  EXPECT_TRUE(frame.binary);
  EXPECT_EQ(frame.payload, "\0\0\0\0\0\0\x01\x80\0\0\0\x01\0\0\0\xff\0\xff"sv);

  const auto chunk = std::get<message::LogChunk>(decode_from_agent(frame).value().value());
  EXPECT_EQ(chunk.attempt.value, 0x0180);
  EXPECT_EQ(chunk.offset, 0x01'0000'00FF);
  EXPECT_EQ(chunk.data, "\0\xff"sv);
}

TEST(Wire, SkipsUnknownTypes) {
  EXPECT_FALSE(decode_from_agent({R"({"telemetry":[1]})"}).value());
  EXPECT_FALSE(decode_from_agent({R"({"stop":{"attempt":"4"}})"}).value());
  EXPECT_FALSE(decode_from_server({.payload = "bytes", .binary = true}).value());
}

TEST(Wire, SkipsUnknownFields) {
  const auto stop = decode_from_server({R"({"stop":{"why":{"a":[]},"attempt":"4"}})"}).value().value();
  EXPECT_EQ(std::get<message::Stop>(stop).attempt.value, 4);
}

TEST(Wire, RefusesMalformedText) {
  for (const char* text : {"", "{", "[1]", "{}", R"({"started":{},"ended":{}})", R"({"started":4})",
                           R"({"started":{"attempt":"-4"}})", R"({"started":{"ago":"soon"}})"}) {
    EXPECT_FALSE(decode_from_agent({text})) << text;
  }
}

TEST(Wire, RefusesAFrameThatWouldTakeFarMoreMemoryThanItsSize) {
  std::string text = R"({"novel":[0)";
  while (text.size() < kLargestFrame / 4) text += ",0";
  EXPECT_FALSE(decode_from_agent({text + "]}"}));
}

TEST(Wire, RefusesALogChunkThatIsOutOfRange) {
  EXPECT_FALSE(decode_from_agent({.payload = std::string(15, '\0'), .binary = true}));
  EXPECT_FALSE(decode_from_agent(encode(message::LogChunk{.attempt = {-1}})));
  EXPECT_FALSE(decode_from_agent(encode(message::LogChunk{.offset = -1})));
  EXPECT_TRUE(decode_from_agent(encode(message::LogChunk{.data = std::string(kLargestLogChunk, 'x')})));
  EXPECT_FALSE(decode_from_agent(encode(message::LogChunk{.data = std::string(kLargestLogChunk + 1, 'x')})));
}

}  // namespace
}  // namespace weir::protocol
