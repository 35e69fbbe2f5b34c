#pragma once

#include "engines/kubernetes/json.hpp"
#include "model/engine_settings.hpp"
#include "net/url.hpp"

namespace weir::engines::kubernetes {

using Variables = std::map<std::string, std::string>;

/// Who Weir is to the API server. None of it may reach a log or a message.
struct Identity {
  std::string token;
  /// PEM.
  std::string certificate;
  std::string key;
};

/// The way to an API server.
struct Access {
  net::Url server;
  /// PEM. Empty for the system's.
  std::string authority;
  bool skips_verification = false;
  /// What the server's certificate names, if not its host.
  std::string server_name;
  std::string proxy;
  std::string namespace_name;
  Identity identity;
};

/// Finds a pool's `Access` in a kubeconfig, or in the server's own pod. For one thread at a time.
///
/// Files are read at every call, since tokens and certificates rotate. The context and the namespace stay
/// those of the first success: a `kubectl config use-context` must not make running jobs seem lost.
class Credentials {
 public:
  /// `environment` is the server's. `timeout` is for a plugin.
  Credentials(const KubernetesSettings& settings, Variables environment, Duration timeout);

  /// Runs the user's plugin, if there is one and its last answer is near its expiry.
  Result<Access> read(Time now);
  /// After the API server has rejected the plugin's answer.
  void forget() { issued_.reset(); }

 private:
  struct Issued {
    std::vector<std::string> command;
    Variables environment;
    Identity identity;
    std::optional<Time> renew_at;
  };

  std::string variable(const std::string& name) const;
  Result<Access> from_pod() const;
  Result<Access> from_files(const std::vector<std::string>& paths, Time now);
  Result<Identity> from_plugin(Part exec, const std::string& directory, const Access& access, Time now);

  const std::string kubeconfig_;
  const Variables environment_;
  const Duration timeout_;
  std::string context_;
  std::string namespace_;
  std::optional<Issued> issued_;
};

}  // namespace weir::engines::kubernetes
