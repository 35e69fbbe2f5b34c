#pragma once

#include "providers/provider.hpp"
#include "server/certifier.hpp"

namespace weir::server {

/// How rented nodes get in: the address that they dial, the agent that they run and the token that they show.
/// For any thread.
class Entrance {
 public:
  struct Options {
    /// For the local provider's nodes.
    std::string local_url;
    /// For a cloud's, unless their group names another.
    std::string advertised_url;
    /// Those of the other servers, each after a comma.
    std::string peer_urls;
    std::string agent_program;
  };

  /// `sealer` and `certifier` must outlive it.
  Entrance(const auth::Sealer& sealer, const Certifier& certifier, Options options)
      : sealer_(sealer), certifier_(certifier), options_(std::move(options)) {}

  /// For this machine.
  const std::string& own_agent_program() const { return options_.agent_program; }
  /// That of another architecture lies beside it, as `weir-arm64` does.
  Result<std::string> agent_program(Architecture architecture) const;

  /// Whether the group's nodes could join, as far as that can be told without renting one.
  std::vector<Finding> inspect(const NodeGroupSpec& group) const;

  /// Writes the server's address into the offer, and so into its launches, whose user data must stay the same
  /// even if the server restarts under another address.
  void stamp(Offer& offer, const NodeGroupSpec& group) const;

  providers::JoinDetails join_details(const LaunchRequest& launch) const;

 private:
  const std::string& url_for(const LaunchSettings& settings) const;
  Result<std::string> check_url(const NodeGroupSpec& group) const;

  const auth::Sealer& sealer_;
  const Certifier& certifier_;
  Options options_;
};

}  // namespace weir::server
