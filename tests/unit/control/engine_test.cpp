// What takes hours, on a virtual clock: the controller against an engine that the test scripts.

#include <gmock/gmock.h>

#include "control/controller.hpp"
#include "control/views.hpp"

namespace weir::control {
namespace {

using engine::Stage;
using engine::Wish;
using testing::ElementsAre;
using testing::HasSubstr;

Money money(std::string_view text) {
  return parse<Money>(text).value();
}

template <class Spec>
Declared<Spec> declare(std::string name, Spec spec) {
  complete(spec).value();
  return {.metadata = {.name = std::move(name)}, .spec = std::move(spec)};
}

/// It has one node, and starts the oldest of its jobs that fit.
class EngineTest : public testing::Test {
 public:
  struct Held {
    JobId job;
    int gpus = 0;
    engine::Report report;
  };

  Time now = parse<Time>("2026-03-02T00:00:00.000Z").value();
  Controller controller{{.installation = "test"}, now};
  int gpus = 8;
  bool takes_jobs = true;
  int submits = 0;
  int rounds = 0;
  std::map<AttemptId, Held> held;
  std::map<JobId, Job> finished;
  std::vector<LedgerRow> ledger;

  void declare_pool(EngineSpec engine, const WorkspaceSpec& first = {}, const WorkspaceSpec& second = {}) {
    engine.slurm = {{.shared_account = true}};
    std::vector<Declaration> all{declare("default", PoolSpec{.engine = engine}), declare("first", first),
                                 declare("second", second)};
    for (const char* user : {"ada", "bob"}) all.emplace_back(declare(user, UserSpec{.unix_account = user}));
    ASSERT_TRUE(controller.apply("admin", std::move(all)));
    run_for(1s);
  }

  JobId submit(const std::string& user, int count, JobSpec spec = {}) {
    spec.command = {"train"};
    spec.workspace = user == "ada" ? "first" : "second";
    spec.gpus.count = whole_gpus(count);
    const JobId id{.submission = controller.submit(user, {.spec = std::move(spec)}).value()};
    run_for(0ms);
    return id;
  }

  void run_for(Duration length) {
    const Time end = now + length;
    while (true) {
      controller.advance(now);
      Output output = controller.settle();
      for (const Job& job : output.changes.jobs) {
        if (is_finished(job.state)) finished[job.id] = job;
      }
      std::ranges::move(output.changes.ledger, std::back_inserter(ledger));
      for (const effect::ToEngine& effect : output.effects.engines) answer(effect);
      if (!output.effects.engines.empty()) continue;
      if (now == end) return;
      now = std::clamp(controller.next_deadline().value_or(end), now + 1ms, end);
    }
  }

  JobStatus status(JobId id) const {
    if (finished.contains(id)) return weir::present(JobSnapshot{.job = finished.at(id)}).status;
    return weir::present(snapshot(controller.state(), controller.state().jobs.at(id))).status;
  }

  std::vector<std::string> users_waiting() const {
    std::vector<std::string> users;
    for (const auto& [attempt, each] : held) {
      if (each.report.stage == Stage::Waiting) users.push_back(status(each.job).user);
    }
    return users;
  }

 private:
  void answer(const effect::ToEngine& effect) {
    ++rounds;
    const std::vector<engine::Entry>& entries = effect.round.entries;
    std::erase_if(held, [&](const auto& each) {
      return std::ranges::count(entries, each.first, &engine::Entry::attempt) == 0;
    });
    engine::Reply reply{.survey = {{.nodes = {{.name = "n1",
                                               .shape = {.gpus = {.model = "h100", .count = gpus},
                                                         .cpus = whole_cpus(64),
                                                         .memory = gibibytes(64)}}}}}};
    for (const engine::Entry& entry : entries) {
      submits += entry.order ? 1 : 0;
      if (entry.order && !takes_jobs)
        reply.reports.push_back({.attempt = entry.attempt, .message = "Socket timed out"});
      if (entry.order && takes_jobs) {
        held[entry.attempt] = {
            .job = entry.order->job,
            .gpus = devices_of(entry.order->claim.gpus),
            .report = {
                .attempt = entry.attempt, .stage = Stage::Waiting, .engine_id = to_text(entry.attempt)}};
      }
      if (held.contains(entry.attempt)) reply.reports.push_back(advance(held.at(entry.attempt), entry.wish));
    }
    controller.observe(observation::EngineReplied{
        .pool = effect.pool, .asked_at = effect.asked_at, .reply = std::move(reply)});
  }

