#pragma once

#include "control/service_views.hpp"
#include "gateway/gateway.hpp"
#include "net/exchange.hpp"
#include "net/http_client.hpp"

namespace weir::api {

/// All that goes to services' replicas: their clients' requests, and their health checks. Both go through the
/// agents' connections, so a node needs no open port, or requests through the pool's engine. For the loop's
/// thread only, but for `forward`.
class Endpoints {
 public:
  struct Links {
    std::function<void(Observation)> observe;
    /// For a backend with a pool. It does not wait, and `wake` may be called on any thread.
    std::function<Result<std::unique_ptr<net::Exchange>>(const control::Backend&, const net::ClientRequest&,
                                                         std::function<void()> wake)>
        through_engine;
  };

  Endpoints(net::EventLoop& loop, gateway::Gateway& gateway, Links links);
  Endpoints(const Endpoints&) = delete;
  Endpoints& operator=(const Endpoints&) = delete;
  ~Endpoints();

  /// Passes the request to the least busy backend that takes a connection, and its answer back as it comes.
  void forward(std::vector<control::Backend> backends, net::ClientRequest request, net::Responder responder);

  /// Each is answered once.
  void probe(effect::Probe probe);

 private:
  class Passage;
  class Check;

  /// Takes one from `backends`, which must not be empty.
  control::Backend choose(std::vector<control::Backend>& backends);
  int requests_to(AttemptId replica) const;
  /// Tells the check, if it has not ended.
  void wake_check(std::int64_t number);
  void wake_passage(std::int64_t number);

  net::EventLoop& loop_;
  gateway::Gateway& gateway_;
  const Links links_;
  std::int64_t last_number_ = 0;
  std::size_t turns_ = 0;
  /// A replica once for each request that is under way.
  std::multiset<AttemptId> busy_;
  std::map<std::int64_t, std::unique_ptr<Passage>> passages_;
  std::map<std::int64_t, std::unique_ptr<Check>> checks_;
};

}  // namespace weir::api
