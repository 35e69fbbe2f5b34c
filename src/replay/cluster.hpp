#pragma once

// The configuration that a trace is replayed on.

#include "control/controller.hpp"
#include "manifest/value.hpp"
#include "replay/trace.hpp"

namespace weir::replay {

/// A file of node groups, pools, workspaces and users, over what a new server has.
class Cluster {
 public:
  /// Checks each resource by itself. Errors name `source` and the line.
  static Result<Cluster> parse(std::string source, std::string_view bytes);

  const std::string& source() const { return source_; }
  const ByName<Declared<NodeGroupSpec>>& groups() const { return groups_; }

  /// The workspace that the trace gives or, failing that, the one that a server would choose.
  std::string workspace_of(const TracedJob& job) const;
  static std::string user_of(const TracedJob& job);

  /// Applies it all, and makes up the users and workspaces that only `trace` names. A made-up workspace has
  /// the default pools of the one called default.
  Result<> declare(control::Controller& controller, const Trace& trace) const;

 private:
  template <class R>
  Result<> add(const manifest::Value& document, ByName<Declared<typename R::Spec>>& table);
  Result<> add(const manifest::Value& document);
  /// Says where the file declares the resource that `error` is about.
  Failure locate(std::string_view kind, std::string_view name, Error error) const;

  std::string source_;
  std::map<std::pair<std::string_view, std::string>, manifest::Value> documents_;
  ByName<Declared<NodeGroupSpec>> groups_;
  ByName<Pool> pools_;
  ByName<Workspace> workspaces_;
  ByName<User> users_;
};

/// `name` if Weir allows it, and otherwise one that it does.
std::string valid_name(std::string_view name);

}  // namespace weir::replay
