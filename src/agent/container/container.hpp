#pragma once

#include <optional>
#include <string>

#include "agent/container/berth.hpp"
#include "agent/container/keeper.hpp"
#include "agent/order.hpp"
#include "agent/process_tree.hpp"
#include "agent/workload.hpp"

namespace weir::agent::container {

/// A job with an image, from outside: the tool's process, and the connection to the keeper within.
class Container final : public Workload {
 public:
  /// `order` must outlive it.
  explicit Container(Order& order) : order_(order) {}

  News start(const os::Fd& output) override;
  void watch(os::Watchlist& list) override;
  News step(const os::Watchlist& list) override;
  void open(const protocol::Target& target, const os::Fd& line) override;
  void announce(const std::string& text) override;
  bool ran_out_of_memory() const override { return ran_out_of_memory_; }
  void warn(int signal) override;
  void kill() override;
  bool confirm_gone() override;

 private:
  enum class Stage : std::uint8_t {
    Creating,  ///< Nothing of the job's has run.
    Starting,  ///< The keeper has the task.
    Running,
    Over,  ///< The supervisor knows how the command ended.
  };

  Result<> prepare(News& news);
  Result<Wishes> wishes_for(const Layout& layout);
  Result<> spawn_tool(std::vector<std::string> command);
  void greet_keeper();
  void listen_to_keeper(News& news);
  void conclude(News& news, int status);
  void copy_tool_output(News& news);
  void on_tool_exit(News& news, int status);
  Result<> tell(const Instruction& instruction, const std::vector<int>& descriptors = {}) const;
  std::string berth_path() const;

  Order& order_;
  Stage stage_ = Stage::Creating;
  Tool tool_;
  std::optional<Berth> berth_;
  ProcessTree tree_;
  /// Until it is reaped.
  std::optional<int> tool_pid_;
  std::optional<os::Child> tool_start_;
  os::Fd tool_output_;
  std::string last_words_;
  /// The tool has ended well, and so has removed the container.
  bool is_removed_ = true;

  /// These three until the keeper has connected.
  os::Fd listener_;
  os::Fd task_;
  int output_ = -1;
  os::Fd keeper_;
  std::optional<os::Process> keeper_process_;
  std::optional<os::Cgroup> memory_cgroup_;
  bool has_had_keeper_ = false;
  bool ran_out_of_memory_ = false;

  bool is_ending_ = false;
  std::optional<Duration> killing_since_;
  int failed_removals_ = 0;
  Duration next_removal_{};
  std::vector<std::string> remarks_;
};

/// With this argument and a berth's path, `supervise` tries once to remove that container and the berth.
inline constexpr std::string_view kRemoveRole = "remove";
int remove_abandoned(const std::string& berth_path);

}  // namespace weir::agent::container
