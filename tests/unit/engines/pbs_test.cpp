#include "engines/pbs/pbs.hpp"

#include <filesystem>

#include <gmock/gmock.h>

#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::engines::pbs {
namespace {

using login::Listed;
using testing::ElementsAre;
using testing::HasSubstr;

std::string recorded(const std::string& name) {
  return os::read_file(fmt::format("{}/tests/unit/engines/recorded/openpbs-{}.json", WEIR_SOURCE, name),
                       mebibytes(1))
      .value();
}

std::vector<std::string> summaries(const std::vector<Listed>& jobs) {
  std::vector<std::string> lines;
  for (const Listed& job : jobs) {
    std::string line = job.name + (job.has_started ? " started" : "") + (job.is_over ? " over" : "");
    if (job.cause) line += fmt::format(" {}", *job.cause);
    if (job.exit_code) line += fmt::format(" {}", *job.exit_code);
    lines.push_back(job.reason.empty() ? line : fmt::format("{}: {}", line, job.reason));
  }
  return lines;
}

TEST(Pbs, ReadsLiveJobsThoughAVariableSpoilsTheJson) {
  EXPECT_THAT(summaries(dialect({})->read_list(recorded("jobs")).value()),
              ElementsAre("running started",
                          "waiting: Not Running: Insufficient amount of resource: ngpus (R: 4 A: 1 T: 8)",
                          "held: it is held"));
}

TEST(Pbs, TakesNoAnswerThatIsCutShortForAListOfFewerJobs) {
  EXPECT_FALSE(dialect({})->read_list(recorded("jobs").substr(0, 3000)));
  EXPECT_THAT(dialect({})->read_list("").value(), ElementsAre());
}

TEST(Pbs, ReadsEachWayToEnd) {
  EXPECT_THAT(summaries(dialect({})->read_history(recorded("history"))),
              ElementsAre("completed started over 0", "failed started over 7", "killed started over 137",
                          "late started over timeLimit", "deleted started over cancelled",
                          "dropped started over cancelled"));
}

TEST(Pbs, ReadsNodesAndTheQueuesLimit) {
  const engine::Survey survey =
      dialect({.gpu_model_resource = "gpu_model"})->read_survey(recorded("survey")).value();
  ASSERT_EQ(survey.nodes.size(), 2);
  EXPECT_EQ(survey.nodes[0].shape,
            (Shape{.gpus = {"h100", 4}, .cpus = whole_cpus(16), .memory = Bytes(24'681'188LL * 1024)}));
  EXPECT_EQ(survey.nodes[0].used,
            (Claim{.gpus = whole_gpus(3), .cpus = whole_cpus(1), .memory = gibibytes(1)}));
  EXPECT_EQ(survey.nodes[0].trouble, "");
  EXPECT_EQ(survey.nodes[1].trouble, "offline: bad fan");
  EXPECT_EQ(survey.max_time_limit, std::nullopt);
  EXPECT_EQ(dialect({.queue = "short"})->read_survey(recorded("survey"))->max_time_limit, 30min);
  EXPECT_THAT(dialect({.queue = "nope"})->read_survey(recorded("survey")).error().message,
              HasSubstr("workq, short"));
}

TEST(Pbs, AsksForChunksAndWholeMinutes) {
  const engine::Order order{.claim = {.gpus = whole_gpus(4), .cpus = Cpus(2500), .memory = gibibytes(1)},
                            .gpu_models = {"h100"},
                            .time_limit = 1h + 1s};
  const std::string command = dialect({{.account = "a'b"}, "gpu", "gpu_model"})
                                  ->submit_command("weir-1", {.ranks = 2, .order = order});
  for (const char* word :
       {"select=2:ncpus=3:ngpus=4:mem=1024mb:gpu_model=h100", "place=scatter", "walltime=1:01:00", "a'b"})
    EXPECT_THAT(command, HasSubstr(shell_quoted(word)));
}

TEST(Pbs, TellsARefusalFromAFailureThatMayPass) {
  for (const char* said : {"qsub: Unknown queue", "qsub: Unknown resource Resource_List.unicorn",
                           "qsub: Job violates queue and/or server resource limits",
                           "qsub: Illegal attribute or resource value Resource_List.select"})
    EXPECT_TRUE(dialect({})->is_refusal(said)) << said;
  EXPECT_FALSE(dialect({})->is_refusal("qsub: cannot connect to server pbs (errno=15010)"));
  EXPECT_EQ(dialect({})->read_id("Warning: 3 hours are left\n12.pbs.example.org\n"), "12.pbs.example.org");
}

TEST(Pbs, ReadsAurora) {
  const std::string folder =
      os::environment_variable("WEIR_DATA").value_or(WEIR_SOURCE "/../shared/data") + "/pbs/aurora";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "WEIR_DATA has no pbs/aurora";
  const auto read = [&](const char* name) {
    return os::read_file(fmt::format("{}/{}.json", folder, name), mebibytes(8)).value();
  };
  EXPECT_THAT(summaries(dialect({})->read_list(read("qstat_x_f")).value()),
              ElementsAre("job2 started over timeLimit", "job2 started over timeLimit", "job5 started over 0",
                          HasSubstr("job8: Job held by")));
  EXPECT_EQ(dialect({.queue = "debug"})
                ->read_survey(read("qstat_B_f") + '\n' + read("qstat_Q_f"))
                .value()
                .max_time_limit,
            1h);
}

}  // namespace
}  // namespace weir::engines::pbs
