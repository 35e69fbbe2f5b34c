#include "control/restoration.hpp"

#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Restoring : public WorldTest {
 public:
  /// Leaves the held server a minute to look around.
  void restore(int backup = 0) {
    world.restore(backup);
    world.host.start();
    world.run_for(1min);
  }

  void accept(Doubted jobs = Doubted::Hold) {
    world.accept_restore({.jobs = jobs, .end_unknown = true}).value();
    world.run_for(1min);
  }

  /// The items of the review, such as "job 7", with a "!" after those that block.
  std::vector<std::string> review() const {
    std::vector<std::string> items;
    for (const ReviewItem& item : control::review_of(state()).items)
      items.push_back(fmt::format("{} {}{}", item.subject, item.name, item.blocks ? "!" : ""));
    return items;
  }

  JobId start(Script script, JobSpec spec = {}) {
    const JobId id = submit(1, script, std::move(spec));
    EXPECT_TRUE(reaches(id, JobState::Running));
    return id;
  }

  std::int64_t runs_of(JobId id) const {
    return std::ranges::count_if(world.stage.processes,
                                 [&](const auto& each) { return each.second.job == to_text(id); });
  }

  /// It waits in the backup, and has succeeded by the time of the restore.
  JobId restore_with_a_job_in_doubt() {
    own();
    join("n1", 1);
    start({});
    const JobId id = submit(1);
    world.back_up();
    EXPECT_TRUE(reaches(id, JobState::Succeeded));
    restore();
    return id;
  }
};

TEST_F(Restoring, AJobThatTheBackupKnowsRunsOnThroughIt) {
  own({.lost_after = {1min}});
  join("n1", 1);
  const JobId id = start({.runs_for = 3h, .output = 100});
  world.back_up();
  restore();
  world.run_for(1h);
  EXPECT_THAT(review(), ElementsAre("joinToken n1"));
  EXPECT_TRUE(world.accept_restore({}));
  EXPECT_TRUE(reaches(id, JobState::Succeeded, 3h));
  EXPECT_EQ(runs_of(id), 1);
}

TEST_F(Restoring, NothingStartsUntilItIsAcceptedEvenAfterARestart) {
  rent({});
  world.back_up();
  restore();
  const JobId id = submit(1);
  restart_server(1s);
  world.run_for(1h);
  EXPECT_THAT(wait_of(id).message, HasSubstr("weir review"));
  EXPECT_EQ(world.cloud.create_calls(), 0);
  accept();
  EXPECT_TRUE(reaches(id, JobState::Succeeded));

  restart_server(1s);
  EXPECT_EQ(world.accept_restore({}).error().code, ErrorCode::Conflict);
}

TEST_F(Restoring, AnInstanceThatTheBackupLacksIsEndedOnlyOnAnAdminsWord) {
  rent({});
  world.back_up();
  start({.runs_for = 24h});
  restore();
  world.run_for(2h);
  EXPECT_THAT(review(), ElementsAre("instance i-1!"));
  EXPECT_THAT(world.accept_restore({}).error().message, HasSubstr("(instance i-1)"));
  EXPECT_THAT(world.stage.running, SizeIs(1));
  accept();
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
}

TEST_F(Restoring, AnAttemptThatTheBackupLacksIsKilledOnlyOnAnAdminsWord) {
  own();
  join("n1", 1);
  world.back_up();
  start({.runs_for = 24h});
  restore();
  EXPECT_THAT(review(), Contains("attempt 1!"));
  EXPECT_FALSE(world.accept_restore({}));
  EXPECT_THAT(world.stage.running, SizeIs(1));
  accept();
  EXPECT_THAT(world.stage.running, IsEmpty());
}

TEST_F(Restoring, ASilentNodeAndACloudThatCannotBeListedBlockTheReview) {
  rent({.min_nodes = 1});
  world.run_for(5min);
  world.back_up();
  world.cloud.billed().front()->machine->set_isolated(true);
  world.stage.faults.failed_call = 100;
  restore();
  EXPECT_THAT(review(), Contains("node rented-1!"));
  EXPECT_THAT(review(), Contains("site group rented!"));
  world.stage.faults = {};
  world.cloud.billed().front()->machine->set_isolated(false);
  world.run_for(10min);
  EXPECT_THAT(review(), IsEmpty());
}

