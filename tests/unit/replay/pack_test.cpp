#include "replay/pack.hpp"

#include <gmock/gmock.h>

#include "os/scratch.hpp"
#include "replay/openb.hpp"
#include "sim/dice.hpp"

namespace weir::replay {
namespace {

using os::complaint;
using os::must;
using testing::ElementsAre;

constexpr std::array kPackers{Packer::Tight, Packer::Best, Packer::Worst, Packer::Fgd};

Result<std::vector<Shape>> nodes_of(const std::string& rows) {
  return nodes_in(must(Table::parse("nodes.csv", "cpu_milli,memory_mib,gpu,model\n" + rows)));
}

Result<std::vector<Demand>> pods_of(const std::string& rows) {
  return pods_in(must(Table::parse("pods.csv", "cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n" + rows)));
}

Packing packed(const std::string& nodes, const std::string& pods, Packer packer) {
  return pack(must(nodes_of(nodes)), must(pods_of(pods)), packer);
}

TEST(Openb, APodAsksForItsShareOfEachGpu) {
  EXPECT_THAT(must(pods_of("500,2,1,250,T4|G2\n0,0,4,1000\n0,0,0,")),
              ElementsAre(Demand{{"T4|G2", GpuAmount(250)}, Cpus(500), mebibytes(2)},
                          Demand{{"", whole_gpus(4)}, Cpus(), Bytes()}, Demand{{}, Cpus(), Bytes()}));
}

TEST(Openb, RefusesWhatCannotBePacked) {
  EXPECT_EQ(complaint(pods_of("1,1,2,500")),
            R"(pods.csv, row 2: gpu_milli "500" must be 1000 for a pod of several GPUs)");
  EXPECT_EQ(complaint(pods_of("1,1,1,1001")), R"(pods.csv, row 2: gpu_milli "1001" is more than 1000)");
  EXPECT_EQ(complaint(nodes_of("1000,1024,0,")), "nodes.csv: no node has a GPU");
}

TEST(Openb, DoesNotTakeARowOfTotalsForANode) {
  const Table table =
      must(Table::parse("nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\na,1,1,1,T4\nTotal,1,1,1"));
  EXPECT_EQ(complaint(nodes_in(table)), "nodes.csv, row 3: this looks like a row of totals; remove it");
}

TEST(Pack, PlacesAPodIfAndOnlyIfItFits) {
  const std::string pods =
      "1,1,2,1000,G2\n"
      "1,1,1,600,T4\n"
      "1,1,1,600\n"   // No GPU has that much left.
      "20,1,1,100\n"  // No node has the CPUs,
      "1,20,1,100\n"  // or the memory.
      "1,1,1,400,V100|T4\n"
      "9,1,0,0";
  for (const Packer packer : kPackers) {
    EXPECT_THAT(packed("10,10,1,T4\n10,10,2,G2", pods, packer),
                ElementsAre(PodPlace{1, {0, 1}}, PodPlace{0, {0}}, std::nullopt, std::nullopt, std::nullopt,
                            PodPlace{0, {0}}, PodPlace{1, {}}))
        << to_text(packer);
  }
}

TEST(Pack, FgdLooksAhead) {
  const std::string nodes = "10,10,1,T4\n10,10,1,G2";
  EXPECT_EQ(packed(nodes, "1,1,1,1000", Packer::Fgd)[0]->node, 0);
  EXPECT_EQ(packed(nodes, "1,1,1,1000\n1,1,1,1000,T4", Packer::Fgd)[0]->node, 1);
}

TEST(Pack, TheOthersDoNot) {
  const auto nodes = must(nodes_of("64,64,8,G2\n32,64,4,T4\n64,32,8,G2\n16,16,2,T4"));
  sim::Dice dice(1);
  std::string rows;
  for (int pod = 0; pod < 60; ++pod) {
    rows += fmt::format("{},{},1,{},{}\n", dice.between(1, 6), dice.between(1, 6), 100 * dice.between(1, 10),
                        dice.percent(30) ? "T4" : "");
  }
  const auto pods = must(pods_of(rows));
  for (const Packer packer : {Packer::Tight, Packer::Best, Packer::Worst}) {
    Packing start = pack(nodes, pods, packer);
    start.resize(20);
    EXPECT_EQ(pack(nodes, std::span(pods).first(20), packer), start) << to_text(packer);
  }
}

PackingSummary summary_of(const std::string& pod_rows) {
  const auto nodes = must(nodes_of("10,10,1,T4"));
  const auto pods = must(pods_of(pod_rows));
  return summarise(nodes, pods, Packer::Best, pack(nodes, pods, Packer::Best));
}

TEST(PackingSummary, AveragesTheArrivalsThatRoundTo100Percent) {
  // Arrived: 90, 99.6, 100 and 105%. Allocated: 90, 90, 90.4 and 95.4%.
  const PackingSummary summary = summary_of("1,1,1,900\n99,1,1,96\n1,1,1,4\n1,1,1,50");
  EXPECT_EQ(summary.dropped, 1);
  EXPECT_EQ(summary.arrived_percent, Figure(105'000));
  EXPECT_EQ(summary.allocated_percent, Figure(95'400));
  EXPECT_EQ(summary.allocated_at_100_percent, Figure(90'200));
}

TEST(PackingSummary, HasAFigureAt100PercentOnlyIfThatMuchArrives) {
  EXPECT_EQ(summary_of("1,1,1,900").allocated_at_100_percent, std::nullopt);
  EXPECT_EQ(summary_of("1,1,1,900\n1,1,1,900\n1,1,1,100").allocated_at_100_percent, Figure(90'000));
}

}  // namespace
}  // namespace weir::replay
