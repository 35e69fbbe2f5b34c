#pragma once

// What users see of offers and their prices.

#include "control/state.hpp"
#include "model/api_types.hpp"
#include "model/offer_status.hpp"

namespace weir::control {

/// Of all rented groups, whether or not they can be bought now.
std::vector<OfferResource> offers_of_groups(const State& state);

/// For a rented group as it would be declared. Its provider's prices count as far as they are known already.
WorstCase worst_case(const State& state, const Declared<NodeGroupSpec>& group);

}  // namespace weir::control
