#include <gmock/gmock.h>

#include "store/store_fixture.hpp"

namespace weir::store {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

class AStore : public StoreTest {
 protected:
  std::string last_body_in(const std::string& table) const {
    std::string body;
    must(berth_.connect()->query("SELECT body FROM " + table, {}, [&](const sql::Row& row) -> Result<> {
      body = row.text(0);
      return {};
    }));
    return body;
  }
};
INSTANTIATE_TEST_SUITE_P(Both, AStore, kBothBackends, testing::PrintToStringParamName());

std::shared_ptr<const std::string> shared(std::string_view text) {
  return std::make_shared<const std::string>(text);
}

TEST_P(AStore, StartsEmpty) {
  const Snapshot snapshot = must(store_->load());
  EXPECT_EQ(snapshot.installation, "first");
  EXPECT_EQ(snapshot.epoch, 1);
  EXPECT_THAT(snapshot.jobs, IsEmpty());
  EXPECT_EQ(store_->ledger_mark(), 0);
  EXPECT_EQ(database_->is_new(), false);
  EXPECT_EQ(Berth(GetParam()).open()->is_new(), true);
}

TEST_P(AStore, GivesBackResourcesAfterARestart) {
  const Metadata metadata{"a", "about", {{"k", "v"}}, {{"x", "y"}}, "uid-1", "3", Time(1s), "ada", Time(2s)};
  const NodeGroup group{
      metadata,
      {.provider = ProviderKind::Local, .lost_after = {}, .max_nodes = 0, .boot_timeout = Timeout{}},
      {2, "no GPU", Time(9s)},
      Phase::Suspended,
      {90s, {{"small spot", {1000, 1h, Time(8s)}}}}};
  const Pool pool{metadata,
                  {.node_groups = {"a"}, .scheduler = {.grace_period = 0s}, .auxiliary_places_per_node = 0}};
  const User user{metadata, {true, "ada", {{"a", Role::Editor}}}};
  must(store_->commit(
      {.counters = {1, 2, 3, 4, Time(5ms)},
       .groups = {{"a", group}},
       .pools = {{"a", pool}},
       .workspaces = {{"a", Workspace{metadata, {"p"}}}, {"b", Workspace{}}},
       .users = {{"a", user}},
       .credentials = {{"k", Credential{CredentialKind::JoinToken, "k", "a", "hash", "ci", Time(1s), Time(2s),
                                        Membership{"a"}, "p", "login", "sealed", "n"}}}}));
  must(store_->commit({.counters = {1, 2, 3, 5, Time(6ms)}, .workspaces = {{"b", std::nullopt}}}));

  const Snapshot loaded = must(successor()->load());
  EXPECT_EQ(loaded.installation, "first");
  EXPECT_EQ(loaded.epoch, 2);
  EXPECT_THAT(loaded.counters, FieldsAre(1, 2, 3, 5, Time(6ms)));
  const auto same =
      FieldsAre("a", "about", metadata.labels, metadata.annotations, "uid-1", "3", Time(1s), "ada", Time(2s));
  EXPECT_THAT(loaded.groups,
              ElementsAre(FieldsAre(
                  same, group.spec, FieldsAre(2, "no GPU", Time(9s)), Phase::Suspended,
                  FieldsAre(90s, ElementsAre(testing::Pair("small spot", FieldsAre(1000, 1h, Time(8s))))),
                  false, testing::Eq(std::nullopt))));
  EXPECT_THAT(loaded.pools, ElementsAre(FieldsAre(same, pool.spec)));
  EXPECT_THAT(loaded.workspaces, ElementsAre(FieldsAre(same, WorkspaceSpec{"p"})));
  EXPECT_THAT(loaded.users, ElementsAre(FieldsAre(same, user.spec)));
  EXPECT_THAT(loaded.credentials,
              ElementsAre(FieldsAre(CredentialKind::JoinToken, "k", "a", "hash", "ci", Time(1s), Time(2s),
                                    Membership{"a"}, "p", "login", "sealed", "n")));
}

// Existing databases hold the texts below. A change to one needs a migration, unless it only adds a
// field.

TEST_P(AStore, KeepsASubmissionInThePinnedFormat) {
  const auto full =
      std::make_shared<Submission>(Submission{.id = {7},
                                              .user = "ada",
                                              .submitted_at = Time(1s),
                                              .spec = {.command = {"train", ""},
                                                       .display_name = "n",
                                                       .pool = "p",
                                                       .workspace = "w",
                                                       .priority = 200,
                                                       .gpus = {"h100", whole_gpus(2)},
                                                       .nodes = 3,
                                                       .cpus = Cpus(1500),
                                                       .memory = gibibytes(4),
                                                       .node_selector = {{"rack", "a"}},
                                                       .time_limit = Timeout{4h},
                                                       .signal = Signal::Usr1,
                                                       .grace = 5s,
                                                       .retries = 1,
                                                       .array = parse<ArrayRange>("0-9:3%2").value(),
                                                       .after_ok = {{{6}}},
                                                       .directory = "/data",
                                                       .env = {{"A", "1"}},
                                                       .idempotency_key = "key"},
                                              .description = "d",
                                              .labels = {{"k", "v"}},
                                              .origins = {{"pool", "o"}},
                                              .sealed_environment = shared("sealed")});
  must(store_->commit({.submissions = {full}}));
  EXPECT_EQ(
      last_body_in("submissions"),
      R"({"id":"7","user":"ada","submittedAt":"1970-01-01T00:00:01.000Z","version":1,"spec":{"type":"command",)"
      R"("command":["train",""],"displayName":"n","pool":"p","workspace":"w","priority":200,)"
      R"("gpus":{"model":"h100","count":2,"share":false},"nodes":3,"cpus":1.5,"memory":"4Gi",)"
      R"("nodeSelector":{"rack":"a"},"timeLimit":"4h","preemptible":true,"mayPreempt":true,)"
      R"("signal":"USR1","grace":"5s","retries":1,"array":"0-9:3%2","afterOk":["6"],"directory":"/data",)"
      R"("env":{"A":"1"},"idempotencyKey":"key"},"description":"d","labels":{"k":"v"},)"
      R"("origins":{"pool":"o"}})");
  EXPECT_THAT(*must(store_->find_submission({7})),
              FieldsAre(full->id, "ada", Time(1s), 1, full->spec, "d", full->labels, full->annotations,
                        full->origins, testing::Pointee(std::string("sealed")), testing::IsFalse()));
}

TEST_P(AStore, KeepsAJobInThePinnedFormat) {
  const Rank rank{.id = {4},
                  .node = {5},
                  .node_name = "gpu-1",
                  .gpus = {0, 3},
                  .claim = {whole_gpus(2), Cpus(1500), gibibytes(4), 1},
                  .started_at = Time(2s),
                  .must_end_by = Time(9s),
                  .ended_at = Time(3s),
                  .exit_code = 143,
                  .cost = {Money(1), "EUR"},
                  .charged_until = Time(4s)};
  const Attempt attempt{.ranks = {rank},
                        .account = "ada",
                        .master_address = "192.0.2.1",
                        .log_limit = mebibytes(1),
                        .grace = 30s,
                        .assigned_at = Time(1s),
                        .passed = {{{6}}},
                        .preemption = Preemption{{{6}}, Ground::Reservation},
                        .ended_at = Time(3s),
                        .cause = Cause::TimeLimit,
                        .exit_code = 143,
                        .message = "late"};
  const std::string pinned =
      R"({"id":"7.3","state":"cancelled","attempts":[{"ranks":[{"id":"4","node":"5","nodeName":"gpu-1",)"
      R"("gpus":[0,3],"claim":{"gpus":2,"cpus":1.5,"memory":"4Gi","auxiliaryPlaces":1},)"
      R"("startedAt":"1970-01-01T00:00:02.000Z","mustEndBy":"1970-01-01T00:00:09.000Z",)"
      R"("endedAt":"1970-01-01T00:00:03.000Z","exitCode":143,"cost":{"amount":"0.000001","currency":"EUR"},)"
      R"("chargedUntil":"1970-01-01T00:00:04.000Z"}],"account":"ada","masterAddress":"192.0.2.1",)"
      R"("logLimit":"1Mi","grace":"30s","assignedAt":"1970-01-01T00:00:01.000Z","passed":["6"],)"
      R"("preemption":{"by":"6","ground":"reservation"},"basis":"internal","endedAt":"1970-01-01T00:00:03.000Z",)"
      R"("cause":"timeLimit","exitCode":143,"message":"late"}],)"
      R"("cancelledBy":"bob","conclusion":{"at":"1970-01-01T00:00:05.000Z","cause":"cancelled",)"
      R"("message":"by bob"}})";
  must(store_->commit({.submissions = {submission(7)},
                       .jobs = {{.id = {{7}, 3},
                                 .state = JobState::Cancelled,
                                 .attempts = {attempt},
                                 .cancelled_by = "bob",
                                 .conclusion = Conclusion{Time(5s), Cause::Cancelled, "by bob"}}}}));
  EXPECT_EQ(last_body_in("jobs"), pinned);

  const auto read_back = must(history().finished_jobs({.last = last_under({{7}}), .limit = 1}));
  ASSERT_EQ(read_back.size(), 1);
  must(store_->commit({.jobs = read_back}));
  EXPECT_EQ(last_body_in("jobs"), pinned);
}

TEST_P(AStore, KeepsANodeInThePinnedFormat) {
  const InstanceType type{"small", whole_cpus(4), gibibytes(16), {"l4", 1}, Money(980'000), "USD"};
  const Offer offer{.type = type,
                    .purchase = Purchase::Spot,
                    .zone = "z",
                    .site = {ProviderKind::Aws, "r", "123", "lab", "https://e"},
                    .details = {{"subnet", "s"}},
                    .source = PriceSource::Provider};
  const Node node{
      .id = {5},
      .name = "cloud-5",
      .group = "cloud",
      .spec = {true, "fan"},
      .version = 2,
      .created_at = Time(1s),
      .launch =
          LaunchRequest{"token", "cloud-5", "cloud", Time(1s), offer, {}, {.orphan_after = Timeout{6h}}},
      .rental = {.sponsor = "vision", .is_reclaimed = true},
      .instance = KnownInstance{"i-1", "z", "192.0.2.1"},
      .registration =
          Registration{"hash", {whole_cpus(4), gibibytes(15), {{0, "GPU-a", "l4", true}}}, "b", "0.1.0"},
      .private_ip = "192.0.2.2",
      .instance_type = "small",
      .ready_at = Time(2s),
      .idle_since = Time(3s),
      .lost = true,
      .released_because = "idle",
      .gone_at = Time(4s),
      .books = Books{{Money(980'000)}, 1, whole_cpus(4), Time(5s), Time(6s), Time(7s), {{Time(), Money(8)}}},
      .cost = {Money(9)}};
  const std::string pinned =
      R"({"id":"5","name":"cloud-5","group":"cloud","spec":{"drained":true,"drainReason":"fan"},"version":2,)"
      R"("createdAt":"1970-01-01T00:00:01.000Z","launch":{"token":"token","nodeName":"cloud-5",)"
      R"("group":"cloud","askedAt":"1970-01-01T00:00:01.000Z","offer":{"type":{"name":"small","cpus":4,)"
      R"("memory":"16Gi","gpus":{"model":"l4","count":1},"pricePerHour":"0.98","currency":"USD",)"
      R"("architecture":"amd64"},"purchase":"spot","zone":"z","site":{"provider":"aws","region":"r",)"
      R"("account":"123","credentials":"lab","endpoint":"https://e"},"details":{"subnet":"s"},)"
      R"("source":"provider"},"settings":{"orphanAfter":"6h"}},)"
      R"("rental":{"sponsor":"vision","isTrial":false,"isVacated":false,"isReclaimed":true},)"
      R"("instance":{"id":"i-1","zone":"z","publicIp":"192.0.2.1"},"registration":{"credentialHash":"hash",)"
      R"("inventory":{"cpus":4,"memory":"15Gi","gpus":[{"index":0,"uuid":"GPU-a","model":"l4",)"
      R"("simulated":true}],"architecture":"amd64"},"boot":"b","agentVersion":"0.1.0"},"preparation":{},)"
      R"("privateIp":"192.0.2.2",)"
      R"("instanceType":"small","readyAt":"1970-01-01T00:00:02.000Z","idleSince":"1970-01-01T00:00:03.000Z",)"
      R"("lost":true,"releasedBecause":"idle","goneAt":"1970-01-01T00:00:04.000Z","books":{)"
      R"("pricePerHour":{"amount":"0.98","currency":"USD"},"gpus":1,"cpus":4,)"
      R"("openedAt":"1970-01-01T00:00:05.000Z","closedUntil":"1970-01-01T00:00:06.000Z",)"
      R"("chargedUntil":"1970-01-01T00:00:07.000Z","openDays":[{"start":"1970-01-01T00:00:00.000Z",)"
      R"("charged":"0.000008"}]},"cost":{"amount":"0.000009","currency":"USD"}})";
  must(store_->commit({.nodes = {node}}));
  EXPECT_EQ(last_body_in("nodes"), pinned);

  const auto read_back = must(history().gone_nodes({}));
  ASSERT_EQ(read_back.size(), 1);
  must(store_->commit({.nodes = read_back}));
  EXPECT_EQ(last_body_in("nodes"), pinned);
}

TEST_P(AStore, KeepsUsageInThePinnedFormat) {
  const Usage usage{"p", "w", "ada", 5, Time(1s), 2h};
  must(store_->commit({.usages = {{usage.name(), usage}}}));
  EXPECT_EQ(last_body_in("resources"), R"({"pool":"p","workspace":"w","user":"ada","gpuMilliseconds":5,)"
                                       R"("asOf":"1970-01-01T00:00:01.000Z","typicalRun":"2h"})");
  EXPECT_THAT(must(store_->load()).usages, ElementsAre(FieldsAre("p", "w", "ada", 5, Time(1s), 2h)));
}

TEST_P(AStore, TellsWhetherAnyJobOfAnArrayDidNotSucceed) {
  must(store_->commit({.submissions = {submission(9)},
                       .jobs = {{.id = {{9}, 0}, .state = JobState::Succeeded},
                                {.id = {{9}, 1}, .state = JobState::Cancelled}}}));
  EXPECT_THAT(must(store_->find_record({{9}})), FieldsAre(true, JobId{{9}, 1}));
  EXPECT_THAT(must(store_->find_record({{9}, 0})), FieldsAre(true, std::nullopt));
  EXPECT_FALSE(must(store_->find_record({{9}, 2})).exists);
}

TEST_P(AStore, LoadsJobsInOrderWithOneSubmissionForAnArray) {
  must(store_->commit(
      {.submissions = {submission(10), submission(9)}, .jobs = {{{{10}}}, {{{9}, 10}}, {{{9}, 2}}}}));
  const std::vector<Job> jobs = must(store_->load()).jobs;
  ASSERT_THAT(ids_of(jobs), ElementsAre("9.2", "9.10", "10"));
  EXPECT_EQ(jobs[0].submission, jobs[1].submission);
}

TEST_P(AStore, LoadsEachOfManyJobsWithItsOwnSubmission) {
  Changes changes;
  for (int id = 1; id <= 700; ++id) {
    changes.submissions.push_back(submission(id));
    for (int index = 0; index < id % 3; ++index) changes.jobs.push_back({.id = {{id}, index}});
  }
  must(store_->commit(changes));
  EXPECT_THAT(ids_of(must(store_->load()).jobs), testing::SizeIs(700));
}

TEST_P(AStore, NamesAJobWhoseSubmissionIsMissing) {
  must(store_->commit({.submissions = {submission(1)}, .jobs = {{{{1}}}, {{{2}}}}}));
  EXPECT_EQ(store_->load().error().message, "the store has job 2 but not its submission");
}

TEST_P(AStore, FindsASubmissionByItsUsersKeyWhateverTheText) {
  const std::string text("'; DROP TABLE jobs; -- \"é\0end"sv);
  const auto keyed = submission(2);
  keyed->spec.idempotency_key = keyed->description = text;
  keyed->sealed_environment = shared("\xff\0\xfe"sv);
  must(store_->commit({.submissions = {submission(1), keyed, submission(3)}}));

  const auto found = must(store_->find_by_idempotency_key("ada", text));
  ASSERT_NE(found, nullptr);
  EXPECT_EQ(found->description, text);
  EXPECT_EQ(found->environment(), keyed->environment());
  EXPECT_EQ(must(store_->find_by_idempotency_key("bob", text)), nullptr);
  EXPECT_EQ(must(store_->find_by_idempotency_key("ada", text.substr(0, text.find('\0')))), nullptr);
  EXPECT_EQ(must(store_->find_by_idempotency_key("ada", "")), nullptr);
  EXPECT_EQ(must(store_->find_submission({4})), nullptr);
}

TEST_P(AStore, ErasesTheEnvironmentOfAFinishedSubmission) {
  const auto sealed = submission(1);
  sealed->sealed_environment = shared(std::string(20'000, '@'));
  must(store_->commit({.submissions = {sealed}}));
  must(store_->commit({.finished_submissions = {{1}}}));
  EXPECT_EQ(must(store_->find_submission({1}))->sealed_environment, nullptr);
  close();
  if (GetParam() != Backend::Sqlite) return;
  EXPECT_FALSE(must(os::read_file(berth_.path())).contains("@@@@@@@@"));
}

TEST_P(AStore, WritesNothingOfACommitThatFails) {
  EXPECT_FALSE(store_->commit({.counters = {.submission = 1},
                               .nodes = {{.id = {1}}},
                               .submissions = {submission(1), submission(1)}}));
  const Snapshot snapshot = must(store_->load());
  EXPECT_EQ(snapshot.counters.submission, 0);
  EXPECT_THAT(snapshot.nodes, IsEmpty());
  EXPECT_TRUE(store_->commit({.submissions = {submission(1)}}));
}

TEST_P(AStore, RefusesCommitsForGoodOnceAnotherServerHasTakenOver) {
  EXPECT_TRUE(store_->confirm());
  const auto next = successor();
  EXPECT_EQ(store_->confirm().error().code, ErrorCode::Conflict);
  EXPECT_EQ(store_->forget({}).error().code, ErrorCode::Conflict);
  EXPECT_EQ(store_->commit({.nodes = {{.id = {1}}}}).error().code, ErrorCode::Conflict);
  must(store_->load());
  EXPECT_EQ(store_->commit({}).error().code, ErrorCode::Conflict);
  EXPECT_THAT(must(next->load()).nodes, IsEmpty());
  EXPECT_TRUE(next->commit({}));
}

TEST_P(AStore, ExportsAllOfItselfToSqlite) {
  const auto sealed = submission(1);
  sealed->sealed_environment = shared("\xff\0"sv);
  must(store_->commit({.counters = {.submission = 2},
                       .pools = {{"p", Pool{}}},
                       .nodes = {{.id = {1}}},
                       .submissions = {sealed, submission(2)},
                       .jobs = {{{{1}}}, {.id = {{2}}, .state = JobState::Failed}},
                       .events = {{.name = "e"}},
                       .ledger = {{}}}));
  const Berth copy(Backend::Sqlite);
  must(database_->export_to(copy.path()));

  const auto database = copy.open();
  const auto store = must(database->take_over(""));
  const Snapshot snapshot = must(store->load());
  EXPECT_EQ(snapshot.installation, "first");
  EXPECT_EQ(snapshot.counters.submission, 2);
  EXPECT_EQ(snapshot.pools.size() + snapshot.nodes.size(), 2);
  EXPECT_EQ(snapshot.jobs.at(0).submission->environment(), sealed->environment());
  EXPECT_EQ(must(store->find_record({{2}})).unsuccessful, JobId{{2}});
  EXPECT_EQ(must(database->history().events({.limit = 9})).at(0).event.name, "e");
  EXPECT_EQ(store->ledger_mark(), 1);
}

}  // namespace
}  // namespace weir::store
