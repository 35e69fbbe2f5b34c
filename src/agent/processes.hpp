#pragma once

#include <list>

#include "agent/ports.hpp"
#include "agent/process_tree.hpp"
#include "agent/session.hpp"
#include "agent/workload.hpp"

namespace weir::agent {

struct MainCommand {
  /// They lack only the descriptors.
  os::SpawnOptions options;
  /// The command's words are arguments for this program.
  bool is_builtin = false;
  /// The command sets variables and then executes the real one. Sessions get those too.
  bool sets_variables = false;
};

/// A command, and those of the sessions that join it, as descendants of this process.
class Processes final : public Workload {
 public:
  Processes(MainCommand command, ProcessTree tree) : command_(std::move(command)), tree_(std::move(tree)) {}

  News start(const os::Fd& output) override;
  void watch(os::Watchlist& list) override;
  News step(const os::Watchlist& list) override;
  void open(const protocol::Target& target, const os::Fd& line) override;
  void announce(const std::string& text) override;
  bool ran_out_of_memory() const override { return tree_.enclosure().ran_out_of_memory(); }
  void warn(int signal) override;
  void kill() override;
  bool confirm_gone() override { return tree_.confirm_gone(); }
  void say_goodbye() override;

 private:
  Result<> spawn_main(const os::Fd& output);
  void settle_start(News& news);
  void reap(News& news);
  Result<os::Fd> connect(const protocol::Target& target);
  os::SpawnOptions surroundings() const;
  bool has_shells() const;
  void hang_up_lone_shells();

  MainCommand command_;
  ProcessTree tree_;
  /// The main process, until it has executed its command or failed to, and from then until it is reaped.
  std::optional<os::Child> starting_;
  std::optional<int> main_;
  bool is_ending_ = false;
  std::list<Session> sessions_;
  Duration next_shell_check_{};
  Ports ports_;
};

}  // namespace weir::agent
