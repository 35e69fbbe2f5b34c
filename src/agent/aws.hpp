#pragma once

#include "agent/metadata.hpp"
#include "net/http_client.hpp"

namespace weir::agent {

/// The few calls that a node makes to AWS. Its credentials expire, so make one for each occasion.
struct Aws {
  struct RoleCredentials {
    std::string id;
    std::string secret;
    std::string session_token;

    static void describe(auto& field) {
      field("AccessKeyId", &RoleCredentials::id, "", Use::Required);
      field("SecretAccessKey", &RoleCredentials::secret, "", Use::Required);
      field("Token", &RoleCredentials::session_token, "", Use::Required);
    }
  };

  std::string region = "us-east-1";
  /// Without them, calls are anonymous.
  std::optional<RoleCredentials> credentials;

  /// With the region and the role of this instance, as far as it is one of AWS's and has a role.
  static Result<Aws> of_instance(const std::optional<MetadataService>& metadata);

  /// Sends it to the service in `region`, or to AWS_ENDPOINT_URL. Its target must be in canonical form. Any
  /// status is a success.
  Result<net::Response> send(std::string_view service, net::ClientRequest request) const;
};

}  // namespace weir::agent
