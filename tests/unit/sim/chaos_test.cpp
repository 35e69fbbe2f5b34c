#include "sim/chaos.hpp"

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;

/// WEIR_SEEDS=5000-5999 runs other seeds than CI does, and WEIR_SEEDS=17 a single one.
std::vector<int> seeds() {
  return parse<ArrayRange>(os::environment_variable("WEIR_SEEDS").value_or("1-300")).value().indexes();
}

void tally(const JobSpec& spec, const Attempt& attempt, ByName<int>& counts) {
  ++counts[(attempt.handover ? "Engine " : "Cause ") + to_text(attempt.cause.value())];
  const bool is_on_managed = attempt.handover && attempt.ranks.front().node != NodeId();
  if (is_on_managed)
    ++counts[attempt.ranks.size() > 1 ? "Managed gang" : "Managed " + to_text(*attempt.cause)];
  if (attempt.handover && attempt.ready_at) ++counts[is_on_managed ? "Managed replica" : "Engine replica"];
  if (!spec.upload.empty()) ++counts["Upload used"];
  if (!spec.checkpoint.empty() && attempt.cause == Cause::Preempted) ++counts["Checkpoint preempted"];
}

/// How often each thing has happened, such as "Job preempted", "Fault failover" or "Cause idle".
void tally(const World& world, ByName<int>& counts) {
  for (const Event& event : world.stage.history) {
    ++counts[event.kind + ' ' + event.action];
    for (const char* words : {"to keep the warm reserve", "a cheaper node will do", "for waiting pods",
                              "since its provider has added it", "its instance has left its group"})
      counts[words] += event.message.contains(words) ? 1 : 0;
  }
  for (const auto& [id, node] : world.auditor.nodes())
    counts["Managed intent called off"] += node.is_managed() && node.gone_at && !node.instance ? 1 : 0;
  for (const auto& [id, job] : world.auditor.jobs()) {
    for (const Attempt& attempt : job.attempts) tally(job.spec(), attempt, counts);
    if (!job.spec().template_name.empty()) ++counts["Template used"];
  }
}

void print_history(const World& world) {
  for (const Event& event : world.stage.history)
    fmt::print("{} {} {} {} {}\n", event.time, event.kind, event.name, event.action, event.message);
}

TEST(Chaos, KeepsEveryInvariant) {
  constexpr int kMostFailures = 20;
  const std::vector<int> all = seeds();
  ByName<int> counts;
  int failures = 0;
  for (const int seed : all) {
    const Scratch scratch;
    World world(scratch.database(), seed);
    try {
      run_chaos(world);
    } catch (const std::exception& thrown) {
      world.stage.violations.emplace_back(thrown.what());
    }
    if (all.size() == 1) print_history(world);
    if (world.stage.violations.empty()) {
      tally(world, counts);
      continue;
    }
    ADD_FAILURE() << "WEIR_SEEDS=" << seed << ": " << world.stage.violations.front();
    ASSERT_LT(++failures, kMostFailures);
  }
  if (os::environment_variable("WEIR_SEEDS")) return;
  // A simulation in which nothing ever goes wrong would pass as well.
  for (const char* what :
       {"Cause completed",    "Cause nonZeroExit", "Cause timeLimit",      "Cause cancelled",
        "Cause nodeLost",     "Cause interrupted", "Cause preempted",      "Cause leaseExpired",
        "Cause released",     "Cause idle",        "Cause unhealthy",      "Job extended",
        "Job ready",          "Template used",     "Node faulted",         "Engine completed",
        "Engine interrupted", "Engine nodeLost",   "Pool unreachable",     "Fault clockForward",
        "Fault clockBack",    "Fault nodeClock",   "Fault staleCommit",    "Fault staleWelcome",
        "Fault lateLaunch",   "Store accepted",    "Instance terminating", "Workspace budgetExhausted"}) {
    EXPECT_GE(counts[what], 5) << what;
  }
  for (const char* what : {"for waiting pods",
                           "since its provider has added it",
                           "its instance has left its group",
                           "Managed intent called off",
                           "Managed completed",
                           "Managed interrupted",
                           "Managed gang",
                           "Managed replica",
                           "Fault memberHidden",
                           "Fault memberReclaimed",
                           "Fault memberTerminated",
                           "Fault lateResize",
                           "Fault soldOut",
                           "Engine replica",
                           "Fault podReplaced",
                           "to keep the warm reserve",
                           "a cheaper node will do",
                           "Secret updated",
                           "Secret deleted",
                           "Fault secretsToAgent",
                           "Fault secretsToEngine",
                           "Upload used",
                           "Checkpoint preempted",
                           "Cause outputsLost"}) {
    EXPECT_GE(counts[what], 3) << what;
  }
}

