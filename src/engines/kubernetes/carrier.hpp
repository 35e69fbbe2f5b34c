#pragma once

#include <functional>
#include <memory>

#include "engines/kubernetes/credentials.hpp"
#include "net/exchange.hpp"
#include "os/workers.hpp"

namespace weir::engines::kubernetes {

struct Request {
  std::string method = "GET";
  /// The path and query, already encoded.
  std::string target;
  net::Headers headers;
  std::string body;
  /// For connecting and, unless it `is_endless`, for all of it.
  Duration timeout{};
  bool is_endless = false;
  /// Any other is sent again if the connection that was kept for it turns out to be closed.
  bool is_once = false;
  /// Called on the carrier's thread at the end, and whenever no more is held for `take`.
  std::function<void()> wake;
  /// Then also for the head and every piece.
  bool wakes_eagerly = false;
};

struct Passage;
struct Hub;

/// For any thread. It may outlive its carrier, and has then failed.
class Transfer final : public net::Exchange {
 public:
  Transfer(std::shared_ptr<Hub> hub, std::shared_ptr<Passage> passage)
      : hub_(std::move(hub)), passage_(std::move(passage)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() override { abort(); }

  Progress take() override;
  /// As `take`, once there is some of the body, or the end.
  Progress wait();
  void await_head(Duration patience);
  /// Makes it fail, unless it has ended.
  void abort();

 private:
  std::shared_ptr<Hub> hub_;
  std::shared_ptr<Passage> passage_;
};

/// Carries all of a pool's requests on one thread, so that a watch or a followed log costs only its
/// connection.
class Carrier {
 public:
  Carrier();
  /// Fails what is under way, at once.
  ~Carrier();

  /// For any thread. A failure to reach the server is Unavailable; any status is a success.
  std::unique_ptr<Transfer> open(std::shared_ptr<const Access> access, Request request);

 private:
  std::shared_ptr<Hub> hub_;
  os::Workers thread_{1};
};

}  // namespace weir::engines::kubernetes
