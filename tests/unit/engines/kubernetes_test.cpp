#include <gmock/gmock.h>

#include "engines/kubernetes/standing.hpp"
#include "engines/kubernetes/transcript.hpp"
#include "manifest/json.hpp"

namespace weir::engines::kubernetes {
namespace {

using ::testing::HasSubstr;

manifest::Value json(std::string_view text) {
  return manifest::read_json("test", text).value();
}

TEST(KubernetesQuantity, IsReadInEveryNotation) {
  const auto thousandths = [](std::string_view text) { return Part(json(Json(text).text())).quantity(1000); };
  EXPECT_EQ(thousandths("1500m"), 1500);
  EXPECT_EQ(thousandths("2.5"), 2500);
  EXPECT_EQ(thousandths("1k"), 1'000'000);
  EXPECT_EQ(thousandths("1.5Ki"), 1'536'000);
  EXPECT_EQ(thousandths("12e3"), 12'000'000);
  EXPECT_EQ(thousandths("250000000n"), 250);
  EXPECT_EQ(thousandths("lots"), 0);
  EXPECT_EQ(thousandths("1x"), 0);
  EXPECT_GT(thousandths("9999999Ei"), 0);
}

TEST(KubernetesTime, HonoursItsZone) {
  EXPECT_EQ(Part(json(R"("2026-11-05T01:30:00.25-08:00")")).time(),
            parse<Time>("2026-11-05T09:30:00.000Z").value());
  EXPECT_EQ(Part(json(R"("soon")")).time(), std::nullopt);
}

TEST(KubernetesLoad, CountsInitContainersAndSidecarsAsTheSchedulerDoes) {
  const manifest::Value pod = json(R"({"spec": {"overhead": {"cpu": "100m"},
      "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}},
                         {"resources": {"requests": {"cpu": "4"}}}],
      "containers": [{"resources": {"requests": {"cpu": "2", "gpu": "2"}}}]}})");
  EXPECT_EQ(read_load(Part(pod), "gpu").claim, (Claim{.gpus = whole_gpus(2), .cpus = Cpus(5100)}));
}

constexpr LogLimit kRoomy{.start = 1000, .end = 100};

std::string line(int second, std::string_view text) {
  return fmt::format("2026-11-05T09:30:{:02}.000000000Z {}", second, text);
}

Mark mark(int second, std::int64_t offset) {
  return Mark::parse(fmt::format("{} {}", offset, line(second, "").substr(0, 30))).value();
}

TEST(KubernetesTranscript, GainsEachByteOnceWhereverAReadingBreaksOff) {
  const std::string log = line(1, "one\n") + line(2, "two words\n") + line(2, "\n") + line(3, "last");
  for (std::size_t cut = 0; cut <= log.size(); ++cut) {
    Transcript transcript(kRoomy, 0, false);
    ASSERT_TRUE(transcript.read(log.substr(0, cut)));
    transcript.rewind(transcript.mark());
    for (const char letter : log) ASSERT_TRUE(transcript.read({&letter, 1}));
    EXPECT_EQ(transcript.take().second, "one\ntwo words\n\nlast") << cut;
  }
}

TEST(KubernetesTranscript, GoesOnFromItsMarkInAFileThatWasRotatedBeforeIt) {
  Transcript transcript(kRoomy, 504, false);
  transcript.rewind(mark(5, 500));
  ASSERT_TRUE(transcript.read(line(4, "old\n") + line(5, "had\n") + line(6, "new\n")));
  EXPECT_EQ(transcript.take(), std::pair(std::int64_t{504}, std::string("new\n")));
}

TEST(KubernetesTranscript, SaysSoIfItsMarkWasRotatedAway) {
  Transcript transcript(kRoomy, 504, false);
  transcript.rewind(mark(5, 500));
  ASSERT_TRUE(transcript.read(line(9, "later\n")));
  EXPECT_THAT(transcript.take().second, ::testing::EndsWith("may be missing here]\nlater\n"));
  EXPECT_TRUE(transcript.take_mark());
}

