#include "schedule/pass.hpp"

#include <random>

#include <gmock/gmock.h>

#include "schedule/feasibility.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Shape shape_of(int gpus, std::string model = "h100") {
  return {.gpus = {std::move(model), gpus}, .cpus = whole_cpus(8L * gpus), .memory = gibibytes(64L * gpus)};
}

Claim share_of(int gpus) {
  return {.gpus = gpus, .cpus = whole_cpus(8L * gpus), .memory = gibibytes(64L * gpus)};
}

/// The pool "main" lists the groups "owned" and "cloud". The pool "other" lists only the first.
class Scheduling : public testing::Test {
 protected:
  void put_node(int id, int gpus, int in_use = 0, std::string group = "owned") {
    nodes_.put(
        {id},
        {.group = std::move(group), .shape = shape_of(gpus), .used = share_of(in_use), .accepting = true});
  }

  /// Jobs are numbered from 1.
  Job submit(JobSpec spec) {
    if (spec.pool.empty()) spec.pool = "main";
    const Job job{.id = {{++last_id_}},
                  .submission = std::make_shared<Submission>(Submission{.spec = std::move(spec)})};
    queue_.push(job);
    return job;
  }
  Job submit(int gpus) { return submit({.gpus = {.count = gpus}}); }

  /// "3 on 1" for job 3 on node 1, in the order of starting.
  std::vector<std::string> pass() {
    std::vector<std::string> starts;
    for (const Assignment& each : run_pass(queue_, nodes_, policies_))
      starts.push_back(fmt::format("{} on {}", each.job, each.node));
    return starts;
  }

  WaitReason reason_of(const Job& job) const { return queue_.wait_of(job)->reason; }
  GroupPolicy& owned() { return policies_.at("main").groups[0]; }
  GroupPolicy& cloud() { return policies_.at("main").groups[1]; }

  NodeIndex nodes_;
  Queue queue_;
  Policies policies_{
      {"main",
       {.name = "main", .groups = {{"owned"}, {"cloud", true, {shape_of(1)}}}, .auxiliary_places = 2}},
      {"other", {.name = "other", .groups = {{"owned"}}}}};
  int last_id_ = 0;
};

TEST_F(Scheduling, GoesByPriorityThenAgeAcrossLinesAndPools) {
  put_node(1, 8);
  submit(1);
  submit({.pool = "other", .gpus = {.count = 2}});
  submit(1);
  submit({.priority = 100, .gpus = {.count = 1}});
  submit({.pool = "other", .priority = 102, .gpus = {.count = 1}});
  EXPECT_THAT(pass(), ElementsAre("5 on 1", "1 on 1", "2 on 1", "3 on 1", "4 on 1"));
}

TEST_F(Scheduling, FillsStaticNodesBeforeRentedOnesThatFitBetter) {
  put_node(1, 1, 0, "cloud");
  put_node(2, 4, 2);
  for (int job = 0; job < 3; ++job) submit(1);
  EXPECT_THAT(pass(), ElementsAre("1 on 2", "2 on 2", "3 on 1"));
}

TEST_F(Scheduling, RunsAuxiliaryJobsOnBusyNodesWhileThereArePlaces) {
  put_node(1, 4, 4);
  submit(0);
  submit(0);
  const Job third = submit(0);
  EXPECT_THAT(pass(), ElementsAre("1 on 1", "2 on 1"));
  EXPECT_EQ(queue_.wait_of(third)->message, "no node of pool main has room now for another job with no GPU");
}

TEST_F(Scheduling, StartsNoMoreElementsThanAnArrayAllows) {
  put_node(1, 8);
  const auto array = std::make_shared<Submission>(Submission{
      .spec = {.pool = "main", .gpus = {.count = 1}, .array = parse<ArrayRange>("0-3%2").value()}});
  const Job last{.id = {{++last_id_}, 3}, .submission = array};
  for (int index = 0; index <= 3; ++index)
    queue_.push({.id = {last.id.submission, index}, .submission = array});
  queue_.set_allowance(last, 2);
  submit(1);
  EXPECT_THAT(pass(), ElementsAre("1.0 on 1", "1.1 on 1", "2 on 1"));
  EXPECT_EQ(reason_of(last), WaitReason::ArrayLimit);

  queue_.set_allowance(last, -1);
  EXPECT_THAT(pass(), IsEmpty());
  queue_.set_allowance(last, 1);
  EXPECT_THAT(pass(), ElementsAre("1.2 on 1"));
}

