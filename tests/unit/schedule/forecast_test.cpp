#include "schedule/forecast.hpp"

#include "rig.hpp"
#include "schedule/advice.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Forecasting : public Scheduling {
 protected:
  Situation situation() const { return scheduler.situation(kMostForecastSteps); }
  Estimate estimate_of(int job) const { return forecast(situation()).at({{job}}); }

  Question question(int job) const {
    const Line& line = *board().queue.find_line({{job}});
    return {.situation = situation(), .job = line.jobs.at({{job}}), .verdict = verdict_on(board(), {{job}})};
  }

  std::vector<std::string> remedies(Question asked) const {
    const Estimate estimate = forecast(asked.situation, asked.job.job);
    std::vector<std::string> said;
    for (const Remedy& remedy : remedies_for(std::move(asked), estimate))
      said.push_back(fmt::format("{}: {}", remedy.change, remedy.estimated_start - now()));
    return said;
  }
};

TEST_F(Forecasting, SaysWhatAnEstimateRestsOnOrWhyThereIsNone) {
  add_nodes({1});
  run_on(1, {.user = "steady"});
  const int job = submit({});
  pass();
  EXPECT_FALSE(estimate_of(job).start);
  EXPECT_THAT(estimate_of(job).note, HasSubstr("job 1 has no time limit"));

  scheduler.recall({.pool = "main", .workspace = "a", .user = "steady", .typical_run = 2h});
  EXPECT_EQ(estimate_of(job).start, kStart + 2h);
  EXPECT_THAT(estimate_of(job).note, HasSubstr("as their users' jobs have"));

  wait(3h);
  EXPECT_EQ(estimate_of(job).start, kStart + 6h) << "a job that has outlived its kind gets as long again";
}

TEST_F(Forecasting, BlamesNoJobThatIsNotInTheWay) {
  add_nodes({1});
  run_on(1, {.gpus = 0});
  put_node(1, shape_of(1), "owned", /*accepting=*/false);
  const int job = submit({});
  pass();
  EXPECT_EQ(estimate_of(job).note, "no end of another job would let it start");
}

TEST_F(Forecasting, StopsAtItsHorizon) {
  add_nodes({1});
  submit({.limit = 20 * 24h}, 3);
  pass();
  EXPECT_EQ(estimate_of(2).start, kStart + (20 * 24h));
  EXPECT_FALSE(estimate_of(3).start);
  EXPECT_THAT(estimate_of(3).note, HasSubstr("within 30d"));
}

TEST_F(Forecasting, IsMovedByAnUrgentJobAndNotByLesserOnes) {
  pool().scheduler.preemption = false;
  add_nodes({2});
  run_on(1, {.limit = 1h});
  const int job = submit({.gpus = 2, .limit = 1h});
  submit({.priority = 50, .limit = 25min}, 9);
  pass();
  EXPECT_EQ(estimate_of(job).start, kStart + 1h);
  submit({.gpus = 2, .priority = 200, .limit = 3h});
  pass();
  EXPECT_EQ(estimate_of(job).start, kStart + 4h);
}

TEST_F(Forecasting, NamesTheHoldersOfTheNodesThatWouldDo) {
  add_nodes({4});
  put_node(2, shape_of(4, "l4"));
  run_on(1, {.limit = 1h});
  run_on(1, {.gpus = 3});
  run_on(2, {});
  const int job = submit({.model = "h100"});
  pass();
  const std::vector<Holder> holders = holders_for(question(job));
  ASSERT_EQ(holders.size(), 2);
  EXPECT_EQ(holders[0].job, JobId{{2}});
  EXPECT_EQ(holders[1].expected_end, kStart + 1h);
}

TEST_F(Forecasting, FindsTheSmallestChangeOfEachKindThatHelps) {
  add_nodes({8});
  run_on(1, {.gpus = 5, .preemptible = false, .limit = 2h});
  const int large = submit({.gpus = 8, .limit = 1h});
  const int small = submit({.preemptible = false});
  pass();
  EXPECT_THAT(remedies(question(small)),
              ElementsAre("submit it with --time 1h59m: 0s", "submit it without --no-preempt: 0s",
                          "weir update 3 --priority 102: 0s"));
  EXPECT_THAT(remedies(question(large)), ElementsAre("submit it with --gpus 3: 0s"));
}

TEST_F(Forecasting, OffersNoOtherPoolAgainstALimitOverAllPools) {
  team("a").max_gpus = 2;
  add_nodes({8});
  run_on(1, {.gpus = 2, .limit = 1h});
  const int job = submit({});
  pass();
  EXPECT_THAT(wait_of(job).message,
              HasSubstr("maxGpus of 2 in all pools together; another pool will not help"));
  Question asked = question(job);
  asked.other_pools = {"other"};
  EXPECT_THAT(remedies(asked), IsEmpty());

  team("a") = {.quotas = {{.pool = "main", .max_gpus = 2}}};
  pass();
  asked.situation = situation();
  EXPECT_THAT(remedies(asked), ElementsAre("weir update 2 --pool other: 0s"));
}

}  // namespace
}  // namespace weir::schedule
