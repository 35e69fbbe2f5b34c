#pragma once

#include "agent/inventory.hpp"
#include "agent/side_threads.hpp"
#include "model/messages.hpp"

namespace weir::agent {

/// The node's one sampler. It takes a look at intervals, and sooner when asked, but never two at once: so a
/// tool that hangs, even beyond killing, costs one thread and one process. Meanwhile no GPU is offered.
class Lookout {
 public:
  /// Gets each look, with its inventory. It is called from the loop, never from inside a method.
  using Observer = std::function<void(message::Samples)>;

  /// `options` must outlive it.
  Lookout(net::EventLoop& loop, const Options& options, std::string key, std::vector<Limit> unenforced,
          Observer observer);

  const Inventory& inventory() const { return latest_.inventory; }

  /// Calls `then` once the observer has had a look that began after this call, or has been told that none can
  /// be had. One look serves all who wait.
  void look_again(net::Task then);

  /// Gives the start its devices as they were last seen, or says why one of them will not do.
  Result<> vet(message::Start& start) const;

 private:
  void look_after(Duration pause);
  void begin();
  void finish(Look look);
  void give_up();
  void publish(Look look);

  net::EventLoop& loop_;
  const Options& options_;
  const std::vector<Limit> unenforced_;
  const Observer observer_;
  std::shared_ptr<Surveyor> surveyor_;
  Look latest_;

  enum class Stage : std::uint8_t { Pausing, Looking, Overdue };
  Stage stage_ = Stage::Pausing;
  /// When the stage began.
  Duration since_{};
  /// For the look that is under way, and for the next.
  std::vector<net::Task> served_;
  std::vector<net::Task> waiting_;
  net::Subscription timer_;
  SideThreads threads_;
};

}  // namespace weir::agent