  const engine::Report& advance(Held& job, Wish wish) {
    int used = 0;
    for (const auto& [attempt, each] : held) used += each.report.stage == Stage::Running ? each.gpus : 0;
    engine::Report& report = job.report;
    if (report.stage == Stage::Waiting && wish != Wish::Run) {
      report.stage = Stage::Withdrawn;
    } else if (report.stage == Stage::Waiting && used + job.gpus <= gpus) {
      report.stage = Stage::Running;
      report.nodes = {"n1"};
      report.started_at = now;
    } else if (report.stage == Stage::Running && wish == Wish::Kill) {
      report.stage = Stage::Ended;
      report.cause = Cause::Cancelled;
    }
    return report;
  }
};

TEST_F(EngineTest, BacksOffWhileSubmittingFailsAndThenGoesOn) {
  declare_pool({});
  takes_jobs = false;
  const JobId job = submit("ada", 1);
  run_for(15min);
  EXPECT_THAT(status(job).message, HasSubstr("Socket timed out"));
  EXPECT_LE(submits, 21);

  takes_jobs = true;
  run_for(1min);
  EXPECT_EQ(status(job).state, JobState::Running);
  EXPECT_EQ(status(job).attempts.size(), 1);
}

TEST_F(EngineTest, AsksAQuietEngineOnlyOnceInEachPollInterval) {
  declare_pool({.poll_interval = 10s});
  submit("ada", 1);
  run_for(1min);
  rounds = 0;
  run_for(1h);
  EXPECT_EQ(rounds, 360);
}

TEST_F(EngineTest, KeepsFewAlikeJobsInASlowEngineSoThatOthersCanFillItsGaps) {
  declare_pool({});
  submit("ada", 7);
  run_for(1min);
  submit("ada", 8, {.array = parse<ArrayRange>("1-100").value()});
  EXPECT_EQ(users_waiting().size(), 4);
  EXPECT_EQ(status(submit("ada", 1)).state, JobState::Running);
}

TEST_F(EngineTest, ANewUserDisplacesTheSurplusOfAnother) {
  declare_pool({.max_waiting = 8});
  submit("ada", 8);
  run_for(1h);
  for (int count = 1; count <= 8; ++count) submit("ada", count);
  submit("bob", 8);
  EXPECT_THAT(users_waiting(), ElementsAre("ada", "ada", "ada", "ada", "bob", "ada", "ada", "ada"));
}

TEST_F(EngineTest, KeepsAGuaranteeFreeForItsWorkspace) {
  declare_pool({}, {}, {.quotas = {{.pool = "default", .guaranteed_gpus = 6}}});
  EXPECT_EQ(status(submit("ada", 2)).state, JobState::Running);
  EXPECT_EQ(status(submit("ada", 1)).reason, "guarantee");
  EXPECT_EQ(status(submit("bob", 6)).state, JobState::Running);
}

TEST_F(EngineTest, StopsAJobWhoseNextHourTheBudgetCannotPay) {
  declare_pool({.price_per_gpu_hour = money("2"), .basis = Basis::Cash},
               {.budget = {{.amount = money("30")}}});
  const JobId job = submit("ada", 4);
  run_for(6h);
  EXPECT_EQ(status(job).reason, "budget");
  EXPECT_EQ(status(job).attempts.at(0).cause, Cause::Budget);
  // Three hours and the grace of 30 s, at 8 an hour.
  EXPECT_EQ(status(job).cost.amount, money("24.066666"));
}

TEST_F(EngineTest, EndsAJobWithinItsMaxCost) {
  declare_pool({.price_per_gpu_hour = money("2"), .basis = Basis::Cash});
  const JobId job = submit("ada", 4, {.max_cost = money("20")});
  run_for(6h);
  EXPECT_EQ(status(job).reason, "maxCost");
  EXPECT_EQ(status(job).cost.amount, money("20"));
  EXPECT_EQ(status(submit("ada", 4, {.max_cost = money("7")})).reason, "maxCost");
}

TEST_F(EngineTest, ChargesALongJobDayByDayAtAnInternalRate) {
  declare_pool({.poll_interval = 10min, .price_per_gpu_hour = money("1.50")},
               {.budget = {{.amount = money("1")}}});
  const JobId job = submit("ada", 4, {.time_limit = Timeout{72h}, .grace = 0ms});
  run_for(48h);
  EXPECT_FALSE(ledger.empty());
  run_for(25h);
  Money charged;
  for (const LedgerRow& row : ledger) charged += row.basis == Basis::Internal ? row.cost.amount : Money();
  EXPECT_EQ(status(job).reason, "timeLimit");
  EXPECT_EQ(charged, status(job).cost.amount);
  EXPECT_THAT(charged, testing::AllOf(testing::Ge(money("432")), testing::Le(money("432.001"))));
}

}  // namespace
}  // namespace weir::control