TEST_F(Scheduling, HoldsTheEmptiestNodeForABlockedJobAndLetsOthersUseTheRest) {
  put_node(1, 4, 3);
  put_node(2, 4, 2);
  const Job large = submit(4);
  submit(1);
  const Job held_up = submit(1);
  submit(0);
  EXPECT_THAT(pass(), ElementsAre("2 on 1", "4 on 1"));
  EXPECT_EQ(reason_of(large), WaitReason::Resources);
  EXPECT_EQ(reason_of(held_up), WaitReason::Priority);
  EXPECT_THAT(queue_.wait_of(held_up)->message, HasSubstr("held for job 1"));
}

TEST_F(Scheduling, HoldsTheOldestOfEquallyEmptyNodes) {
  put_node(1, 4, 3);
  put_node(2, 4, 3);
  put_node(3, 8, 7);
  submit(4);
  for (int job = 0; job < 3; ++job) submit(1);
  EXPECT_THAT(pass(), ElementsAre("2 on 2", "3 on 3"));
}

TEST_F(Scheduling, DoesNotLetAStreamOfSmallJobsStarveALargeOne) {
  std::array in_use{4, 4, 4};
  for (int node = 0; node < 3; ++node) put_node(node + 1, 4, 4);
  const Job large = submit(4);
  // In each round one small job arrives, and one ends on the next node in turn.
  for (int round = 0; round < 10; ++round) {
    submit(1);
    put_node(round % 3 + 1, 4, --in_use.at(round % 3));
    for (const Assignment& start : run_pass(queue_, nodes_, policies_)) {
      if (start.job == large.id) return;
      ++in_use.at(start.node.value - 1);
    }
  }
  FAIL() << "the first node has lost all four of its jobs";
}

TEST_F(Scheduling, HoldsNothingForAJobThatCanCountOnANewNode) {
  put_node(1, 4, 3);
  cloud().obtainable = {shape_of(4)};
  submit(4);
  submit(1);
  EXPECT_THAT(pass(), ElementsAre("2 on 1"));
}

TEST_F(Scheduling, HoldsASmallNodeWhosePlaceInAFullGroupALargeOneCouldTake) {
  put_node(1, 1, 0, "cloud");
  cloud().declared = cloud().rentable = {shape_of(1), shape_of(4)};
  submit(4);
  const Job small = submit(1);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(small), WaitReason::Priority);
}

TEST_F(Scheduling, HoldsNothingForAJobThatCouldNeverStart) {
  put_node(1, 4, 3);
  const Job too_large = submit(8);
  const Job placeless = submit({.pool = "other", .cpus = whole_cpus(16)});
  submit(1);
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
  EXPECT_EQ(reason_of(too_large), WaitReason::Infeasible);
  EXPECT_EQ(reason_of(placeless), WaitReason::Infeasible);
}

TEST_F(Scheduling, TellsAbsentNodesFromUnavailableOnes) {
  const Job job = submit(4);
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NoNodes);

  nodes_.put({1}, {.group = "owned", .shape = shape_of(4), .accepting = false});
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NodesUnavailable);

  nodes_.erase({1});
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(reason_of(job), WaitReason::NoNodes);
}

TEST_F(Scheduling, GivesANewNodeToTheJobThatItWasRentedFor) {
  const Job small = submit(1);
  const Job large = submit(4);
  const Job second_large = submit(4);
  pass();
  queue_.in_order().at(0)->second.awaited = {{{8}, 1}};
  Line& line = queue_.in_order().at(1)->second;
  line.awaited = {{{9}, 1}};
  line.awaited_through = large.id;
  line.awaited_wait = std::make_shared<Wait>(WaitReason::NodeStarting);
  EXPECT_EQ(reason_of(large), WaitReason::NodeStarting);
  EXPECT_EQ(reason_of(second_large), WaitReason::NoNodes);

  put_node(9, 4, 0, "cloud");
  EXPECT_THAT(pass(), ElementsAre("2 on 9"));
  EXPECT_EQ(reason_of(small), WaitReason::Resources);
}

