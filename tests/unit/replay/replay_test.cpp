#include "replay/replay.hpp"

#include <gmock/gmock.h>

#include "replay/summary.hpp"

namespace weir::replay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string resource(std::string_view kind, std::string_view name, std::string_view spec) {
  return fmt::format("---\n{{apiVersion: weir/v1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}\n", kind,
                     name, spec);
}

/// The default group, whose nodes have 8 GPUs and cost 1 a second.
std::string group(std::string_view settings) {
  return resource("NodeGroup", "default",
                  fmt::format("{}, instanceTypes: [{{name: big, cpus: 64, memory: 1Ti, gpus: {{model: h100, "
                              "count: 8}}, pricePerHour: 3600}}]",
                              settings));
}

std::string owned(int nodes) {
  return group(fmt::format("provider: static, minNodes: {}", nodes));
}

struct Replayed {
  Trace trace;
  History history;

  Summary summary() const { return summarise("", trace, history); }

  /// "a 0-100 completed 8+4", for each attempt.
  std::vector<std::string> attempts() const {
    std::vector<std::string> lines;
    for (std::size_t index = 0; index < trace.size(); ++index) {
      for (const auto& [period, cause, ranks] : history.jobs[index].attempts) {
        std::string& line = lines.emplace_back(fmt::format("{} {}-{} {} ", trace[index].id,
                                                           period.from.time_since_epoch() / 1s,
                                                           period.to.time_since_epoch() / 1s, cause));
        for (const RankRecord& rank : ranks) line += to_text(rank.gpus) + '+';
        line.pop_back();
      }
    }
    return lines;
  }
};

Result<Replayed> try_replay(std::string_view cluster, std::string_view rows, const Options& options = {}) {
  Trace trace = WEIR_TRY(parse_trace(
      "jobs.csv", fmt::format("id,submit,duration,total_gpus,priority,time_limit,workspace\n{}", rows)));
  History history = WEIR_TRY(replay(WEIR_TRY(Cluster::parse("cluster.yaml", cluster)), trace, options));
  return Replayed{.trace = std::move(trace), .history = std::move(history)};
}

Replayed run(std::string_view cluster, std::string_view rows, const Options& options = {}) {
  Result<Replayed> replayed = try_replay(cluster, rows, options);
  EXPECT_TRUE(replayed) << replayed.error().message;
  return std::move(replayed).value_or(Replayed{});
}

std::string refusal(std::string_view cluster, const Options& options = {}) {
  const Result<Replayed> replayed = try_replay(cluster, "a,0,1,1", options);
  return replayed ? "accepted" : replayed.error().message;
}

