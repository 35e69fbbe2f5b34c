#include "cli/choices.hpp"

#include "cli/tables.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::cli {

std::string when(Time time, Time now) {
  return fmt::format("{} ({}Z)", from_now(time, now),
                     to_text(time).substr(0, std::string_view("2026-11-05T09:30:00").size()));
}

std::string summary(const RentChoice& rent) {
  return fmt::format("{} of {} ({}{}{}) from the group {}", counted(rent.nodes, "node"), rent.instance_type,
                     rent.purchase, rent.zone.empty() ? "" : ", ", rent.zone, rent.node_group);
}

std::string rent_in_prose(const std::optional<RentChoice>& rent, std::optional<Time> rents_at,
                          std::string_view note) {
  const Time now = os::now();
  if (!rent) return "Rent: not possible now\n" + wrapped(printable(note), 2);
  const std::string hourly = in_cents(rent->cost_per_hour) + " an hour";
  const std::string price = rent->cost ? fmt::format("up to {} ({})", in_cents(*rent->cost), hourly) : hourly;
  // If Weir is not going to rent, money may be why, and no start is promised.
  std::string text = fmt::format("Rent: {} {}, for {}\n", rents_at ? "could start" : "nodes would be ready",
                                 from_now(now + rent->starts_in, now), price);
  std::string nodes = summary(*rent);
  if (rent->overhead.amount > Money())
    nodes += fmt::format("; boot, idle time and unused GPUs add up to {}", in_cents(rent->overhead));
  text += wrapped(printable(nodes), 2);
  const bool is_later = rents_at > now + 1s;
  return text + wrapped(printable(is_later ? fmt::format("Weir rents {}: {}",
                                                         when(rents_at.value_or(now), now), note)
                                           : std::string(note)),
                        2);
}

}  // namespace weir::cli