TEST_F(Restoring, AJobThatWaitedInTheBackupIsHeld) {
  const JobId id = restore_with_a_job_in_doubt();
  EXPECT_THAT(review(), Contains("job 2"));
  accept();
  EXPECT_THAT(wait_of(id).message, HasSubstr("it may have run since the backup"));
  world.set_held(id, false).value();
  EXPECT_TRUE(reaches(id, JobState::Succeeded));
}

TEST_F(Restoring, AJobThatWaitedInTheBackupRunsIfTheAdminSaysSo) {
  const JobId id = restore_with_a_job_in_doubt();
  accept(Doubted::Run);
  EXPECT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(runs_of(id), 2);
}

TEST_F(Restoring, AJobThatWaitedInTheBackupIsCancelledIfTheAdminSaysSo) {
  const JobId id = restore_with_a_job_in_doubt();
  accept(Doubted::Cancel);
  EXPECT_EQ(job(id).state, JobState::Cancelled);
}

TEST_F(Restoring, AJobWhoseRentedNodeHasGoneSinceIsHeld) {
  rent({});
  const JobId id = start({.runs_for = 5min});
  world.back_up();
  ASSERT_TRUE(world.run_until([&] { return world.cloud.billed().empty(); }, 1h));
  restore();
  accept();
  EXPECT_THAT(wait_of(id).message, HasSubstr("how it ended is not known"));
  EXPECT_EQ(runs_of(id), 1);
}

TEST_F(Restoring, AJobThatWasBeingStoppedForItsBudgetIsHeld) {
  const auto set_budget = [&](std::string_view amount) {
    world.apply({declare("admin", WorkspaceSpec{.budget = Budget{.amount = money(amount)}})}).value();
  };
  world.run_for(2h);
  rent({});
  set_budget("1.50");
  const JobId id = start({.runs_for = 90min, .ignores_signal = true});
  ASSERT_TRUE(reaches(id, JobState::Stopping, 2h));
  set_budget("100");
  world.back_up();
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  restore();
  accept();
  world.run_for(10min);
  EXPECT_TRUE(job(id).hold);
  EXPECT_EQ(runs_of(id), 2);
}

TEST_F(Restoring, AStartFromTheBackupIsNotSentToAGpuThatALaterJobStillHas) {
  own();
  join("n1", 1);
  const JobId id = submit(1);
  ASSERT_EQ(job(id).state, JobState::Starting);
  world.back_up();
  start({.runs_for = 24h});
  restore();
  accept(Doubted::Run);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::NodeFault, Cause::Completed));
}

TEST_F(Restoring, AJobThatItsUserHadHeldIsSaidToHaveRunToo) {
  own();
  const JobId id = submit(1);
  world.set_held(id, true).value();
  world.back_up();
  restore();
  accept();
  EXPECT_THAT(wait_of(id).message, HasSubstr("held by admin; it may have run since the backup"));
}

TEST_F(Restoring, NoIdIsGivenOutAgain) {
  rent({});
  world.back_up();
  const JobId before = start({});
  restore();
  accept();
  const JobId after = start({});
  EXPECT_GT(after, before);
  EXPECT_THAT(world.stage.processes, SizeIs(2));
  EXPECT_THAT(world.cloud.servers(), SizeIs(2));
}

TEST_F(Restoring, AgentsObeyAnOldBackupThatIsRestoredAfterTwoOthers) {
  own();
  join("n1", 1);
  for (const int backup : {0, 1}) {
    world.back_up();
    restore(backup);
    accept();
  }
  restore(0);
  accept();
  EXPECT_TRUE(reaches(submit(1), JobState::Succeeded));
}

}  // namespace
}  // namespace weir::sim
