#include <gmock/gmock.h>

#include "model/cost_report.hpp"
#include "model/job_status.hpp"
#include "model/node.hpp"
#include "model/people.hpp"
#include "model/pool.hpp"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

/// A change that spoils a valid spec, and the field that is to be blamed for it.
template <class Spec>
struct Fault {
  std::string_view field;
  void (*make)(Spec&);
};

template <class Spec>
void expect_blamed(const Spec& valid, std::initializer_list<Fault<Spec>> faults) {
  Spec untouched = valid;
  EXPECT_TRUE(complete(untouched));
  for (const Fault<Spec>& fault : faults) {
    Spec spec = valid;
    fault.make(spec);
    const Result<> result = complete(spec);
    EXPECT_EQ(result ? "nothing" : result.error().field, fault.field);
  }
}

TEST(JobSpec, BlamesTheFieldAtFault) {
  expect_blamed(JobSpec{.command = {"train"}},
                {{"spec.command", [](auto& job) { job.command.clear(); }},
                 {"spec.command", [](auto& job) { job.command = {""}; }},
                 {"spec.command", [](auto& job) { job.command.emplace_back(1, '\0'); }},
                 {"spec.command", [](auto& job) { job.command.emplace_back(128 << 10, 'x'); }},
                 {"spec.command", [](auto& job) { job.command.assign(11, std::string(100'000, 'x')); }},
                 {"spec.env", [](auto& job) { job.env[""] = "x"; }},
                 {"spec.env.A", [](auto& job) { job.env["A"].assign((128 << 10) - 2, 'x'); }},
                 {"spec.env.CUDA_VISIBLE_DEVICES", [](auto& job) { job.env["CUDA_VISIBLE_DEVICES"] = "0"; }},
                 {"spec.directory", [](auto& job) { job.directory = "relative"; }},
                 {"spec.displayName", [](auto& job) { job.display_name.assign(257, 'x'); }},
                 {"spec.priority", [](auto& job) { job.priority = 0; }},
                 {"spec.priority", [](auto& job) { job.priority = 301; }},
                 {"spec.gpus.count", [](auto& job) { job.gpus.count = GpuAmount(1500); }},
                 {"spec.gpus.count", [](auto& job) { job.gpus.memory = gibibytes(20); }},
                 {"spec.gpus.share", [](auto& job) { job.gpus.share = true; }},
                 {"spec.nodes", [](auto& job) { job.nodes = 0; }},
                 {"spec.totalGpus", [](auto& job) { job.nodes = job.total_gpus = 2; }},
                 {"spec.gpus.count", [](auto& job) { job.gpus.model = "h100"; }},
                 {"spec.retries", [](auto& job) { job.retries = 101; }},
                 {"spec.timeLimit", [](auto& job) { job.time_limit = Timeout{0s}; }}});
}

TEST(PoolSpec, BlamesTheSchedulingFieldAtFault) {
  expect_blamed(PoolSpec{.node_groups = {"a"}, .max_time_limit = {1h}},
                {{"spec.defaultPriority", [](auto& pool) { pool.default_priority = 0; }},
                 {"spec.defaultTimeLimit", [](auto& pool) { pool.default_time_limit = {2h}; }},
                 {"spec.scheduler.halfLife", [](auto& pool) { pool.scheduler.half_life = 0s; }},
                 {"spec.scheduler.timeSlice",
                  [](auto& pool) { pool.scheduler = {.preemption = false, .time_slice = {1h}}; }}});
}

TEST(WorkspaceSpec, BlamesTheFieldAtFault) {
  expect_blamed(
      WorkspaceSpec{.quotas = {{.pool = "a", .guaranteed_gpus = 8}}},
      {{"spec.weight", [](auto& workspace) { workspace.weight = 0; }},
       {"spec.quotas[0].guaranteedGpus", [](auto& workspace) { workspace.max_gpus = 4; }},
       {"spec.quotas[0].maxGpus", [](auto& workspace) { workspace.quotas[0].max_gpus = -1; }},
       {"spec.quotas[1].pool", [](auto& workspace) { workspace.quotas.push_back({.pool = "a"}); }}});
}

TEST(JobSpec, DoesNotInheritWeirsOwnVariables) {
  JobSpec spec{.command = {"train"}, .inherited_env = {{"PATH", "/bin"}, {"WEIR_TOKEN", "secret"}}};
  ASSERT_TRUE(complete(spec));
  EXPECT_EQ(spec.inherited_env, (Environment{{"PATH", "/bin"}}));
}

TEST(JobSpec, DoesNotRepeatAValueThatWasWrittenIntoAName) {
  JobSpec spec{.command = {"train"}, .env = {{"TOKEN=hunter2", ""}}};
  EXPECT_EQ(complete(spec).error().message,
            R"(the name "TOKEN=..." must not contain an equals sign; write NAME: value)");
}

const NodeGroupSpec kRented{
    .provider = ProviderKind::Local,
    .instance_types = {{"small", whole_cpus(4), gibibytes(16), {"l4", 1}, Money(980'000)}}};

TEST(NodeGroupSpec, BlamesTheFieldAtFault) {
  expect_blamed(
      kRented,
      {{"spec.instanceTypes", [](auto& group) { group.instance_types.clear(); }},
       {"spec.instanceTypes[0].name", [](auto& group) { group.instance_types[0].name = "a b"; }},
       {"spec.instanceTypes[1].name",
        [](auto& group) { group.instance_types.push_back(group.instance_types[0]); }},
       {"spec.instanceTypes[0].cpus", [](auto& group) { group.instance_types[0].cpus = {}; }},
       {"spec.instanceTypes[0].memory", [](auto& group) { group.instance_types[0].memory = {}; }},
       {"spec.instanceTypes[0].gpus.model", [](auto& group) { group.instance_types[0].gpus.model = " "; }},
       {"spec.instanceTypes[0].pricePerHour",
        [](auto& group) { group.instance_types[0].price_per_hour = {}; }},
       {"spec.instanceTypes[0].currency", [](auto& group) { group.instance_types[0].currency = "usd"; }},
       {"spec.minNodes", [](auto& group) { group.min_nodes = -1; }},
       {"spec.maxNodes", [](auto& group) { group.max_nodes = -1; }},
       {"spec.bootTimeout", [](auto& group) { group.boot_timeout = Timeout{0s}; }},
       {"spec.orphanAfter", [](auto& group) { group.orphan_after = Timeout{0s}; }},
       {"spec.lostAfter", [](auto& group) { group.lost_after = {0s}; }}});
  expect_blamed(NodeGroupSpec{},
                {{"spec.scaleDownAfter", [](auto& group) { group.scale_down_after = Timeout{}; }}});
}

TEST(NodeGroupSpec, GetsDefaultsOnlyIfItIsRented) {
  NodeGroupSpec rented = kRented;
  rented.min_nodes = 6;
  ASSERT_TRUE(complete(rented));
  EXPECT_EQ(rented.max_nodes, 6);
  EXPECT_EQ(rented.scale_down_after, Timeout{2min});
  EXPECT_EQ(rented.boot_timeout, Timeout{15min});
  EXPECT_EQ(rented.orphan_after, Timeout{6h});

  NodeGroupSpec owned;
  ASSERT_TRUE(complete(owned));
  EXPECT_EQ(owned, NodeGroupSpec{});
}

TEST(PoolSpec, BlamesTheFieldAtFault) {
  expect_blamed(PoolSpec{.node_groups = {"a", "b"}},
                {{"spec.nodeGroups[2]", [](auto& pool) { pool.node_groups.emplace_back("a"); }},
                 {"spec.auxiliaryPlacesPerNode", [](auto& pool) { pool.auxiliary_places_per_node = -1; }},
                 {"spec.maxLogSize", [](auto& pool) { pool.max_log_size = Bytes(4095); }}});
}

TEST(UserSpec, BlamesTheFieldAtFault) {
  expect_blamed(UserSpec{.unix_account = R"(CORP\ada l)", .workspaces = {{"vision"}}},
                {{"spec.unixAccount", [](auto& user) { user.unix_account = "0"; }},
                 {"spec.unixAccount", [](auto& user) { user.unix_account = "-l"; }},
                 {"spec.unixAccount", [](auto& user) { user.unix_account = "ada:staff"; }},
                 {"spec.unixAccount", [](auto& user) { user.unix_account = "ada\n"; }},
                 {"spec.workspaces[1].name", [](auto& user) { user.workspaces.push_back({"vision"}); }}});
}

TEST(NodeSpec, HasAReasonOnlyIfItIsDrained) {
  expect_blamed(NodeSpec{.drained = true, .drain_reason = "fan"},
                {{"spec.drainReason", [](auto& node) { node.drained = false; }}});
}

TEST(Name, IsShortAndSafeInPathsAndFlags) {
  EXPECT_TRUE(check_name("Ada.L_1-x@example.org", "name"));
  EXPECT_TRUE(check_name(std::string(63, 'a'), "name"));
  EXPECT_FALSE(check_name(std::string(64, 'a'), "name"));
  for (const char* name : {"", "..", "-a", "a/b", "a b", "é", "(weir)"})
    EXPECT_FALSE(check_name(name, "name")) << name;
}

Attempt ended(Duration start, Cause cause, int exit_code) {
  return {.ranks = {{.node_name = "gpu-1", .started_at = Time(start), .cost = {Money(10)}}},
          .cause = cause,
          .exit_code = exit_code};
}

JobSnapshot element(int index, JobState state, std::vector<Attempt> attempts = {}) {
  return {.job = {.id = {{7}, index},
                  .submission = std::make_shared<Submission>(Submission{.id = {7}, .user = "ada"}),
                  .state = state,
                  .attempts = std::move(attempts)}};
}

JobSnapshot finished(int index, JobState state, const Attempt& attempt) {
  JobSnapshot snapshot = element(index, state, {attempt});
  snapshot.job.conclusion = {
      .at = *attempt.started_at() + 1s, .cause = *attempt.cause, .message = "it ended"};
  return snapshot;
}

TEST(JobStatus, OfARetriedJobGivesTheReasonForWaitingAndTheCostSoFar) {
  JobSnapshot job =
      element(3, JobState::Queued, {ended(5s, Cause::NonZeroExit, 1), ended(9s, Cause::NonZeroExit, 2)});
  job.wait = std::make_shared<Wait>(WaitReason::Resources, "no room");
  const JobResource shown = present(job);
  EXPECT_EQ(shown.metadata.name, "7.3");
  EXPECT_EQ(shown.status.reason, "resources");
  EXPECT_EQ(shown.status.exit_code, std::nullopt);
  EXPECT_EQ(shown.status.started_at, Time(5s));
  EXPECT_EQ(shown.status.cost.amount, Money(20));
  EXPECT_EQ(shown.status.attempts.at(1).number, 2);
}

TEST(JobStatus, HasAnExitCodeOnlyFromTheAttemptThatFinishedTheJob) {
  JobSnapshot job = finished(0, JobState::Failed, ended(5s, Cause::NonZeroExit, 3));
  EXPECT_EQ(present(job).status.exit_code, 3);
  job.job.conclusion->cause = Cause::Cancelled;
  EXPECT_EQ(present(job).status.exit_code, std::nullopt);
}

TEST(ArrayStatus, IsUnfinishedWhileAnyElementIs) {
  const JobStatus status =
      present_array(std::vector{finished(0, JobState::Failed, ended(5s, Cause::NonZeroExit, 3)),
                                element(1, JobState::Queued),
                                element(2, JobState::Starting, {Attempt{.ranks = {Rank{}}}})})
          .status;
  EXPECT_EQ(status.state, JobState::Starting);
  EXPECT_EQ(status.ended_at, std::nullopt);
  EXPECT_THAT(status.array.value(), FieldsAre(/*queued=*/1, /*running=*/1, 0, /*failed=*/1, 0));
}

TEST(ArrayStatus, FailsAsItsFirstFailedElementDidAndSpansAllOfThem) {
  const JobResource array =
      present_array(std::vector{finished(0, JobState::Succeeded, ended(9s, Cause::Completed, 0)),
                                finished(1, JobState::Failed, ended(5s, Cause::NonZeroExit, 3)),
                                finished(2, JobState::Failed, ended(2s, Cause::TimeLimit, 143))});
  EXPECT_EQ(array.metadata.name, "7");
  EXPECT_EQ(array.status.message, "2 of 3 elements failed; the first is 7.1: it ended");
  EXPECT_EQ(array.status.exit_code, 3);
  EXPECT_EQ(array.status.started_at, Time(2s));
  EXPECT_EQ(array.status.ended_at, Time(10s));
  EXPECT_EQ(array.status.cost.amount, Money(30));
}

TEST(CostReport, KeepsBasesAndCurrenciesApartAndListsWorkFirst) {
  const std::vector<LedgerRow> rows{{.expense = Expense::Idle, .cost = {Money(1)}},
                                    {.cost = {Money(2)}, .job = "10", .gpu_time = 1400ms},
                                    {.cost = {Money(4)}, .job = "10", .gpu_time = 1400ms},
                                    {.cost = {Money(8), "EUR"}, .job = "9"},
                                    {.basis = Basis::Internal, .cost = {Money(16)}, .job = "9"}};
  const CostReport report = summarise(rows, CostGrouping::Job);
  EXPECT_THAT(report.items, ElementsAre(FieldsAre("9", Expense::Work, Basis::Cash, Money(8), "EUR", 0),
                                        FieldsAre("9", Expense::Work, Basis::Internal, Money(16), "USD", 0),
                                        FieldsAre("10", Expense::Work, Basis::Cash, Money(6), "USD", 3),
                                        FieldsAre("", Expense::Idle, Basis::Cash, Money(1), "USD", 0)));
  EXPECT_THAT(report.totals,
              ElementsAre(FieldsAre(Basis::Cash, Money(8), "EUR"), FieldsAre(Basis::Cash, Money(7), "USD"),
                          FieldsAre(Basis::Internal, Money(16), "USD")));
}

}  // namespace
}  // namespace weir
