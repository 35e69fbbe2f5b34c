#pragma once

#include <functional>

#include "cli/client.hpp"
#include "model/api_types.hpp"
#include "model/server_files.hpp"

namespace weir::cli {

/// The flags that a local cluster's two programs run with. They are kept, so that a bare `weir up` brings
/// back what was there.
struct LocalFlags {
  std::vector<std::string> server;
  std::vector<std::string> agent;

  static void describe(auto& field) {
    field("server", &LocalFlags::server);
    field("agent", &LocalFlags::agent);
  }
};

/// A server and this machine's agent in the background, sharing one directory.
class LocalCluster {
 public:
  explicit LocalCluster(std::string state_dir) : files_{std::move(state_dir)} {}

  /// Starts what is not running, and returns once the node has joined. `given` adds to the kept flags, and
  /// overrides them.
  Checked<> start(const LocalFlags& given) const;

  /// As the admin. The server must be running.
  Result<Login> login() const;
  Checked<Overview> overview() const;

  Result<bool> server_runs() const;
  /// Whether the agent, or a node of the local provider, is there.
  Result<bool> has_nodes() const;

  /// Stops the server, this machine's agent with its jobs, and the local provider's nodes with theirs.
  Result<> stop() const;

 private:
  std::string agent_dir() const { return files_.directory + "/agent"; }
  std::string flags_file() const { return files_.directory + "/up.json"; }

  Result<LocalFlags> settle_flags(const LocalFlags& given) const;
  Result<> launch(std::string_view role, std::vector<std::string> flags,
                  const std::function<bool()>& is_ready) const;
  Result<> start_server(std::vector<std::string> flags) const;
  Checked<> start_agent(std::vector<std::string> flags) const;

  ServerFiles files_;
};

}  // namespace weir::cli
