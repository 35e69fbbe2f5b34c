#pragma once

#include "providers/alibaba/api.hpp"

namespace weir::providers::alibaba {

/// The keys of `Offer::details`. They are stored with each launch, so they must not change.
namespace detail {
inline constexpr const char* kVSwitch = "vSwitch";
inline constexpr const char* kTemplateId = "templateId";
inline constexpr const char* kTemplateVersion = "templateVersion";
}  // namespace detail

/// Each of the group's types, each way, in each of its vSwitches' zones that sells it. One that is sold out
/// is still offered: its stock changes faster than offers do.
Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline);

/// In the account's currency, without the disk.
Outcome<> quote_offers(Api& api, const AlibabaSettings& settings, std::span<Offer> offers, Deadline deadline);

}  // namespace weir::providers::alibaba
