#include "providers/gcp/history.hpp"

namespace weir::providers::gcp {

std::optional<Fault> failure_of(const Document& operation) {
  const Document error = operation["error"]["errors"].first();
  if (!error || operation["status"].text() != "DONE") return std::nullopt;
  const auto status = static_cast<int>(operation["httpErrorStatusCode"].integer().value_or(0));
  Fault fault = fault_of(status, error["code"].text(), error["message"].text());
  // What fails on Google's side in one zone may work in another.
  fault.refusal = fault.refusal.value_or(Refusal::NoCapacity);
  return fault;
}

Outcome<History> read_history(Api& api, const std::string& zone, const std::string& name, Deadline deadline) {
  const Call call{.path = api.in_project(fmt::format("zones/{}/operations", zone)),
                  .query = {{"filter", fmt::format(R"(targetLink eq ".*/instances/{}")", name)}}};
  History history;
  for (const Document& operation : WEIR_TRY(api.items(call, deadline))) {
    if (last_segment(operation["targetLink"].text()) != name) continue;
    const std::string type = operation["operationType"].text();
    const bool is_done = operation["status"].text() == "DONE";
    const std::optional<Fault> failure = failure_of(operation);
    bool is_an_end = false;
    if (type == "insert" && !(failure && failure->code.contains("ALREADY_EXISTS"))) {
      history.asked_at = operation["insertTime"].time();
      history.is_being_created |= !is_done;
      if (failure) history.failure_to_create = failure;
      is_an_end = failure.has_value();
    } else if (type == "delete") {
      history.is_being_deleted |= !is_done;
      is_an_end = is_done && !failure;
    } else if (type == "compute.instances.preempted") {
      history.was_preempted = is_an_end = true;
    }
    if (is_an_end) history.ended_at = std::max(history.ended_at, operation["endTime"].time());
  }
  return history;
}

}  // namespace weir::providers::gcp
