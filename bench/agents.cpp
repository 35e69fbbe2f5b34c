// Plays many agents of 8 GPUs each, over the real protocol. Their jobs are not processes, and run until they
// are told to finish.
//
// It answers each line of standard input with a line of JSON. "finish" ends every job, and each later one as
// it starts; "hold" undoes that; anything else just asks.

#include <unistd.h>

#include <deque>
#include <iostream>
#include <set>

#include "auth/token.hpp"
#include "model/text.hpp"
#include "net/websocket_dial.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "protocol/wire.hpp"

namespace weir {
namespace {

constexpr int kGpus = 8;
constexpr Duration kSampleInterval = 10s;
constexpr Duration kLongestPause = 2s;

struct Fleet {
  net::EventLoop loop;
  net::Url url;
  auth::Token join_token;
  bool finishes = false;
  int connected = 0;
  std::int64_t started = 0;
  std::int64_t forgotten = 0;
  std::chrono::system_clock::time_point last_start_at;
};

class Agent {
 public:
  /// `phase`, from 0 to 1, spreads the fleet's timers out.
  Agent(Fleet& fleet, const std::string& name, double phase)
      : fleet_(fleet),
        phase_(phase),
        hello_{.protocol = protocol::kVersion,
               .name = name,
               .group = "default",
               .session = name,
               .boot = name,
               .inventory = {.cpus = whole_cpus(192),
                             .memory = gibibytes(2048),
                             .gpus = simulated_devices(name, {.model = "h100", .count = kGpus})}},
        options_{.url = fleet.url,
                 .trust = {.pin = fleet.join_token.pin},
                 .target = std::string(protocol::kPath)} {
    options_.headers.add("Authorization", "Bearer " + auth::Token::mint(auth::TokenKind::Node).print());
    options_.headers.add(std::string(protocol::kJoinTokenHeader), fleet.join_token.print());
    dial_soon();
  }

  void finish_all() {
    for (const AttemptId attempt : attempts_) finish(attempt);
  }

 private:
  Duration part_of(Duration span) const { return std::chrono::duration_cast<Duration>(span * phase_); }

  void send(const message::FromAgent& message) {
    const protocol::Frame frame = protocol::encode(message);
    if (socket_) socket_->send(frame.payload, frame.binary);
  }

  void dial_soon() {
    fleet_.connected -= std::exchange(is_welcome_, false) ? 1 : 0;
    socket_.reset();
    pending_ = fleet_.loop.after(100ms + part_of(kLongestPause), [this] {
      pending_ = net::dial_websocket(fleet_.loop, options_, [this](auto dialled) {
        dialled ? greet(*std::move(dialled)) : dial_soon();
      });
    });
  }

  void greet(std::unique_ptr<net::WebSocket> socket) {
    socket_ = std::move(socket);
    socket_->start({.on_message = std::bind_front(&Agent::on_frame, this),
                    .on_close = [this](const std::string&) { dial_soon(); }});
    hello_.attempts.assign(attempts_.begin(), attempts_.end());
    send(hello_);
  }

  void on_frame(std::string payload, bool binary) {
    const auto message =
        protocol::decode_from_server({.payload = std::move(payload), .binary = binary}).value();
    std::visit([this](const auto& each) { take(each); }, message.value());
  }

  void take(const message::Welcome& /*welcome*/) {
    fleet_.connected += std::exchange(is_welcome_, true) ? 0 : 1;
    sample_after(part_of(kSampleInterval));
  }

  void take(const message::Start& start) {
    if (!attempts_.insert(start.attempt).second) return;
    ++fleet_.started;
    fleet_.last_start_at = std::chrono::system_clock::now();
    send(message::Started{.attempt = start.attempt});
    if (fleet_.finishes) finish(start.attempt);
  }

  void take(const message::Stop& stop) { finish(stop.attempt); }
  void take(const message::Forget& forget) {
    fleet_.forgotten += static_cast<int>(attempts_.erase(forget.attempt));
  }
  static void take(const message::Refused& refused) { ensure(refused.retry, refused.reason); }
  static void take(const auto& /*other*/) {}

  void finish(AttemptId attempt) {
    send(message::Ended{
        .attempt = attempt, .outcome = {.ending = Ending::Exited, .exit_code = 0}, .started_ago = 0ms});
  }

  void sample_after(Duration delay) {
    pending_ = fleet_.loop.after(delay, [this] {
      message::Samples samples{.interval = kSampleInterval};
      for (const Device& gpu : hello_.inventory.gpus)
        samples.gpus.push_back({.uuid = gpu.uuid, .utilization = 90, .memory_used = gibibytes(60)});
      send(samples);
      sample_after(kSampleInterval);
    });
  }

  Fleet& fleet_;
  const double phase_;
  message::Hello hello_;
  net::DialOptions options_;
  std::unique_ptr<net::WebSocket> socket_;
  net::Subscription pending_;
  std::set<AttemptId> attempts_;
  bool is_welcome_ = false;
};

void play(const std::string& url, const std::string& token_file, int count) {
  os::raise_open_files_limit();
  Fleet fleet{.url = net::Url::parse(url).value(),
              .join_token = auth::Token::parse(os::read_file(token_file).value()).value()};
  std::deque<Agent> agents;
  for (int index = 0; index < count; ++index)
    agents.emplace_back(fleet, fmt::format("node-{}", index), static_cast<double>(index) / count);

  const net::Subscription orders = fleet.loop.on_readable(STDIN_FILENO, [&] {
    std::string order;
    if (!std::getline(std::cin, order)) return fleet.loop.stop();
    if (order == "finish" || order == "hold") fleet.finishes = order == "finish";
    if (order == "finish") std::ranges::for_each(agents, &Agent::finish_all);
    std::cout << fmt::format(R"({{"connected": {}, "started": {}, "finished": {}, "last_start_at": {}}})",
                             fleet.connected, fleet.started, fleet.forgotten,
                             std::chrono::duration<double>(fleet.last_start_at.time_since_epoch()).count())
              << '\n'
              << std::flush;
  });
  fleet.loop.run();
}

}  // namespace
}  // namespace weir

int main(int count, char** words) {
  if (count != 4) {
    fmt::print(stderr, "usage: bench_agents URL JOIN_TOKEN_FILE COUNT\n");
    return 2;
  }
  weir::play(words[1], words[2], std::stoi(words[3]));
}
