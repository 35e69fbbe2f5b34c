#include "sim/chaos.hpp"

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// WEIR_SEEDS=5000-5999 runs other seeds than CI does, and WEIR_SEEDS=17 a single one.
std::vector<int> seeds() {
  return parse<ArrayRange>(os::environment_variable("WEIR_SEEDS").value_or("1-200")).value().indexes();
}

TEST(Chaos, KeepsEveryInvariant) {
  std::map<Cause, int> causes;
  std::int64_t steps = 0;
  for (const int seed : seeds()) {
    const Scratch scratch;
    World world(scratch.database(), seed);
    SCOPED_TRACE(fmt::format("WEIR_SEEDS={}", seed));
    ASSERT_NO_THROW(run_chaos(world));
    ASSERT_THAT(world.stage.violations, IsEmpty());
    steps += world.steps();
    for (const auto& [id, job] : world.auditor.jobs()) {
      for (const Attempt& attempt : job.attempts) ++causes[attempt.cause.value()];
    }
  }
  RecordProperty("steps", std::to_string(steps));
  if (seeds().size() < 50) return;
  // A simulation in which nothing ever goes wrong would pass as well.
  for (const Cause cause : {Cause::Completed, Cause::NonZeroExit, Cause::TimeLimit, Cause::Cancelled,
                            Cause::NodeLost, Cause::Interrupted, Cause::Preempted}) {
    EXPECT_GT(causes[cause], 10) << to_text(cause);
  }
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
  for (int seed = 1; seed <= 50; ++seed) {
    const Scratch scratch;
    World world(scratch.database(), seed);
    world.stage.sabotage = sabotage;
    run_chaos(world);
    if (!world.stage.violations.empty()) return world.stage.violations.front();
  }
  return "none";
}

TEST(Chaos, NoticesPlantedBugs) {
  EXPECT_THAT(first_violation(Sabotage::ReplyBeforeCommit), HasSubstr("invariant 1:"));
  EXPECT_THAT(first_violation(Sabotage::ActBeforeCommit), testing::ContainsRegex("invariant [345]:"));
  EXPECT_THAT(first_violation(Sabotage::AgentHidesAttempts), testing::ContainsRegex("invariant [34]:"));
  EXPECT_THAT(first_violation(Sabotage::NewTokenOnRetry), HasSubstr("invariant 5:"));
  EXPECT_THAT(first_violation(Sabotage::FalseTermination), HasSubstr("invariant 6:"));
}

}  // namespace
}  // namespace weir::sim