std::vector<std::string> violations_in(int seed, Sabotage sabotage = Sabotage::None) {
  const Scratch scratch;
  World world(scratch.database(), seed);
  world.stage.sabotage = sabotage;
  run_chaos(world);
  return world.stage.violations;
}

// Each takes a coincidence that the first few hundred seeds lack.
TEST(Chaos, AGangThatGathersHoldsNoNodeThatAJobAheadHasReserved) {
  EXPECT_EQ(violations_in(15382), std::vector<std::string>());
}

TEST(Chaos, AGangThatGathersHoldsNoNodeThatAJobAheadCouldTakeBack) {
  EXPECT_EQ(violations_in(38909), std::vector<std::string>());
  EXPECT_EQ(violations_in(73504), std::vector<std::string>()) << "while a node boots for that job";
}

TEST(Chaos, ANodeThatAStartGivesANewSponsorIsOfferedAgainAtOnce) {
  EXPECT_EQ(violations_in(16584), std::vector<std::string>());
}

TEST(Chaos, GivesOneHistoryForOneSeed) {
  const auto history = [](int seed) {
    const Scratch scratch;
    World world(scratch.database(), seed);
    run_chaos(world);
    std::string text;
    for (const auto& [id, job] : world.auditor.jobs()) text += manifest::to_json(job);
    return text;
  };
  EXPECT_EQ(history(7), history(7));
  EXPECT_NE(history(7), history(8));
}

std::string first_violation(Sabotage sabotage) {
  for (int seed = 1; seed <= 300; ++seed) {
    if (const auto found = violations_in(seed, sabotage); !found.empty()) return found.front();
  }
  return "none";
}

TEST(Chaos, NoticesPlantedBugs) {
  EXPECT_THAT(first_violation(Sabotage::ReplyBeforeCommit), HasSubstr("invariant 1:"));
  EXPECT_THAT(first_violation(Sabotage::ActBeforeCommit), testing::ContainsRegex("invariant [345]:"));
  EXPECT_THAT(first_violation(Sabotage::AgentHidesAttempts), testing::ContainsRegex("invariant [34]:"));
  EXPECT_THAT(first_violation(Sabotage::StaleAttemptAccepted), HasSubstr("an exit code that is not its own"));
  EXPECT_THAT(first_violation(Sabotage::AgentForgetsEpoch), HasSubstr("obeys epoch"));
  EXPECT_THAT(first_violation(Sabotage::RestoreKeepsIds), HasSubstr("is used again"));
  EXPECT_THAT(first_violation(Sabotage::RestoreIsNotHeld), HasSubstr("should be held"));
  EXPECT_THAT(first_violation(Sabotage::NewTokenOnRetry), HasSubstr("invariant 5:"));
  EXPECT_THAT(first_violation(Sabotage::FalseTermination), HasSubstr("invariant 6:"));
  EXPECT_THAT(first_violation(Sabotage::MemberUnlistedEarly), HasSubstr("invariant 6: m-"));
}

}  // namespace
}  // namespace weir::sim
