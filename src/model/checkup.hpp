#pragma once

// What `weir doctor` and `weir cloud audit` are told.

#include "model/instance.hpp"

namespace weir {

struct Diagnosis {
  static constexpr bool kPrintsEmptyFields = true;

  Time now;
  std::vector<Finding> findings;

  static void describe(auto& field) {
    field("now", &Diagnosis::now, "By the server's clock, as it replied.");
    field("findings", &Diagnosis::findings, "About each rented group. Only an admin gets any.");
  }
};

enum class AuditResult : std::uint8_t {
  Matching,
  Launching,
  Terminating,
  Unlisted,
  Unknown,
  Stopped,
  ListingFailed
};
constexpr auto names(AuditResult /*tag*/) {
  return words("matching", "launching", "terminating", "unlisted", "unknown", "stopped", "listingFailed");
}
constexpr bool is_mismatch(AuditResult result) {
  return result >= AuditResult::Unlisted;
}

/// An instance, a node that lacks one, or a site that could not be listed.
struct AuditEntry {
  static constexpr bool kPrintsEmptyFields = true;

  std::string site;
  std::string node;
  std::string instance_id;
  AuditResult result = AuditResult::Matching;
  std::string message;

  static void describe(auto& field) {
    field("site", &AuditEntry::site, "The provider, account and region.");
    field("node", &AuditEntry::node, "Empty for an instance that belongs to none.");
    field("instanceId", &AuditEntry::instance_id, "Empty until the provider has shown one.");
    field("result", &AuditEntry::result, "unlisted, unknown, stopped and listingFailed are mismatches.");
    field("message", &AuditEntry::message, "What that means here.");
  }
};

}  // namespace weir
