#pragma once

#include <atomic>
#include <mutex>

#include "auth/sealer.hpp"
#include "engines/engine.hpp"
#include "model/effects.hpp"
#include "os/workers.hpp"
#include "store/blobs.hpp"

namespace weir::server {

/// The engines, one for each pool that has one. Each has a thread of its own, so one that has gone silent
/// holds up no other. For any thread, and no method waits for an engine.
class EngineLines {
 public:
  /// Both are called on any thread.
  struct Links {
    std::function<void(Observation)> observe;
    std::function<void(JobId)> log_grew;
    std::function<Result<>()> check_lead;
  };

  /// `sealer` and `blobs` must outlive it.
  EngineLines(std::string installation, const auth::Sealer& sealer, store::Blobs& blobs, Links links);
  /// Waits for the rounds that are under way, and drops the others.
  ~EngineLines();

  void perform(effect::ToEngine effect);
  /// As `engines::Engine::forward`.
  Result<std::unique_ptr<net::Exchange>> forward(const std::string& pool, AttemptId replica,
                                                 const net::ClientRequest& request,
                                                 std::function<void()> wake);

 private:
  struct Line;

  void run(Line& line, effect::ToEngine effect);
  void set_engine(Line& line, std::unique_ptr<engines::Engine> engine);
  Result<> open_orders(effect::ToEngine& effect) const;

  const std::string installation_;
  const auth::Sealer& sealer_;
  store::Blobs& blobs_;
  const Links links_;
  std::atomic<bool> is_closing_ = false;
  std::mutex mutex_;
  /// A pool keeps its line even once it is deleted, so that no two rounds for one name ever overlap.
  std::map<std::string, std::unique_ptr<Line>> lines_;
};

}  // namespace weir::server
