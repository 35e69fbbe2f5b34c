#pragma once

// One request to one of AWS's services, with a key that the caller has found.

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/document.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers::aws {

struct Action {
  std::string name;
  Parameters parameters;
};

Outcome<Document> call_ec2(const Site& site, const AccessKey& key, const Action& action, Deadline deadline);

/// These two give the result without its wrapping. A key without an id signs nothing.
Outcome<Document> call_sts(const Site& site, const AccessKey& key, const Action& action, Deadline deadline);

Outcome<Document> call_auto_scaling(const Site& site, const AccessKey& key, const Action& action,
                                    Deadline deadline);

struct RestCall {
  std::string method = "GET";
  std::string path;
  /// JSON.
  std::string body;
};

Outcome<Document> call_eks(const Site& site, const AccessKey& key, RestCall call, Deadline deadline);

/// The Price List's GetProducts.
Outcome<Document> get_products(const Site& site, const AccessKey& key, std::string json, Deadline deadline);

/// What one of AWS's errors means.
Fault fault_of(int status, std::string code, std::string_view message);

/// Its regions have their own hosts, and their own currency.
inline bool is_in_china(const Site& site) {
  return site.region.starts_with("cn-");
}

}  // namespace weir::providers::aws