TEST(KubernetesTranscript, AddsTheEndOfALongOutputOnlyOnce) {
  constexpr LogLimit kTight{.start = 4, .end = 3};
  const auto gained = [&](std::int64_t stored) {
    Transcript transcript(kTight, stored, false);
    EXPECT_TRUE(transcript.read(line(1, "0123456789abcdef")));
    transcript.finish();
    return transcript.take().second;
  };
  EXPECT_EQ(gained(0), "0123" + LogLimit::note(9) + "def");
  EXPECT_EQ(gained(4), LogLimit::note(9) + "def");
  EXPECT_EQ(gained(std::ssize(gained(0))), "");
}

TEST(KubernetesTranscript, TakesNoExcuseOfTheKubeletsForOutput) {
  Transcript transcript(kRoomy, 0, false);
  EXPECT_FALSE(transcript.read("unable to retrieve container logs"));
  EXPECT_EQ(transcript.take().second, "");
}

const Time kNow = parse<Time>("2026-11-05T09:30:00.000Z").value();

Pod ended(int code) {
  return {.node = "n1", .is_finished = true, .started_at = kNow - 1h, .exit = Exit{.code = code, .at = kNow}};
}

engine::Report end_of(const std::vector<Pod>& pods) {
  engine::Report report;
  explain_end({.ranks = static_cast<int>(pods.size())}, BatchJob{}, pods, report);
  return report;
}

TEST(KubernetesEnd, FollowsFromWhatTheKubeletDid) {
  const auto cause = [](Reason status) {
    Pod pod = ended(137);
    pod.status = std::move(status);
    return end_of({pod}).cause;
  };
  EXPECT_EQ(cause({}), Cause::NonZeroExit);
  EXPECT_EQ(cause({"DeadlineExceeded", ""}), Cause::TimeLimit);
  EXPECT_EQ(cause({"Evicted", "The node was low on resource: memory."}), Cause::Interrupted);
  EXPECT_EQ(cause({"Evicted", R"(Usage of EmptyDir volume "volume-0" exceeds the limit "1Gi".)"}),
            Cause::NonZeroExit);
}

TEST(KubernetesEnd, IsAPreemptionOnlyIfThatCameFirst) {
  Pod pod = ended(0);
  pod.deleted_at = kNow + 1min;
  pod.disruption = Reason{"PreemptionByScheduler", "for a higher priority"};
  pod.disrupted_at = kNow - 1s;
  EXPECT_EQ(end_of({pod}).cause, Cause::Interrupted);
  pod.disrupted_at = kNow + 1min;
  EXPECT_EQ(end_of({pod}).cause, Cause::Completed);
}

TEST(KubernetesEnd, IsALostNodeIfThePodWasCollectedWithoutAnExitCode) {
  const Pod pod{
      .node = "n1", .is_finished = true, .disruption = Reason{"DeletionByPodGC", "node no longer exists"}};
  EXPECT_EQ(end_of({pod}).cause, Cause::NodeLost);
}

TEST(KubernetesEnd, BlamesTheRankThatFailedAndNotThoseStoppedForIt) {
  std::vector<Pod> pods{ended(143), ended(3)};
  pods[0].was_stopped = true;
  pods[1].rank = 1;
  const engine::Report report = end_of(pods);
  EXPECT_EQ(std::tuple(report.cause, report.exit_code, report.failed_rank),
            std::tuple(Cause::NonZeroExit, 3, 1));
}

TEST(KubernetesPod, OnASilentNodeIsOverOnlyOnceItIsDeletedByForce) {
  Pod pod{.node = "n1", .deleted_at = kNow, .grace_seconds = 30};
  EXPECT_FALSE(pod.is_over(kNow + 24h));
  pod.grace_seconds = 0;
  EXPECT_FALSE(pod.is_over(kNow + 1s));
  EXPECT_TRUE(pod.is_over(kNow + 1min));
}

TEST(KubernetesPod, WaitsAWhileForARegistryThatMayBeBusy) {
  const Pod pod{.admitted_at = kNow, .waiting = {"ImagePullBackOff", "429 Too Many Requests"}};
  EXPECT_EQ(start_failure(pod, kNow + 1min), std::nullopt);
  EXPECT_THAT(start_failure(pod, kNow + 10min).value(), HasSubstr("429"));
}

}  // namespace
}  // namespace weir::engines::kubernetes
