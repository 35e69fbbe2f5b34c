#include <sys/resource.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "agent/confinement.hpp"
#include "agent/node.hpp"
#include "agent/visible_gpus.hpp"

namespace weir::agent {
namespace {

using testing::IsEmpty;

/// Needs 200 MiB, since `tail` keeps a whole line.
constexpr const char* kGlutton = "head -c 200M /dev/zero | tail -n 1 >/dev/null";

class Limited : public NodeTest {
 protected:
  bool enforces(Limit limit) const {
    return std::ranges::count(unenforced_limits(state_, GetParam()), limit) == 0;
  }

  std::vector<std::string> cgroups_that_exist() const {
    std::vector<std::string> paths;
    for (const os::Cgroup& cgroup : cgroups_left_by(state_, kAttempt)) {
      if (os::exists(cgroup.path())) paths.push_back(cgroup.path());
    }
    return paths;
  }

  /// A script that says which of two new devices it can read: twins of /dev/zero and /dev/full.
  std::optional<message::Start> device_reader() const {
    for (const auto& [name, minor] : {std::pair("own", 5), std::pair("other", 7)}) {
      const std::string path = scratch_ / name;
      if (::mknod(path.c_str(), S_IFCHR | 0666, makedev(1, minor)) < 0 || !os::open_file(path, 0))
        return std::nullopt;
    }
    message::Start start =
        script("for each in own other; do head -c 1 $each >/dev/null 2>&1 && echo $each; done; :");
    start.closed_files = {scratch_ / "other", scratch_ / "absent"};
    return start;
  }
};
WEIR_WITH_AND_WITHOUT_CGROUPS(Limited);

TEST_P(Limited, MemoryIsEnforcedExactlyWhereTheNodeSaysSo) {
  message::Start start = script(kGlutton);
  start.memory = mebibytes(32);
  const Outcome outcome = run(std::move(start));
  EXPECT_EQ(outcome.ending, enforces(Limit::Memory) ? Ending::OutOfMemory : Ending::Exited);
  EXPECT_EQ(outcome.message.contains("32Mi"), enforces(Limit::Memory)) << outcome.message;
  EXPECT_THAT(cgroups_that_exist(), IsEmpty());
}

TEST_P(Limited, NeitherAnotherKillNorOneThatTheJobSurvivesCountsAsOutOfMemory) {
  message::Start start = script("kill -9 $$");
  start.memory = mebibytes(32);
  EXPECT_EQ(run(start).ending, Ending::Exited);
  start.attempt = {8};
  start.command.back() = fmt::format("{}; true", kGlutton);
  EXPECT_EQ(run(start), (Outcome{.ending = Ending::Exited, .exit_code = 0}));
}

TEST_P(Limited, ABusyJobIsThrottledWithinTheAgentsOwnMemoryCgroup) {
  if (!enforces(Limit::Cpus) || !enforces(Limit::Memory)) GTEST_SKIP() << "needs the controllers";
  message::Start start = script("echo $$; while :; do :; done");
  start.cpus = Cpus(50);
  start.memory = mebibytes(64);
  const int pid = start_and_list(std::move(start), 1).front().pid;
  const os::Cgroup cpu = os::Cgroup::of(pid, "cpu").value();
  EXPECT_THAT(cpu.read("cpu.max") + cpu.read("cpu.cfs_quota_us"), testing::AnyOf("5000", "5000 100000"));
  await([&] { return !cpu.read("cpu.stat").contains("nr_throttled 0"); });
  if (const auto own = os::Cgroup::of(::getpid(), "memory"); own && os::Cgroup::older_root("memory")) {
    EXPECT_EQ(os::Cgroup::of(pid, "memory").value().parent().path(), own->path());
  }
}

TEST_P(Limited, OtherDevicesAreClosedExactlyWhereTheNodeSaysSo) {
  const std::optional<message::Start> start = device_reader();
  if (!start) GTEST_SKIP() << "cannot make devices";
  run(*start);
  EXPECT_EQ(log(), enforces(Limit::Devices) ? "own\n" : "own\nother\n");
  EXPECT_THAT(cgroups_that_exist(), IsEmpty());
}

TEST_P(Limited, AProgramClosesDevicesInVersion2) {
  const std::optional<message::Start> start = device_reader();
  if (!start || GetParam() == Containment::SubreaperOnly) GTEST_SKIP() << "needs devices and cgroups";
  must(state_.cgroup()->create());
  const std::string home = state_.cgroup_of(kAttempt)->path();
  const Enclosure enclosure({.home = home, .devices = home}, {.closed_files = start->closed_files});
  if (const Result<> built = enclosure.build(); !built && built.error().message.contains("not permitted"))
    GTEST_SKIP() << "needs BPF";

  os::Pipe output = must(os::make_pipe());
  os::SpawnOptions options{
      .command = start->command, .descriptors = {0, output.writer.get(), 2}, .directory = scratch_.path()};
  must(enclosure.admit(options));
  os::reap(must(os::Child::spawn(std::move(options))).pid());
  output.writer = os::Fd();
  EXPECT_EQ(must(os::read_all(output.reader.get(), "its output", mebibytes(1))), "own\n");
}

TEST_P(Limited, NoCgroupOutlastsAKilledSupervisor) {
  message::Start start = script("echo $$; exec sleep 600");
  start.cpus = Cpus(500);
  start.memory = mebibytes(64);
  start.closed_files = {"/dev/full"};
  start_and_list(std::move(start), 1);
  EXPECT_EQ(cgroups_that_exist().empty(), GetParam() == Containment::SubreaperOnly);
  os::send_signal(supervisor(), SIGKILL);
  EXPECT_EQ(await_end().ending, Ending::Lost);
  EXPECT_THAT(cgroups_that_exist(), IsEmpty());
}

TEST_P(Limited, AGangMayLockAsMuchMemoryAsTheNodeAllows) {
  rlimit before{};
  ::getrlimit(RLIMIT_MEMLOCK, &before);
  const rlimit lowered{.rlim_cur = 0, .rlim_max = before.rlim_max};
  ::setrlimit(RLIMIT_MEMLOCK, &lowered);
  message::Start start = script("ulimit -Sl; ulimit -Hl");
  run(start);
  start.attempt = {8};
  start.is_gang = true;
  run(start);
  ::setrlimit(RLIMIT_MEMLOCK, &before);

  const std::string most(split(log(), '\n').at(1));
  EXPECT_THAT(log(), testing::StartsWith("0\n"));
  EXPECT_THAT(log({8}), testing::AnyOf(testing::EndsWith("unlimited\nunlimited\n"),
                                       testing::EndsWith(fmt::format("{0}\n{0}\n", most))));
}

/// Plain files stand in for those of version 2, whose controllers a machine with version 1 cannot have.
TEST(Version2, LimitsAreWrittenAndAKillIsReadInItsFormats) {
  const os::Scratch home;
  for (const char* file : {"memory.max", "memory.swap.max", "cpu.max"}) home.write(file, "");
  const Enclosure enclosure({.home = home.path(), .memory = home.path(), .cpus = home.path()},
                            {.memory = gibibytes(1), .cpus = Cpus(2500)});
  must(enclosure.build());
  const os::Cgroup cgroup(home.path());
  EXPECT_EQ(cgroup.read("memory.max"), "1073741824");
  EXPECT_EQ(cgroup.read("memory.swap.max"), "0");
  EXPECT_EQ(cgroup.read("cpu.max"), "250000 100000");

  home.write("memory.events", "low 0\nhigh 0\nmax 0\noom 0\noom_kill 1\noom_group_kill 0\n");
  EXPECT_FALSE(enclosure.ran_out_of_memory()) << "the whole node was short";
  home.write("memory.events", "low 0\nhigh 0\nmax 35\noom 1\noom_kill 1\noom_group_kill 0\n");
  EXPECT_TRUE(enclosure.ran_out_of_memory());
}

Environment variables_for(std::vector<Device> gpus, OtherGpus others) {
  message::Start start{.environment = {{"CUDA_VISIBLE_DEVICES", "as sent"}}, .gpus = std::move(gpus)};
  point_to_gpus(start, others);
  return start.environment;
}

TEST(VisibleGpus, CudaCountsOnlyTheGpusThatItCanOpen) {
  const std::vector<Device> gpus{{.index = 2, .files = {"/dev/nvidia0"}},
                                 {.index = 5, .files = {"/dev/nvidia7"}}};
  EXPECT_EQ(variables_for(gpus, OtherGpus::Closed),
            (Environment{{"CUDA_VISIBLE_DEVICES", "0,1"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}));
  EXPECT_EQ(variables_for(gpus, OtherGpus::Open).at("CUDA_VISIBLE_DEVICES"), "2,5");
}

TEST(VisibleGpus, MigGoesByUuidAmdByItsOwnVariableAndSimulatedOnesAsSent) {
  EXPECT_EQ(variables_for({{.index = 9, .uuid = "MIG-a", .parent = "GPU-b"}}, OtherGpus::Closed)
                .at("CUDA_VISIBLE_DEVICES"),
            "MIG-a");
  EXPECT_EQ(variables_for({{.index = 3, .files = {"/dev/dri/renderD131"}}}, OtherGpus::Open),
            (Environment{{"ROCR_VISIBLE_DEVICES", "3"}, {"CUDA_VISIBLE_DEVICES", "0"}}));
  EXPECT_EQ(variables_for({{.index = 3, .simulated = true}}, OtherGpus::Closed),
            (Environment{{"CUDA_VISIBLE_DEVICES", "as sent"}}));
}

}  // namespace
}  // namespace weir::agent
