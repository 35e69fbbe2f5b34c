#pragma once

#include "model/quote.hpp"

namespace weir::cli {

/// "in 2h5m (2026-11-05T09:30:00Z)".
std::string when(Time time, Time now);

/// The paragraph about renting that `weir quote` and `weir why` share.
std::string rent_in_prose(const std::optional<RentChoice>& rent, std::optional<Time> rents_at,
                          std::string_view note);

/// "1 node of p5.4xlarge (spot, us-east-1a) from the group burst".
std::string summary(const RentChoice& rent);

}  // namespace weir::cli
