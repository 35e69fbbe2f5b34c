#pragma once

// The objects that Weir creates. Every entry here must have its order.

#include "engines/engine.hpp"
#include "engines/kubernetes/json.hpp"

namespace weir::engines::kubernetes {

/// A Job or Deployment, with which its Secret and Service are deleted. They have its name.
struct Owner {
  std::string_view api_version;
  std::string_view kind;
  std::string name;
  std::string uid;
};

/// Suspended, and with pods that are gated.
Json job_manifest(const Context& context, const engine::Entry& entry);
/// Gives the ranks of a gang their names.
Json headless_service_manifest(const Context& context, const Owner& job);
Json secret_manifest(const Context& context, const Owner& owner, const Environment& secrets);

/// The same for the replicas of one revision, as long as they may use the same nodes. A service that is
/// deleted and made again counts its revisions anew, so the number alone would not do.
std::string deployment_name(const Context& context, const engine::Entry& entry);
/// With no replicas.
Json deployment_manifest(const Context& context, const engine::Entry& entry, const std::string& name);

std::string claim_name(const Context& context, std::string_view service);
Json claim_manifest(const Context& context, const engine::Serving& serving);

/// A pod's deadline counts from before its image is pulled, and can only be brought forward. So it starts
/// with this much to spare, and is corrected when the command has started.
inline constexpr Duration kTimeToPull = 30min;

}  // namespace weir::engines::kubernetes
