// What the real Slurm of the end-to-end tests cannot be made to say.

#include "engines/slurm/slurm.hpp"

#include <gmock/gmock.h>

#include "engines/login/ending.hpp"
#include "engines/slurm/listings.hpp"

namespace weir::engines::slurm {
namespace {

using testing::HasSubstr;

TEST(Slurm, ReadsTheNodesOfOnePartition) {
  constexpr std::string_view kNodes =
      "cpu*|c1|idle|0/8/0/8|1000|0|(null)|(null)|infinite|c1|none|\n"
      "gpu|g1|mixed|4/60/0/"
      "64|512000|1024|gpu:a100:8(S:0-1),shard:64|gpu:a100:3(IDX:0,2-3)|2-12:00:00|10.0.0.1|none|\n"
      "gpu|g2|idle~|0/64/0/64|512000|0|gpu:4|gpu:(null):0(IDX:N/A)|2-12:00:00|g2|none|\n"
      "gpu|g3|down*|0/0/64/64|512000|0|gpu:4|gpu:0|2-12:00:00|g3|Not responding|\n";
  const engine::Survey survey = read_nodes(kNodes, "gpu").value();
  ASSERT_EQ(survey.nodes.size(), 3);
  EXPECT_EQ(survey.max_time_limit, 60h);
  EXPECT_EQ(survey.nodes[0].shape.gpus, (Gpus{"a100", 8}));
  EXPECT_EQ(survey.nodes[0].used,
            (Claim{.gpus = whole_gpus(3), .cpus = whole_cpus(4), .memory = gibibytes(1)}));
  EXPECT_EQ(survey.nodes[1].shape.gpus, (Gpus{"", 4}));
  EXPECT_EQ(survey.nodes[1].trouble, "");
  EXPECT_TRUE(survey.nodes[2].is_down);
  EXPECT_EQ(read_nodes(kNodes, "").value().nodes.front().name, "c1");
  EXPECT_THAT(read_nodes(kNodes, "nope").error().message, HasSubstr("cpu, gpu"));
}

TEST(Slurm, ReadsExitCodesInBothFormsAndTheEnginesOwnEnds) {
  const std::vector<login::Listed> jobs = read_jobs(
      "1|FAILED|1792|5|6|a|NonZeroExitCode|\n"
      "2|FAILED|7:0|5|6|b\n"
      "3|FAILED|0:9|5|6|a name with a\nline break|None|\n"
      "4|CANCELLED by 1000|0:15|5|6|d\n"
      "5|PREEMPTED|0|5|6|e|None|\n"
      "6|OUT_OF_MEMORY|0:125|5|6|f\n"
      "7|NODE_FAIL|0|5|6|g|NodeDown|\n"
      "8|COMPLETING|0|5|6|h|None|\n");
  ASSERT_EQ(jobs.size(), 8);
  EXPECT_EQ(jobs[0].exit_code, 7);
  EXPECT_EQ(jobs[1].exit_code, 7);
  EXPECT_EQ(jobs[2].exit_code, 137);
  EXPECT_EQ(jobs[3].cause, Cause::Cancelled);
  EXPECT_EQ(jobs[4].cause, Cause::Interrupted);
  EXPECT_EQ(jobs[5].cause, Cause::OutOfMemory);
  EXPECT_EQ(jobs[6].cause, Cause::NodeLost);
  EXPECT_FALSE(jobs[7].is_over);
}

TEST(Slurm, NamesAnElementOfAnArrayAfterItsOwnAttempt) {
  EXPECT_EQ(read_jobs("9_3|PENDING|0|N/A|N/A|weir-0a1b2c3d-40|Resources|").at(0).name, "weir-0a1b2c3d-43");
  EXPECT_EQ(read_jobs("9_3|PENDING|0|N/A|N/A|sweep|Resources|").at(0).name, "sweep");
}

TEST(Slurm, BelievesThatItPreemptedAJobThatThenExitedWithZero) {
  const login::Listed job{.is_over = true, .cause = Cause::Interrupted};
  engine::Report report;
  login::explain_end({}, {.exits = {{0, {.code = 0}}}}, &job, report);
  EXPECT_EQ(report.cause, Cause::Interrupted);
}

TEST(Slurm, TriesAgainAfterALimitOnQueuedJobsButNotAfterOneOnEachJob) {
  EXPECT_FALSE(dialect({})->is_refusal(
      "sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates accounting/QOS policy"));
  EXPECT_TRUE(dialect({})->is_refusal("sbatch: error: QOSMaxWallDurationPerJobLimit"));
  EXPECT_EQ(dialect({})->read_id("sbatch: lua: 12 hours are left\n4711;cluster\n"), "4711");
}

}  // namespace
}  // namespace weir::engines::slurm
