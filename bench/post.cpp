// Posts one JSON body again and again over 8 TLS connections, to Weir or to Kubernetes, and prints the rate
// and the latencies. Any reply but 201 ends it. With a pace, a request's time counts from when it was due.

#include <algorithm>
#include <atomic>
#include <thread>

#include "net/http_client.hpp"
#include "os/environment.hpp"

namespace weir {
namespace {

constexpr int kConnections = 8;

using Stopwatch = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Load {
  net::Url url;
  net::Trust trust;
  net::ClientRequest request;
  int count = 0;
  /// Zero for as fast as replies come.
  double per_second = 0;
};

void post(const Load& load) {
  std::vector<Seconds> latencies(load.count);
  std::atomic<int> next = 0;
  const Stopwatch::time_point start = Stopwatch::now();
  const auto work = [&] {
    net::HttpClient client(load.url, load.trust);
    for (int index = next++; index < load.count; index = next++) {
      const auto due = start + (load.per_second > 0 ? Seconds(index / load.per_second)
                                                    : Seconds(Stopwatch::now() - start));
      std::this_thread::sleep_until(due);
      const auto reply = client.send(load.request);
      ensure(reply && reply->status == 201, reply ? reply->body : reply.error().message);
      latencies[index] = Stopwatch::now() - due;
    }
  };
  std::vector<std::jthread> connections(kConnections);
  std::ranges::generate(connections, [&] { return std::jthread(work); });
  connections.clear();

  const Seconds elapsed = Stopwatch::now() - start;
  std::ranges::sort(latencies);
  fmt::print(R"({{"per_second": {}, "p99_ms": {}, "worst_ms": {}}})", load.count / elapsed.count(),
             1000 * latencies[latencies.size() * 99 / 100].count(), 1000 * latencies.back().count());
}

}  // namespace
}  // namespace weir

int main(int count, char** words) {
  using namespace weir;
  if (count != 7) {
    fmt::print(stderr, "usage: TOKEN=... bench_post URL CA_FILE PATH BODY COUNT PER_SECOND\n");
    return 2;
  }
  Load load{.url = net::Url::parse(words[1]).value(),
            .trust = {.ca_file = words[2]},
            .request = {.method = "POST", .target = words[3], .body = words[4]},
            .count = std::stoi(words[5]),
            .per_second = std::stod(words[6])};
  load.request.headers.add("Authorization", "Bearer " + os::environment_variable("TOKEN").value());
  load.request.headers.add("Content-Type", "application/json");
  post(load);
}
