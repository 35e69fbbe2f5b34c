#include "control/audit.hpp"

#include <gmock/gmock.h>

namespace weir::control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using enum AuditResult;

Beliefs one_node(Belief belief = {.instance_id = "i-1"}) {
  return {{"t-1", std::move(belief)}};
}

Instance its_instance(InstanceState state = InstanceState::Running) {
  return {.id = "i-1", .token = "t-1", .state = state};
}

std::vector<AuditResult> results(const Answer<std::vector<Instance>>& listing, const Beliefs& before,
                                 const Beliefs& after) {
  std::vector<AuditResult> all;
  for (const AuditEntry& entry : audit(Site{}, listing, before, after)) all.push_back(entry.result);
  return all;
}

std::vector<AuditResult> results(const std::vector<Instance>& listing, const Beliefs& beliefs) {
  return results(listing, beliefs, beliefs);
}

TEST(Audit, ANodeMatchesOnlyARunningInstance) {
  EXPECT_THAT(results({its_instance()}, one_node()), ElementsAre(Matching));
  EXPECT_THAT(results({its_instance(InstanceState::Stopped)}, one_node()), ElementsAre(Stopped));
  EXPECT_THAT(results({its_instance(InstanceState::Terminated)}, one_node()), ElementsAre(Unlisted));
  EXPECT_THAT(results({}, one_node()), ElementsAre(Unlisted));
}

TEST(Audit, AnInstanceWithoutANodeIsUnknownUntilItIsOnItsWayOut) {
  EXPECT_THAT(results({its_instance()}, {}), ElementsAre(Unknown));
  EXPECT_THAT(results({its_instance(InstanceState::Terminating)}, {}), ElementsAre(Terminating));
  EXPECT_THAT(results({its_instance(InstanceState::Terminated)}, {}), IsEmpty());
}

TEST(Audit, ASecondInstanceForOneLaunchIsUnknown) {
  const Instance twin{.id = "i-2", .token = "t-1"};
  EXPECT_THAT(results({twin, its_instance()}, one_node()), ElementsAre(Unknown, Matching));
  EXPECT_THAT(results({twin, its_instance()}, one_node({.is_launching = true})),
              ElementsAre(Unknown, Matching));
}

TEST(Audit, NodesThatComeOrGoDuringTheListingAreNoMismatch) {
  EXPECT_THAT(results({}, {}, one_node()), ElementsAre(Launching));
  EXPECT_THAT(results({}, one_node({.is_launching = true}), one_node()), ElementsAre(Launching));
  EXPECT_THAT(results(std::vector{its_instance()}, one_node(), {}), ElementsAre(Terminating));
}

TEST(Audit, ANodeOfAnotherSiteIsNeitherMissedNorUnknown) {
  const Beliefs elsewhere = one_node({.site = {.credentials = "other"}, .instance_id = "i-1"});
  EXPECT_THAT(results({}, elsewhere), IsEmpty());
  EXPECT_THAT(results({its_instance()}, elsewhere), IsEmpty());
}

TEST(Audit, AFailedListingIsNotAnEmptyOne) {
  EXPECT_THAT(results(std::unexpected(ProviderError{}), one_node(), one_node()), ElementsAre(ListingFailed));
}

}  // namespace
}  // namespace weir::control
