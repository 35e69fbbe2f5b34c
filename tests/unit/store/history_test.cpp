#include <gmock/gmock.h>

#include "store/store_fixture.hpp"

namespace weir::store {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Scope only(std::vector<std::string> workspaces) {
  return workspaces;
}

class AHistory : public StoreTest {
 protected:
  std::vector<std::string> finished(const JobQuery& query) {
    return ids_of(must(history().finished_jobs(query)));
  }

  std::vector<std::int64_t> event_numbers(const EventQuery& query) {
    std::vector<std::int64_t> numbers;
    for (const NumberedEvent& each : must(history().events(query))) numbers.push_back(each.number);
    return numbers;
  }

  /// Each line of the report as "name expense basis millionths currency GPU-seconds".
  std::vector<std::string> costs(const LedgerQuery& query) {
    std::vector<std::string> lines;
    for (const CostLine& line : summarise(must(history().ledger_sums(query)), query.by).items) {
      lines.push_back(fmt::format("{} {} {} {} {} {}", line.name, line.expense, line.basis,
                                  line.amount.units(), line.currency, line.gpu_seconds));
    }
    return lines;
  }
};
INSTANTIATE_TEST_SUITE_P(Both, AHistory, kBothBackends, testing::PrintToStringParamName());

TEST_P(AHistory, TakesOverJobsAsTheyFinish) {
  must(store_->commit({.submissions = {submission(1)}, .jobs = {{{{1}, 0}}, {{{1}, 1}}}}));
  EXPECT_THAT(finished({.last = {{9}}, .limit = 9}), IsEmpty());
  must(store_->commit({.jobs = {{.id = {{1}, 1}, .state = JobState::Failed}}}));
  EXPECT_THAT(finished({.last = {{9}}, .limit = 9}), ElementsAre("1.1"));
  EXPECT_THAT(ids_of(must(store_->load()).jobs), ElementsAre("1.0"));
}

TEST_P(AHistory, TakesOverNodesOnceTheyAreGone) {
  must(store_->commit({.nodes = {{.id = {1}, .name = "a"}}}));
  must(store_->commit({.nodes = {{.id = {1}, .name = "a", .gone_at = Time()},
                                 {.id = {2}, .name = "b", .gone_at = Time()},
                                 {.id = {3}, .name = "a"}}}));
  const auto node = [](int id) { return testing::Field(&Node::id, NodeId{id}); };
  EXPECT_THAT(must(history().gone_nodes(std::nullopt)), ElementsAre(node(1), node(2)));
  EXPECT_THAT(must(history().gone_nodes("a")), ElementsAre(node(1)));
  EXPECT_THAT(must(store_->load()).nodes, ElementsAre(node(3)));
}

TEST_P(AHistory, PagesJobsWithinBoundsAndScope) {
  Changes changes{.submissions = {submission(1), submission(2, "null"), submission(10)}};
  for (const char* id : {"10", "2.10", "2.0", "2.9", "1"})
    changes.jobs.push_back({.id = parse<JobId>(id).value(), .state = JobState::Succeeded});
  must(store_->commit(changes));

  EXPECT_THAT(finished({.last = {{10}}, .limit = 3}), ElementsAre("1", "2.0", "2.9"));
  EXPECT_THAT(finished({.first = {{2}, 9}, .last = {{10}}, .limit = 9}), ElementsAre("2.9", "2.10", "10"));
  EXPECT_THAT(finished({.first = {{2}}, .last = last_under({{2}}), .limit = 9}),
              ElementsAre("2.0", "2.9", "2.10"));
  EXPECT_THAT(finished({.last = {{10}}, .scope = only({"vision"}), .limit = 2}), ElementsAre("1", "10"));
  EXPECT_THAT(finished({.last = {{10}}, .scope = only({"null"}), .limit = 9}),
              ElementsAre("2.0", "2.9", "2.10"));
  EXPECT_THAT(finished({.last = {{10}}, .scope = only({}), .limit = 9}), IsEmpty());
  EXPECT_THAT(finished({.last = {{10}}, .scope = only({"' OR 1 --", "\",\"vision"}), .limit = 9}), IsEmpty());
}

TEST_P(AHistory, PagesEventsFromEitherEnd) {
  must(store_->commit({.events = {{Time(1s), "ada", "submitted", "Job", "7", "vision", "it's \"new\""},
                                  {.name = "gpu-1"},
                                  {.name = "8", .workspace = "speech"},
                                  {.name = "7", .workspace = "vision"}}}));
  EXPECT_THAT(must(history().events({.limit = 1})).at(0).event,
              testing::FieldsAre(Time(1s), "ada", "submitted", "Job", "7", "vision", "it's \"new\""));
  EXPECT_THAT(event_numbers({.after = 1, .limit = 2}), ElementsAre(2, 3));
  EXPECT_THAT(event_numbers({.limit = 2, .newest = true}), ElementsAre(3, 4));
  EXPECT_THAT(event_numbers({.name = "7", .limit = 9}), ElementsAre(1, 4));
  EXPECT_THAT(event_numbers({.scope = only({"speech", "vision"}), .limit = 9}), ElementsAre(1, 3, 4));
}

TEST_P(AHistory, SearchesEvents) {
  must(store_->commit({.events = {{Time(1s), "ada", "deleted", "Pool", "a_b", "", "100% Gone"},
                                  {Time(2s), "bob", "created", "Pool", "axb", "", "1000 gone"},
                                  {Time(3s), "ada", "created", "User", "eve", "", "a\\b \xff"}}}));
  EXPECT_THAT(event_numbers({.limit = 9, .actor = "ada"}), ElementsAre(1, 3));
  EXPECT_THAT(event_numbers({.limit = 9, .actor = "ada", .action = "created"}), ElementsAre(3));
  EXPECT_THAT(event_numbers({.limit = 9, .kind = "pool"}), ElementsAre(1, 2));
  EXPECT_THAT(event_numbers({.limit = 9, .since = Time(2s), .until = Time(3s)}), ElementsAre(2));
  EXPECT_THAT(event_numbers({.limit = 9, .text = "GONE"}), ElementsAre(1, 2));
  EXPECT_THAT(event_numbers({.limit = 9, .text = "100%"}), ElementsAre(1));
  EXPECT_THAT(event_numbers({.limit = 9, .text = "a_b"}), ElementsAre(1));
  EXPECT_THAT(event_numbers({.limit = 9, .text = "a\\b"}), ElementsAre(3));
  EXPECT_EQ(must(history().events({.after = 2, .limit = 1})).at(0).event.message, "a\\b \xff");
}

TEST_P(AHistory, ForgetsOnlyWhatIsOldFinishedAndWithoutFiles) {
  const auto finish = [&](int id, Duration at) {
    must(store_->commit({.counters = {.clock = Time(at)},
                         .nodes = {{.id = {id}, .gone_at = Time(at)}},
                         .submissions = {submission(id)},
                         .jobs = {{.id = {{id}}, .state = JobState::Succeeded}},
                         .finished_submissions = {{id}},
                         .events = {{.time = Time(at)}},
                         .ledger = {{.period = {Time(), Time(at)}}}}));
  };
  must(store_->commit({.nodes = {{.id = {9}}}, .submissions = {submission(9)}, .jobs = {{{{9}}}}}));
  finish(1, 1h);
  finish(2, 2h);
  finish(3, 4h);
  EXPECT_THAT(must(history().submissions_with_files(Time(3h), 9)),
              testing::UnorderedElementsAre(SubmissionId{1}, SubmissionId{2}));

  EXPECT_EQ(store_->forget({.without_files = {{1}, {3}}, .history_before = Time(3h)}), false);
  EXPECT_THAT(finished({.last = {{9}}, .limit = 9}), ElementsAre("2", "3"));
  EXPECT_THAT(must(history().submissions_with_files(Time(9h), 9)), ElementsAre(SubmissionId{2}));
  EXPECT_THAT(must(history().gone_nodes({})), ElementsAre(testing::Field(&Node::id, NodeId{3})));
  EXPECT_THAT(event_numbers({.limit = 9}), ElementsAre(3));
  EXPECT_THAT(ids_of(must(store_->load()).jobs), ElementsAre("9"));
  EXPECT_EQ(store_->ledger_mark(), 3);
}

TEST_P(AHistory, NeverNumbersTwoEventsAlike) {
  must(store_->commit({.events = std::vector<Event>(600)}));
  EXPECT_EQ(store_->forget({.history_before = Time(1h)}), true);
  EXPECT_EQ(store_->forget({.history_before = Time(1h)}), false);
  must(store_->commit({.events = {{}}}));
  EXPECT_THAT(event_numbers({.limit = 9}), ElementsAre(600, 601));

  must(store_->skip({.epochs = 10, .events = 1000}));
  const auto next = successor();
  must(next->commit({.events = {{}}}));
  EXPECT_THAT(event_numbers({.limit = 9}), ElementsAre(600, 1601, 1602));
  EXPECT_EQ(must(next->load()).epoch, 12);
}

TEST_P(AHistory, SumsTheLedgerAsItWasAtAMark) {
  const auto work = [](Duration from, Cost cost, std::string user, Basis basis = Basis::Cash) {
    return LedgerRow{.period = {Time(from), Time(from + 1s)},
                     .basis = basis,
                     .cost = std::move(cost),
                     .group = "cloud",
                     .job = "7",
                     .user = std::move(user),
                     .workspace = "vision",
                     .gpu_time = 1s};
  };
  must(store_->commit({.ledger = {work(0h, {Money(1)}, "ada"),
                                  work(24h, {Money(2)}, "ada"),
                                  work(48h, {Money(4)}, "bob"),
                                  work(0h, {Money(8), "EUR"}, "ada"),
                                  work(0h, {Money(16)}, "bob", Basis::Internal),
                                  {.period = {Time(), Time(1h)},
                                   .expense = Expense::Idle,
                                   .cost = {Money(32)},
                                   .group = "cloud"}}}));
  const std::int64_t mark = must(store_->ledger_mark());
  must(store_->commit({.ledger = {work(24h, {Money(64)}, "ada")}}));

  EXPECT_THAT(costs({.by = CostGrouping::NodeGroup, .mark = mark}),
              ElementsAre("cloud work cash 8 EUR 1", "cloud work cash 7 USD 3",
                          "cloud work internal 16 USD 1", "cloud idle cash 32 USD 0"));
  EXPECT_THAT(costs({.by = CostGrouping::User, .scope = only({"vision"}), .mark = mark}),
              ElementsAre("ada work cash 8 EUR 1", "ada work cash 3 USD 2", "bob work cash 4 USD 1",
                          "bob work internal 16 USD 1"));
  const Period second_day{Time(24h), Time(48h)};
  EXPECT_THAT(costs({.period = second_day, .by = CostGrouping::Job, .mark = mark}),
              ElementsAre("7 work cash 2 USD 1"));
  EXPECT_THAT(costs({.period = second_day, .mark = must(store_->ledger_mark())}),
              ElementsAre("vision work cash 66 USD 2"));
}

}  // namespace
}  // namespace weir::store
