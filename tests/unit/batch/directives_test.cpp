#include "batch/directives.hpp"

#include <gmock/gmock.h>

#include "batch/quantities.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<Directives> read(std::string_view options) {
  return read_directives("job", fmt::format("#!/bin/sh\n\n# About.\n#SBATCH {}\ntrue\n", options));
}

/// The flags that the options come to, or the error.
std::string flags_of(std::string_view options) {
  const Result<Directives> script = read(options);
  if (!script) return script.error().message;
  std::vector<std::string> flags;
  for (const auto& [flag, values] : script->flags)
    flags.push_back(fmt::format("{} {}", flag, join(values, " ")));
  return join(flags, " ");
}

TEST(Directives, EveryWayToAskForGpusComesToSomeForEachNode) {
  EXPECT_EQ(flags_of("--gres=gpu"), "--gpus 1");
  EXPECT_EQ(flags_of("--gres gpu:a100"), "--gpus a100:1");
  EXPECT_EQ(flags_of("-N2 --gres=gpu:a100:4"), "--gpus a100:4 --nodes 2");
  EXPECT_EQ(flags_of("--nodes 2 --gpus-per-node=8"), "--gpus 8 --nodes 2");
  EXPECT_EQ(flags_of("-N 4 -G h100:16"), "--gpus h100:4 --nodes 4");
  EXPECT_EQ(flags_of("--gpus=16"), "--total-gpus 16");
  EXPECT_EQ(flags_of("-n 8 --tasks-per-node=4 --gpus-per-task=2"),
            "--env SLURM_GPUS_PER_TASK=2 --gpus 8 --nodes 2");
}

TEST(Directives, CpusAndMemoryAreAddedUpForEachNode) {
  EXPECT_EQ(flags_of("-N2 -n8 -c4 --mem-per-cpu=512"), "--cpus 16 --memory 8Gi --nodes 2");
  EXPECT_EQ(flags_of("-G2 --cpus-per-gpu=6 --mem-per-gpu=40GB"), "--cpus 12 --gpus 2 --memory 80Gi");
  EXPECT_EQ(flags_of("--mem=1G --mem=2t"), "--memory 2Ti");
}

TEST(Directives, TheRestHasItsFlag) {
  EXPECT_EQ(flags_of("-d afterok:7:8_2,afterok:9"), "--after-ok 7 8.2 9");
  EXPECT_EQ(flags_of("--signal=B:10"), "--grace 60s --signal USR1");
  EXPECT_EQ(flags_of("--job-n='a # b' --no-requeue # -N2"), "--name a # b --no-preempt true");
  EXPECT_EQ(flags_of("--container-image=hub#team/image:1"), "--image hub/team/image:1");
}

TEST(Directives, WhatCannotBeReadOrWouldRunTheJobWronglyNamesItsLine) {
  for (const char* options :
       {"--time=1h", "-N two", "--mem=1.5G", "--begin=now+1hour", "-H", "-d singleton", "-Z", "hetjob",
        "-J 'open", "--time", "--gres=gpu:a:b", "--open-mode=keep", "--nodes = 2"})
    EXPECT_THAT(flags_of(options), testing::StartsWith("job:4: ")) << options;
  EXPECT_THAT(flags_of("-N2 --gpus=5"), HasSubstr("cannot be shared equally"));
  EXPECT_THAT(flags_of("-N4 -n2"), HasSubstr("without a task"));
  EXPECT_THAT(read_directives("job", "echo").error().message, HasSubstr("#!/bin/bash"));
}

TEST(Directives, AnyKindOfLineEndWillDo) {
  for (const char* end : {"\r\n", "\r"}) {
    const Directives script =
        read_directives("job", fmt::format("#!/bin/sh{0}#SBATCH -N2{0}true{0}", end)).value();
    EXPECT_EQ(script.batch.script, "#!/bin/sh\n#SBATCH -N2\ntrue\n");
    EXPECT_THAT(script.flags.at("--nodes"), ElementsAre("2"));
  }
}

TEST(Directives, WhatHasNoEffectOrAnotherIsNoted) {
  EXPECT_THAT(read("--future=1 -q high -N 2-4 --mem=0 --requeue").value().notes,
              ElementsAre("job:4: --future=1 has no effect in Weir", HasSubstr("--qos=high has no effect"),
                          HasSubstr("--nodes=2-4 gets the fewest"), HasSubstr("--mem=0 gives")));
}

TEST(Quantities, TimesAreReadInEachOfSlurmsForms) {
  const std::map<std::string, std::string> times{{"90", "1h30m"}, {"2:30", "2m30s"},     {"48:00:00", "2d"},
                                                 {"1-2", "1d2h"}, {"1-2:03", "1d2h3m"},  {"0-0:0:9", "9s"},
                                                 {"0", "never"},  {"UNLIMITED", "never"}};
  for (const auto& [text, meaning] : times) EXPECT_EQ(to_text(parse_time(text).value()), meaning) << text;
  for (const char* text : {"", "1:2:3:4", "1-2:3:4:5", "-5", "99999999999999"})
    EXPECT_FALSE(parse_time(text)) << text;
}

TEST(Quantities, ListsOfNodesAreExpanded) {
  EXPECT_THAT(expand_hosts("a,gpu[09-10,7]-ib,b").value(),
              ElementsAre("a", "gpu09-ib", "gpu10-ib", "gpu7-ib", "b"));
  for (const char* list : {"a[1", "a[2-1]", "a[x]", "a[1-9999999]"}) EXPECT_FALSE(expand_hosts(list)) << list;
}

}  // namespace
}  // namespace weir::batch
