#include "replay/trace.hpp"

#include <gmock/gmock.h>

namespace weir::replay {
namespace {

using testing::HasSubstr;

Trace read(std::string text) {
  Result<Trace> trace = parse_trace("jobs.csv", std::move(text));
  EXPECT_TRUE(trace) << trace.error().message;
  return trace.value_or(Trace(1));
}

std::string refusal(std::string text) {
  const Result<Trace> trace = parse_trace("jobs.csv", std::move(text));
  return trace ? "accepted" : trace.error().message;
}

std::string submitted_at(std::string_view cell) {
  return to_text(read(fmt::format("submit;duration;total_gpus\n{};1;1\n", cell)).front().submit);
}

TEST(Trace, HasWeirsOwnColumnsInAnyOrder) {
  const TracedJob job = read(
                            "memory,cpus,time_limit,priority,workspace,user,total_gpus,duration,submit,id\n"
                            "64Gi,1.5,1h,200,vision,ada,0.25,90.5,7,a\n")
                            .front();
  EXPECT_EQ(std::tie(job.id, job.user, job.workspace), std::tuple("a", "ada", "vision"));
  EXPECT_EQ(job.submit, Time(7s));
  EXPECT_EQ(job.duration, 90'500ms);
  EXPECT_EQ(job.gpus, GpuAmount(250));
  EXPECT_EQ(job.priority, 200);
  EXPECT_EQ(job.time_limit, 1h);
  EXPECT_EQ(job.cpus, Cpus(1500));
  EXPECT_EQ(job.memory, gibibytes(64));
}

TEST(Trace, IsSortedBySubmissionAndThenByRow) {
  std::string ids;
  for (const TracedJob& job : read("id,submit,duration,total_gpus\nz,9,1,1\ny,5,1,1\nx,5,1,1\n"))
    ids += job.id;
  EXPECT_EQ(ids, "yxz");
}

TEST(Trace, OfHeliosCountsOnlyGpus) {
  const TracedJob job =
      read("job_id,user,vc,gpu_num,cpu_num,state,submit_time,duration\n7,u,team,16,64,FAILED,100,5\n")
          .front();
  EXPECT_EQ(job.workspace, "team");
  EXPECT_EQ(job.gpus, whole_gpus(16));
  EXPECT_EQ(job.cpus, std::nullopt);
}

TEST(Trace, OfPhillyIsNumberedByRow) {
  const Trace trace = read(
      "timestamp,duration,num_gpus,gpu_time,cluster\n"
      "2020-01-02 00:00:00,6.0,2,12.0,b\n"
      "2020-01-01 00:00:00,6.0,1,6.0,a\n");
  EXPECT_EQ(std::tie(trace[0].id, trace[0].workspace), std::tuple("2", "a"));
  EXPECT_EQ(trace[1].submit - trace[0].submit, 24h);
}

TEST(Trace, OfItpNeedsNoUsers) {
  EXPECT_EQ(read("job_id,submission_time,duration,num_gpu\nab-c,10,600,4\n").front().gpus, whole_gpus(4));
}

TEST(Trace, OfSlurmSkipsStepsAndSpreadsResourcesOverNodes) {
  const Trace trace = read(
      "JobID|User|Account|Cluster|Priority|Submit|Elapsed|Timelimit|AllocTRES|ReqTRES\n"
      "1|ada|lab|c|40000|2026-01-01T00:00:00|1-02:00:00|2-00:00:00|cpu=16,gres/gpu:a100=4,gres/gpu=4,gres/"
      "gpumem=1G,mem=128G,node=2|\n"
      "1.batch||lab|c||2026-01-01T00:00:00|1-02:00:00||cpu=8,node=1|\n"
      "2_7|bob|lab|c|1|2026-01-01T00:01:00|02:30|UNLIMITED||cpu=1,gres/gpu:t4=1,mem=500,node=1\n"
      "3|bob|lab|c|1|2026-01-01T00:02:00|00:00:09|Partition_Limit|gres/gpu=3,node=2|\n");
  ASSERT_EQ(trace.size(), 3);
  EXPECT_EQ(std::tuple(trace[0].workspace, trace[0].nodes, trace[0].gpus),
            std::tuple("lab", 2, whole_gpus(4)));
  EXPECT_EQ(std::tuple(trace[0].cpus, trace[0].memory), std::tuple(whole_cpus(8), gibibytes(64)));
  EXPECT_EQ(std::tuple(trace[0].duration, trace[0].time_limit), std::tuple(26h, 48h));
  EXPECT_EQ(trace[0].priority, std::nullopt);
  EXPECT_EQ(std::tuple(trace[1].gpus, trace[1].memory, trace[1].duration),
            std::tuple(kWholeGpu, mebibytes(500), 150s));
  EXPECT_EQ(trace[1].time_limit, std::nullopt);
  EXPECT_EQ(trace[2].nodes, 1);
}

TEST(Trace, ReadsDatesInTheUsualForms) {
  for (const std::string_view cell :
       {"2026-11-25 19:30:00", "2026-11-25T19:30:00.000Z", "2026/11/25 19:30", "2026-11-25T21:30:00+02:00",
        "2026-11-25 14:30:00 -0500", "25.11.2026 19:30:00", "25/11/2026 19:30", "11/25/2026 7:30:00 PM",
        "Nov 25, 2026 7:30 pm", "25-Nov-2026 19:30:00", "Wed Nov 25 19:30:00 UTC 2026", "1795635000,0"}) {
    EXPECT_EQ(submitted_at(cell), "2026-11-25T19:30:00.000Z") << cell;
  }
  EXPECT_EQ(submitted_at("11/25/2026 12:05 AM"), "2026-11-25T00:05:00.000Z");
}

TEST(Trace, LearnsTheOrderOfDayAndMonthFromOtherRowsAndNeverGuesses) {
  const std::string start = "submit,duration,total_gpus\n03/04/2026,1,1\n";
  EXPECT_EQ(to_text(read(start + "13/04/2026,1,1\n").front().submit), "2026-04-03T00:00:00.000Z");
  EXPECT_EQ(to_text(read(start + "03/14/2026,1,1\n").front().submit), "2026-03-04T00:00:00.000Z");
  EXPECT_THAT(refusal(start),
              HasSubstr("row 2: submit \"03/04/2026\" could have the day or the month first"));
}

TEST(Trace, NamesTheRowAndCauseOfAFault) {
  const auto with = [](std::string_view row) {
    return refusal(fmt::format("id,submit,duration,total_gpus,priority,memory\na,0,1,1\n{}\n", row));
  };
  EXPECT_THAT(with("b,0,soon,1"), HasSubstr("jobs.csv, row 3: duration \"soon\""));
  EXPECT_THAT(with("b,0,-5,1"), HasSubstr("row 3: duration"));
  EXPECT_THAT(with("b,0,1:30,1"), HasSubstr("hours or minutes"));
  EXPECT_THAT(with("b,,1,1"), HasSubstr("row 3: submit is empty"));
  EXPECT_THAT(with("b,1795635000000,1,1"), HasSubstr("milliseconds"));
  EXPECT_THAT(with("b,0,1,1.5"), HasSubstr("neither a whole number nor a share"));
  EXPECT_THAT(with("b,0,1,0.0001"), HasSubstr("less than a thousandth"));
  EXPECT_THAT(with("b,0,1,1,301"), HasSubstr("more than 300"));
  EXPECT_THAT(with("b,0,1,1,,64"), HasSubstr("with a unit"));
  EXPECT_THAT(with("Total,0,1,1"), HasSubstr("row of totals"));
  EXPECT_THAT(refusal("submit,duration,total_gpus\n46351.8125,1,1\n"), HasSubstr("count of days"));
  EXPECT_THAT(with("a,0,1,1"), HasSubstr("is also that of row 2"));
  EXPECT_THAT(refusal("submit,duration,total_gpus\n2026-02-30,1,1\n"),
              HasSubstr("not a day of the calendar"));
  EXPECT_THAT(refusal("id,submit,duration\n"), HasSubstr("no column is called total_gpus"));
  EXPECT_THAT(refusal("id,submit,duration,total_gpus\n"), HasSubstr("no job"));
}

}  // namespace
}  // namespace weir::replay
