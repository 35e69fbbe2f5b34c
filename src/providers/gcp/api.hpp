#pragma once

#include "providers/cloud/cached.hpp"
#include "providers/cloud/document.hpp"
#include "providers/cloud/parameters.hpp"
#include "providers/gcp/credentials.hpp"

namespace weir::providers::gcp {

struct Call {
  std::string method = "GET";
  /// From the host's root, as in "compute/v1/projects/P/zones".
  std::string path;
  Parameters query;
  std::string json;
  /// The first label of the host's name.
  std::string service = "compute";
};

/// Google's APIs as one site's credentials reach them. Thread-safe.
class Api {
 public:
  explicit Api(Site site) : site_(std::move(site)) {}

  const std::string& project() const { return site_.account; }
  /// The path of something of Compute Engine's in the project, such as "zones/Z/instances".
  std::string in_project(std::string_view path) const;

  Outcome<AccessToken> token(Deadline deadline);
  Outcome<Document> call(const Call& call, Deadline deadline);
  Outcome<std::vector<Document>> pages(Call call, Deadline deadline);
  Outcome<std::vector<Document>> items(Call call, Deadline deadline);

 private:
  Site site_;
  Cached<AccessToken> token_;
};

/// What one of Google's errors means. A request's have codes like quotaExceeded, an operation's
/// QUOTA_EXCEEDED.
Fault fault_of(int status, std::string code, std::string_view message);

inline bool is_not_found(const Fault& fault) {
  return fault.code == "notFound";
}

/// What follows the last slash of a link.
inline std::string last_segment(const std::string& link) {
  return link.substr(link.rfind('/') + 1);
}

inline std::string region_of(const std::string& zone) {
  return zone.substr(0, zone.rfind('-'));
}

}  // namespace weir::providers::gcp