TEST(Replay, StartsAJobInTheInstantThatAnotherEnds) {
  const Replayed replayed = run(owned(1), "a,0,100,8\nb,10,50,8\nc,150,0,8");
  EXPECT_THAT(replayed.attempts(),
              ElementsAre("a 0-100 completed 8", "b 100-150 completed 8", "c 150-150 completed 8"));
  const Summary summary = replayed.summary();
  EXPECT_EQ(summary.all.mean_wait, Figure(30'000));
  EXPECT_EQ(summary.all.median_wait, Figure());
  EXPECT_EQ(summary.all.worst_wait, Figure(90'000));
  EXPECT_EQ(summary.all.mean_completion, Figure(80'000));
  EXPECT_EQ(summary.gpu_use, Figure(100'000));
  ASSERT_EQ(summary.cost.size(), 1);
  EXPECT_EQ(std::pair(summary.cost[0].basis, to_text(summary.cost[0].amount)),
            std::pair(Basis::Internal, std::string("150.00")));
}

TEST(Replay, EndsAJobBeforeAnArrivalOfTheSameInstantCanPreemptIt) {
  EXPECT_THAT(run(owned(1), "a,0,100,8,1\nb,100,5,8,300").attempts(),
              ElementsAre("a 0-100 completed 8", "b 100-105 completed 8"));
}

TEST(Replay, RunsGangsSharesAndAuxiliaryJobs) {
  EXPECT_THAT(run(owned(3), "gang,0,10,20\nshare,0,10,0.25\naux,0,10,0").attempts(),
              ElementsAre("gang 0-10 completed 8+8+4", "share 0-10 completed 0.25", "aux 0-10 completed 0"));
}

TEST(Replay, LetsAPreemptedGangKeepItsProgressAndPayThePenaltyOnce) {
  const Replayed replayed = run(owned(2), "low,0,1000,16,1\nhigh,400,100,16,300", {.restart_penalty = 25s});
  EXPECT_THAT(replayed.attempts(), ElementsAre("low 0-400 preempted 8+8", "low 500-1125 completed 8+8",
                                               "high 400-500 completed 8+8"));
  const Summary summary = replayed.summary();
  EXPECT_EQ(summary.all.worst_wait, Figure(100'000));
  EXPECT_EQ(summary.all.preemptions, 1);
  // 25 of 1125 seconds.
  EXPECT_EQ(summary.lost_to_restarts, Figure(2'222));
}

TEST(Replay, StopsAJobAtItsTimeLimit) {
  const Replayed replayed = run(owned(1), "over,0,100,1,,60\nexact,0,60,1,,60");
  EXPECT_THAT(replayed.attempts(), ElementsAre("over 0-60 timeLimit 1", "exact 0-60 completed 1"));
  EXPECT_EQ(replayed.summary().timed_out, 1);
}

TEST(Replay, RentsANodeWaitsForItsBootAndGivesItBack) {
  const Replayed replayed =
      run(group("provider: local, scaleDownAfter: 2d"), "a,1000,100,8", {.boot_time = 45s});
  EXPECT_THAT(replayed.attempts(), ElementsAre("a 1045-1145 completed 8"));
  ASSERT_EQ(replayed.history.nodes.size(), 1);
  const Period rental = replayed.history.nodes[0].rental.value();
  EXPECT_EQ(std::pair(rental.from, rental.to), std::pair(Time(1000s), Time(1145s + 48h)));
  EXPECT_EQ(replayed.summary().cost.at(0).basis, Basis::Cash);
}

TEST(Replay, EndsThoughARentedNodeIsKeptForGood) {
  const Replayed replayed = run(group("provider: local, scaleDownAfter: never"), "a,0,100,8");
  EXPECT_EQ(replayed.history.nodes.at(0).rental.value().to, Time(220s));
}

TEST(Replay, NamesTheJobsThatAreRefusedOrCanNeverStart) {
  const std::string cluster = owned(1) + resource("NodeGroup", "empty", "provider: static") +
                              resource("Pool", "empty", "nodeGroups: [empty]") +
                              resource("Workspace", "lost", "defaultPool: empty");
  const Summary summary = run(cluster, "huge,0,1,64\nwaits,0,1,1,,,lost\nfine,0,1,1").summary();
  EXPECT_EQ(std::tuple(summary.all.jobs, summary.all.finished, summary.refused, summary.stuck),
            std::tuple(3, 1, 1, 1));
  ASSERT_EQ(summary.unfinished.size(), 2);
  EXPECT_THAT(summary.unfinished[0].jobs, ElementsAre("huge"));
  EXPECT_THAT(summary.unfinished[1].jobs, ElementsAre("waits"));
  EXPECT_THAT(summary.unfinished[1].message, HasSubstr("give its static group minNodes"));
}

TEST(Replay, PassesOverWhatNoJobOfATraceDependsOn) {
  const std::string cluster = owned(1) + resource("Template", "debug", "timeLimit: 5s") +
                              resource("NodeClass", "fast", "") +
                              resource("NodeGroup", "cloud",
                                       "provider: aws, nodeClass: fast, maxNodes: 1, instanceTypes: "
                                       "[p5.48xlarge], aws: {region: us-east-1}") +
                              resource("Workspace", "default", "templates: [debug], defaultTemplate: debug");
  EXPECT_THAT(run(cluster, "a,0,9,1").attempts(), ElementsAre("a 0-9 completed 1"));
}

TEST(Replay, MakesUpWorkspacesUnderAnyNameWithTheDefaultOnesPool) {
  const std::string cluster = owned(1) +
                              resource("Pool", "short", "nodeGroups: [default], defaultTimeLimit: 5s") +
                              resource("Workspace", "default", "defaultPool: short");
  const Replayed replayed = run(cluster, "a,0,9,1,,,R&D lab");
  EXPECT_THAT(replayed.attempts(), ElementsAre("a 0-5 timeLimit 1"));
  EXPECT_EQ(replayed.summary().by_workspace.at(0).name, "R&D lab");
}

TEST(Replay, ClassesJobsByPowersOfTwo) {
  std::vector<std::string> names;
  for (const Cohort& cohort :
       run(owned(2), "a,0,1,9\nb,0,1,3\nc,0,1,4\nd,0,1,0.5\ne,0,1,0\nf,0,1,1").summary().by_size)
    names.push_back(cohort.name);
  EXPECT_THAT(names, ElementsAre("0", "share", "1", "3 to 4", "9 to 16"));
}

TEST(Replay, NamesTheLineOfAFaultInTheCluster) {
  EXPECT_THAT(refusal(owned(1) + resource("Pool", "p", "nodeGroups: [nowhere]")),
              HasSubstr("cluster.yaml:4"));
  EXPECT_THAT(refusal(owned(1) + resource("Pool", "p", "nodeGrops: []")), HasSubstr("nodeGroups"));
  EXPECT_THAT(refusal(owned(1) + owned(2)), HasSubstr("declared twice"));
  EXPECT_THAT(refusal(resource("Job", "j", "")), HasSubstr("has no \"Job\""));
  EXPECT_THAT(refusal(resource("NodeGroup", "g", "provider: static, minNodes: 1")), HasSubstr("list a type"));
  EXPECT_THAT(refusal(owned(0)), HasSubstr("there are no nodes"));
  EXPECT_THAT(refusal(group("provider: local"), {.boot_time = 1h}), HasSubstr("bootTimeout"));
}

}  // namespace
}  // namespace weir::replay
