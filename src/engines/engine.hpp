#pragma once

#include <functional>

#include "model/engine.hpp"
#include "net/exchange.hpp"
#include "net/http_client.hpp"

namespace weir::engines {

/// Where an engine puts what its jobs print. Each rank has a log of its own, which only grows.
class Logs {
 public:
  virtual ~Logs() = default;

  virtual Result<std::int64_t> size(AttemptId rank) = 0;
  /// Adds the part of `data` that lies past the end, so a repeat is harmless. A gap is an error.
  virtual Result<> append(AttemptId rank, std::int64_t offset, std::string_view data) = 0;
};

/// What an engine is made with.
struct Context {
  std::string installation;
  std::string pool;
  EngineSpec settings;
  /// It outlives the engine, and is used only during `run`.
  Logs* logs = nullptr;
  /// For an engine that is watched, on any thread: a round would now have news.
  std::function<void()> stir;
  /// Fails if another server may have taken over. Ask it after listing, and before removing what the round
  /// lacks: that could be the other's.
  std::function<Result<>()> check_lead = [] { return Result<>(); };
};

/// One pool's part of a cluster that places and runs jobs. It touches nothing there that is not the pool's.
///
/// It may keep what it likes between rounds, but must need none of it: after a crash, a new one is given the
/// same round, perhaps while a command or request of the old one is still on its way. Even then no attempt's
/// command runs twice, and an attempt that has ended is reported so for as long as rounds list it.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Brings the cluster in line with the round; see `model/engine.hpp`. It blocks, each of its calls for at
  /// most the pool's `timeout`, and does not retry: `control` does that. For one thread at a time.
  virtual engine::Reply run(const engine::Round& round) = 0;

  /// Sends a request to a replica that was last reported ready. For any thread, even during `run`, and it
  /// does not wait. `wake` is called on another thread when the exchange has news, perhaps even once that is
  /// gone.
  virtual Result<std::unique_ptr<net::Exchange>> forward(AttemptId /*replica*/,
                                                         const net::ClientRequest& /*request*/,
                                                         std::function<void()> /*wake*/) {
    return fail(ErrorCode::Invalid, "this engine keeps no services");
  }
};

/// What all of the pool's names in the cluster begin with: "weir-", and eight hex digits for the installation
/// and the pool.
std::string name_prefix(const Context& context);

/// The stored name of an attempt, by which it is found again: the prefix, a hyphen and the attempt's id.
std::string name_of(const Context& context, AttemptId attempt);
/// Nothing for a name that is not one of the pool's attempts.
std::optional<AttemptId> attempt_named(const Context& context, std::string_view name);

}  // namespace weir::engines