TEST_F(Scheduling, GivesANewNodeFirstToAJobAheadThatHasNoneComing) {
  submit(1);
  submit(4);
  pass();
  queue_.in_order().at(1)->second.awaited = {{{9}, 1}};
  put_node(9, 4, 0, "cloud");
  EXPECT_THAT(pass(), ElementsAre("1 on 9"));
}

TEST_F(Scheduling, ForgetsJobsThatLeaveTheQueue) {
  put_node(1, 1);
  const Job cancelled = submit(1);
  const Job started = submit(1);
  queue_.erase(cancelled);
  EXPECT_THAT(pass(), ElementsAre("2 on 1"));
  queue_.erase(started);
  EXPECT_TRUE(queue_.empty());
}

TEST_F(Scheduling, RefusesAnInfeasibleDemandWithTheNearestShapes) {
  const Demand demand{.gpus = {"h100", 16}};
  EXPECT_TRUE(check_feasible(demand, policies_.at("main"), nodes_)) << "anything could join the static group";

  owned().declared = {shape_of(16, "a100"), shape_of(8)};
  put_node(1, 8);
  put_node(2, 4);
  EXPECT_EQ(check_feasible(demand, policies_.at("main"), nodes_).error().message,
            "no node that pool main has or can rent could give 16 h100 GPUs; the nearest have "
            "8 h100 GPUs, 64 CPUs, 512Gi memory; or 4 h100 GPUs, 32 CPUs, 256Gi memory; or "
            "1 h100 GPU, 8 CPUs, 64Gi memory");
  EXPECT_TRUE(check_feasible({.gpus = {"", 16}}, policies_.at("main"), nodes_));
}

using Entries = std::map<NodeId, NodeIndex::Entry>;

std::optional<NodeId> best_of_all(const Entries& entries, const Search& search) {
  std::set<std::tuple<int, Cpus, Bytes, NodeId>> fits;
  for (const auto& [id, entry] : entries) {
    const auto claim = claim_on(entry.shape, search.demand);
    if (entry.group != "owned" || !entry.accepting || !claim) continue;
    if (search.reserved.contains(id) && !claim->is_weightless()) continue;
    if (!has_room(entry.shape, entry.used, *claim, search.auxiliary_places)) continue;
    const Claim used = entry.used + *claim;
    fits.emplace(entry.shape.gpus.count - used.gpus, entry.shape.cpus - used.cpus,
                 entry.shape.memory - used.memory, id);
  }
  return fits.empty() ? std::nullopt : std::optional(std::get<NodeId>(*fits.begin()));
}

TEST(NodeIndex, FindsTheBestFitThatLookingAtEveryNodeDoes) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
  NodeIndex index;
  Entries entries;
  for (int round = 0; round < 5000; ++round) {
    const NodeId changed{1 + up_to(20)};
    if (up_to(9) == 0) {
      index.erase(changed);
      entries.erase(changed);
    } else if (up_to(2) == 0) {
      entries[changed] = {.group = up_to(4) == 0 ? "cloud" : "owned",
                          .shape = shape_of(2 << up_to(2), up_to(3) == 0 ? "l4" : "h100"),
                          .accepting = up_to(4) > 0};
      index.put(changed, entries[changed]);
    }
    Demand demand{.gpus = {.model = up_to(3) == 0 ? "l4" : "", .count = up_to(3)}};
    if (up_to(1) == 0) demand.cpus = whole_cpus(4L * up_to(5));
    if (up_to(1) == 0) demand.memory = gibibytes(32L * up_to(5));
    const std::set<NodeId> reserved{{1 + up_to(20)}, {1 + up_to(20)}};
    const Search search{.demand = demand, .auxiliary_places = 2, .reserved = reserved};

    const auto fit = index.best_fit("owned", search);
    ASSERT_EQ(fit ? std::optional(fit->node) : std::nullopt, best_of_all(entries, search))
        << "round " << round;
    if (!fit) continue;
    index.take(*fit);
    entries.at(fit->node).used += fit->claim;
  }
}

}  // namespace
}  // namespace weir::schedule
