#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class BudgetAlerts : public WorldTest {
 public:
  /// At the start of a day, with one GPU for 1.00 an hour.
  void SetUp() override {
    world.run_for(1h);
    rent({.instance_types = {type_with("small", 1, "1.00")}});
  }

  void set_budget(std::string_view amount) {
    const Budget budget{.amount = money(amount), .period = BudgetPeriod::Day};
    world.apply({declare("admin", WorkspaceSpec{.budget = budget})}).value();
  }

  JobId submit_for(Duration time) {
    return submit(1, {.runs_for = time - 1s}, {.time_limit = Timeout{time}});
  }

  std::vector<std::string> alerts() const {
    std::vector<std::string> actions;
    for (const Event& event : world.stage.history) {
      if (event.action.starts_with("budget")) actions.push_back(event.action);
    }
    return actions;
  }
};

TEST_F(BudgetAlerts, OneComesAsNineTenthsAreSpentAndNotAgainAfterARestart) {
  set_budget("10");
  const JobId id = submit_for(9h + 30min);
  world.run_for(8h + 58min);
  EXPECT_THAT(alerts(), IsEmpty());
  world.run_for(4min);
  EXPECT_THAT(alerts(), ElementsAre("budgetLow"));
  restart_server(1min);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(alerts(), ElementsAre("budgetLow"));
}

TEST_F(BudgetAlerts, OneComesWhenAJobCannotRent) {
  set_budget("1");
  submit_for(5h);
  world.run_for(2s);
  EXPECT_THAT(alerts(), ElementsAre("budgetExhausted"));
  EXPECT_EQ(world.stage.history.back().workspace, "admin");
  EXPECT_THAT(world.stage.history.back().message, HasSubstr("a job cannot rent"));
}

TEST_F(BudgetAlerts, ItComesAgainOnlyForANewPeriodOrAmount) {
  set_budget("1");
  submit_for(5h);
  world.run_for(1h);
  submit_for(5h);
  world.run_for(22h);
  EXPECT_EQ(alerts().size(), 1);
  world.run_for(2h);
  EXPECT_EQ(alerts().size(), 2);
  set_budget("2");
  world.run_for(2s);
  EXPECT_EQ(alerts().size(), 3);
}

TEST_F(BudgetAlerts, OneComesWhenTheBudgetIsCutBelowWhatIsSpent) {
  set_budget("10");
  ASSERT_TRUE(reaches(submit_for(2h), JobState::Succeeded, 3h));
  EXPECT_THAT(alerts(), IsEmpty());
  set_budget("1");
  world.run_for(2s);
  EXPECT_THAT(alerts(), ElementsAre("budgetExhausted"));
}

TEST_F(BudgetAlerts, OneComesWhenAJobCannotBeHandedToAnEngineThatChargesCash) {
  const EngineSpec slurm{.slurm = SlurmSettings{}, .price_per_gpu_hour = money("1"), .basis = Basis::Cash};
  world.apply({declare("campus", PoolSpec{.engine = slurm})}).value();
  set_budget("1");
  const JobId id = submit(1, {}, {.pool = "campus", .time_limit = Timeout{5h}});
  world.run_for(1min);
  ASSERT_EQ(wait_of(id).reason, WaitReason::Budget);
  EXPECT_THAT(alerts(), ElementsAre("budgetExhausted"));
}

}  // namespace
}  // namespace weir::sim
