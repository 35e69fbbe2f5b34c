#pragma once

#include <atomic>
#include <functional>

#include "agent/porter.hpp"
#include "agent/server_access.hpp"
#include "agent/state_directory.hpp"
#include "model/cargo.hpp"
#include "model/messages.hpp"
#include "net/failover_client.hpp"
#include "os/account.hpp"

namespace weir::agent {

/// What a node must remember to move an attempt's files, across restarts of its agent.
struct Consignment {
  AttemptId attempt;
  message::Files files;
  /// With an upload it is Weir's own, and goes with the attempt.
  std::string directory;
  /// The account to become, if the agent is root.
  std::optional<os::Account> account;
  Umask umask;
  bool is_gang = false;
  /// In most gangs only the first rank writes results, and a failure of another would stop it as it does.
  bool may_lack_outputs = false;

  static void describe(auto& field) {
    field("attempt", &Consignment::attempt);
    field("files", &Consignment::files);
    field("directory", &Consignment::directory);
    field("account", &Consignment::account);
    field("umask", &Consignment::umask);
    field("gang", &Consignment::is_gang);
    field("mayLackOutputs", &Consignment::may_lack_outputs);
  }
};

Result<> store_consignment(const StateDirectory& state, const Consignment& consignment);
Result<std::vector<Consignment>> stored_consignments(const StateDirectory& state);
std::string path_of_consignment(const StateDirectory& state, AttemptId attempt);

/// Removes the directory that was made for an upload, if one was. It blocks.
Result<> remove_directory(const Consignment& consignment);

/// Moves one attempt's files between the server and a porter, a part at a time. Every method but `cancel`
/// blocks, for as long as the server is away if need be, and one runs at a time.
class Haul {
 public:
  Haul(Consignment consignment, ServerAccess server)
      : consignment_(std::move(consignment)), server_(std::move(server)) {}

  const Consignment& consignment() const { return consignment_; }
  /// From any thread. What is under way fails at its next part.
  void cancel() { is_cancelled_ = true; }

  /// Unavailable if the fault is the node's.
  Result<> fetch_upload();
  /// Leaves alone a directory that has files at least as new, as on a shared file system.
  Result<> restore_checkpoint();

  /// Does nothing if it is empty or unchanged. Conflict if it is being written, or was after `settled_by`.
  Result<> save_checkpoint(Time settled_by = Time::max());
  /// Gives those that do not exist.
  Result<std::vector<std::string>> store_outputs();

 private:
  using Paths = std::vector<std::string>;

  Result<Survey> survey(const Paths& paths) const;
  Result<> check_size(const Survey& survey) const;
  Result<net::Response> call(net::FailoverClient& client, net::ClientRequest request,
                             const net::Query& query) const;
  Result<net::Response> get_part(net::FailoverClient& client, Cargo cargo, std::int64_t offset) const;
  /// `confirm` has the last word on whether the archive is to count.
  Result<> send(Cargo cargo, const Paths& paths, const Survey& before,
                const std::function<Result<>()>& confirm) const;
  /// `first` is the archive's first part.
  Result<> receive(net::FailoverClient& client, Cargo cargo, net::Response first) const;

  const Consignment consignment_;
  const ServerAccess server_;
  std::atomic<bool> is_cancelled_ = false;
  /// Of the checkpoint as the server has it.
  std::string saved_fingerprint_;
};

}  // namespace weir::agent
