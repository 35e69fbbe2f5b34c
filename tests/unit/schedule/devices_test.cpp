#include "rig.hpp"

namespace weir::schedule {
namespace {

using testing::ElementsAre;

class Devices : public Scheduling {
 public:
  /// The node has four GPUs.
  void offer(int node, std::vector<int> devices, Links links = {}) {
    const Handicap handicap{.gpus = 4 - static_cast<int>(devices.size())};
    scheduler.put_node({node}, {.group = "owned",
                                .shape = shape_of(4),
                                .devices = std::move(devices),
                                .accepting = true,
                                .handicap = handicap,
                                .links = std::move(links)});
  }
};

TEST_F(Devices, AReservationIsNotMadeOnANodeThatCouldNeverMeetIt) {
  add_nodes({4, 4});
  offer(1, {0, 1, 2});
  run_on(2, {.gpus = 2, .limit = 1h});
  const int large = submit({.gpus = 4});
  submit({.gpus = 2, .preemptible = false}, 2);
  EXPECT_THAT(pass(), ElementsAre("3 on 1"));
  play(2h);
  EXPECT_EQ(started_after(large), 1h);
}

TEST_F(Devices, AJobThatNeedsAWithheldGpuWaitsAndHoldsUpNoOther) {
  offer(1, {0, 1, 3});
  const int large = submit({.gpus = 4});
  submit({.gpus = 3, .preemptible = false, .limit = 1h});
  EXPECT_THAT(pass(), ElementsAre("2 on 1"));
  EXPECT_THAT(tenant(2)->seats.front().gpus, ElementsAre(0, 1, 3));
  EXPECT_EQ(reason_of(large), WaitReason::NodesUnavailable);
  offer(1, {0, 1, 2, 3});
  play(2h);
  EXPECT_EQ(started_after(large), 1h);
}

TEST_F(Devices, AJobOnAFailedGpuIsNoObstacleToPreemptingTheOthers) {
  add_nodes({4});
  run_on(1, {.preemptible = false});
  run_on(1, {.gpus = 3, .cpus = whole_cpus(1)});
  offer(1, {1, 2, 3});
  submit({.gpus = 3, .priority = 200});
  EXPECT_THAT(pass(), ElementsAre("2 for 3"));
}

TEST_F(Devices, SingleJobsLeaveABridgedPairWhole) {
  offer(1, {0, 1, 2, 3}, {0b0100, 0b1000, 0b0001, 0b0010});
  submit({}, 2);
  const int pair = submit({.gpus = 2});
  pass();
  EXPECT_THAT(tenant(pair)->seats.front().gpus, ElementsAre(1, 3));
}

}  // namespace
}  // namespace weir::schedule
