#include "control/overview.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

class Costs : public WorldTest {
 public:
  /// Of the ledger and the open books together.
  Money total(const std::function<bool(const LedgerRow&)>& wanted) const {
    std::vector<LedgerRow> rows = control::open_ledger_rows(state());
    rows.insert(rows.end(), world.auditor.ledger().begin(), world.auditor.ledger().end());
    Money sum;
    for (const LedgerRow& row : rows) {
      if (wanted(row)) sum += row.cost.amount;
    }
    return sum;
  }

  Money total(Expense expense) const {
    return total([&](const LedgerRow& row) { return row.expense == expense; });
  }

  /// Messages take a few milliseconds, for which a job pays too.
  static void expect_about(Money actual, std::string_view expected) {
    EXPECT_LT(std::abs((actual - money(expected)).units()), money("0.001").units())
        << to_text(actual) << " is not about " << expected;
  }
};

TEST_F(Costs, FourOfEightGpusForTwoHoursAtAnInternalRateAreChargedApartFromCash) {
  own({.instance_types = {type_with("hgx", 8, "12.00")}});
  join("box", 8);
  const JobId id = submit(4, {.runs_for = 2h});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));

  expect_about(job(id).attempts[0].cost().amount, "12.00");
  expect_about(total(Expense::Idle), "12.00");
  EXPECT_EQ(total([](const LedgerRow& row) { return row.basis == Basis::Cash; }), Money());
}

TEST_F(Costs, WorkBootAndIdleTimeAddUpToTheInstancesBillExactly) {
  rent({.instance_types = {type_with("odd", 3, "1.000001")}, .scale_down_after = Timeout{7min}});
  world.cloud.habits.boots_in = 3min;
  for (const Duration length : {11min, 17min, 130min}) submit(1, {.runs_for = length});
  world.run_for(3h);

  const Instance& instance = world.cloud.servers().at(0).instance;
  const Money bill =
      money("1.000001").part((instance.terminated_at.value() - instance.launched_at).count(), 3'600'000);
  EXPECT_EQ(total(Expense::Work) + total(Expense::Boot) + total(Expense::Idle), bill);
  expect_about(total(Expense::Work), "0.877778");
  expect_about(total(Expense::Boot), "0.05");
}

TEST_F(Costs, AJobThatRunsIntoANewMonthIsChargedToBoth) {
  own({.instance_types = {type_with("hgx", 1, "3.60")}});
  join("box", 1);
  world.run_for(parse_month("2026-12").value().from - 30min - world.stage.now());
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 50h}), JobState::Succeeded, 51h));

  const auto work_in = [&](std::string_view month) {
    return total([&](const LedgerRow& row) {
      return row.expense == Expense::Work && parse_month(month).value().contains(row.period.from);
    });
  };
  EXPECT_EQ(work_in("2026-11"), money("1.80"));
  expect_about(work_in("2026-12"), "178.20");
}

TEST_F(Costs, AJobDoesNotPayForTheDaysThatTheServerWasAwayAfterItEnded) {
  own({.instance_types = {type_with("hgx", 1, "3.60")}});
  join("box", 1);
  const JobId id = submit(1, {.runs_for = 10min});
  ASSERT_TRUE(reaches(id, JobState::Running));
  restart_server(49h);
  world.run_for(1h);
  expect_about(job(id).attempts[0].cost().amount, "0.60");
}

TEST_F(Costs, ANewInternalRateCountsFromItsChangeOn) {
  own({.instance_types = {type_with("hgx", 1, "1.00")}});
  join("box", 1);
  const JobId id = submit(1, {.runs_for = 3h});
  world.run_for(1h);
  own({.instance_types = {type_with("hgx", 1, "5.00")}});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  expect_about(job(id).attempts[0].cost().amount, "11.00");
}

TEST_F(Costs, JobsNeverPayMoreThanTheNodeCostsEvenIfItShrinksUnderThem) {
  own({.instance_types = {type_with("four", 4, "4.00"), type_with("two", 2, "2.00")}});
  Machine& box = join("box", 4);
  submit(2, {.runs_for = 2h});
  const JobId last = submit(2, {.runs_for = 2h});
  world.run_for(1h);
  box.set_gpus(2);
  world.run_for(1min);
  EXPECT_THAT(control::overview(state()).attention,
              testing::ElementsAre(testing::HasSubstr("GPUs are missing"),
                                   testing::HasSubstr("less than its jobs hold")));
  ASSERT_TRUE(reaches(last, JobState::Succeeded));
  EXPECT_GE(total(Expense::Idle), Money());
  expect_about(total(Expense::Work), "6.00");
}

TEST_F(Costs, ARentedNodeKeepsThePriceThatItWasLaunchedAt) {
  rent({.instance_types = {type_with("small", 1, "1.00")}});
  const JobId id = submit(1, {.runs_for = 2h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  rent({.instance_types = {type_with("small", 1, "9.00")}});
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  expect_about(job(id).attempts[0].cost().amount, "2.00");
}

}  // namespace
}  // namespace weir::sim
