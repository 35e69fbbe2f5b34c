// Times the controller on 10,000 nodes with 100,000 waiting jobs: one round for each arrival and each
// completion. The store and the network are left out.

#include <sys/resource.h>

#include <chrono>

#include "control/controller.hpp"
#include "schedule/forecast.hpp"
#include "sim/dice.hpp"

namespace weir {
namespace {

constexpr int kNodes = 10'000;
constexpr int kGpusPerNode = 8;
constexpr int kWaiting = 100'000;
constexpr int kWorkspaces = 20;
constexpr int kUsers = 200;
constexpr int kWarmUpRounds = 60'000;
constexpr std::size_t kSamples = 10'000;

using Stopwatch = std::chrono::steady_clock;

double milliseconds_of(const std::function<void()>& work) {
  const Stopwatch::time_point start = Stopwatch::now();
  work();
  return std::chrono::duration<double, std::milli>(Stopwatch::now() - start).count();
}

void print_times(std::string_view what, std::vector<double> times) {
  std::ranges::sort(times);
  fmt::print("{:<12} median {:.3f} ms   p99 {:.3f} ms   worst {:.1f} ms   ({} rounds)\n", what,
             times[times.size() / 2], times[times.size() * 99 / 100], times.back(), times.size());
}

class Bench {
 public:
  explicit Bench(bool has_guarantees) {
    std::vector<control::Declaration> all{
        Declared<NodeGroupSpec>{.metadata = {.name = "default"}},
        Pool{.metadata = {.name = "default"}, .spec = {.node_groups = {"default"}}}};
    const Quota quota{.pool = "default",
                      .guaranteed_gpus = has_guarantees ? kNodes * kGpusPerNode / kWorkspaces : 0};
    for (int team = 0; team < kWorkspaces; ++team)
      all.emplace_back(
          Workspace{.metadata = {.name = fmt::format("team-{}", team)}, .spec = {.quotas = {quota}}});
    for (int user = 0; user < kUsers; ++user)
      all.emplace_back(
          User{.metadata = {.name = fmt::format("user-{}", user)}, .spec = {.unix_account = "nobody"}});
    ensure(controller_.apply("admin", std::move(all)).has_value(), "the cluster is sound");
    controller_
        .add_credential("admin",
                        {.kind = CredentialKind::JoinToken, .subject = "default", .secret_hash = "token"})
        .value();
    for (int node = 1; node <= kNodes; ++node) join(node);
    settle();
  }

  void run() {
    while (waiting() < kWaiting) {
      for (int count = 0; count < 1000; ++count) submit();
      settle();
    }
    // Everything so far arrived in one instant. A steady state follows once that has worked itself out.
    for (int round = 0; round < kWarmUpRounds; ++round) {
      waiting() < kWaiting ? submit() : end_next();
      settle();
    }
    std::vector<double> arrivals;
    std::vector<double> completions;
    while (arrivals.size() < kSamples || completions.size() < kSamples) {
      const bool arrives = waiting() < kWaiting;
      (arrives ? arrivals : completions).push_back(milliseconds_of([&] {
        arrives ? submit() : end_next();
        output_ = controller_.settle();
      }));
      act();
    }
    fmt::print("{} nodes, {} jobs running, {} waiting, {} preemptions\n", kNodes,
               controller_.state().jobs.size() - waiting(), waiting(), preemptions_);
    print_times("arrival", std::move(arrivals));
    print_times("completion", std::move(completions));
    time_estimates();
  }

 private:
  struct End {
    ConnectionId connection;
    AttemptId attempt;
    Ending ending;
  };

  int waiting() const { return static_cast<int>(controller_.state().scheduler.board().queue.size()); }

  void join(int node) {
    const std::string name = fmt::format("node-{}", node);
    const Inventory inventory{.cpus = whole_cpus(192),
                              .memory = gibibytes(2048),
                              .gpus = simulated_devices(name, {.model = "h100", .count = kGpusPerNode})};
    observation::AgentHello greeting{.connection = {node},
                                     .hello = {.name = name, .group = "default", .inventory = inventory}};
    greeting.proof.credential_hash = name;
    greeting.proof.join_token_hash = "token";
    controller_.observe(greeting);
  }

  void submit() {
    const int user = dice_.between(0, kUsers - 1);
    JobSpec spec{.command = {"train"},
                 .workspace = fmt::format("team-{}", user % kWorkspaces),
                 .priority = dice_.percent(80) ? kDefaultPriority : dice_.one_of(std::array{50, 200}),
                 .gpus = {.count = GpuAmount(
                              dice_.one_of(std::array{250, 500, 1000, 1000, 1000, 1000, 2000, 4000, 8000}))},
                 .preemptible = dice_.percent(90)};
    if (spec.gpus.count == whole_gpus(kGpusPerNode) && dice_.percent(30))
      spec.nodes = dice_.one_of(std::array{2, 4, 16});
    if (dice_.percent(25)) spec.cpus = whole_cpus(dice_.one_of(std::array{4, 8, 16, 32}));
    if (dice_.percent(50)) spec.time_limit = Timeout{dice_.between(4, 48) * 1h};
    controller_.submit(fmt::format("user-{}", user), {.spec = std::move(spec)}).value();
  }

  void end_next() {
    const auto [at, end] = *ends_.begin();
    ends_.erase(ends_.begin());
    due_.erase(end.attempt);
    controller_.advance(at);
    controller_.observe(observation::AttemptEnded{
        .connection = end.connection,
        .report = {
            .attempt = end.attempt, .outcome = {.ending = end.ending, .exit_code = 0}, .started_ago = 0ms}});
  }

  void settle() {
    output_ = controller_.settle();
    act();
  }

  /// Plays the agents' part.
  void act() {
    const Time now = controller_.state().now;
    std::map<JobId, Duration> lengths;
    for (const effect::ToAgent& effect : output_.effects.agents) {
      if (const auto* start = std::get_if<effect::Start>(&effect)) {
        const Duration length = lengths.try_emplace(start->job, dice_.between(1min, 4h)).first->second;
        const End end{
            .connection = start->connection, .attempt = start->message.attempt, .ending = Ending::Exited};
        due_[end.attempt] = ends_.emplace(now + length, end);
      } else if (const auto* stop = std::get_if<effect::Stop>(&effect)) {
        const End end{
            .connection = stop->connection, .attempt = stop->message.attempt, .ending = Ending::Stopped};
        ends_.erase(std::exchange(due_.at(end.attempt), ends_.emplace(now + 5s, end)));
      }
    }
    preemptions_ += std::ranges::count(output_.changes.events, "preempted", &Event::action);
  }

  void time_estimates() {
    std::optional<schedule::Situation> situation;
    const double taking = milliseconds_of([&] { situation = controller_.take_situation(); });
    const double running = milliseconds_of([&] { schedule::forecast(situation.value()); });
    fmt::print("estimates    {:.0f} ms on the owning thread, {:.0f} ms beside it\n", taking, running);
  }

  sim::Dice dice_{1};
  control::Controller controller_{Snapshot{}, Time(1000 * 24h)};
  control::Output output_;
  std::multimap<Time, End> ends_;
  std::map<AttemptId, std::multimap<Time, End>::iterator> due_;
  std::int64_t preemptions_ = 0;
};

}  // namespace
}  // namespace weir

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): a failure should abort.
  const std::vector<std::string_view> flags(words + 1, words + count);
  const bool has_guarantees = flags == std::vector<std::string_view>{"--guarantees"};
  if (!flags.empty() && !has_guarantees) {
    fmt::print(stderr, "usage: bench_scale [--guarantees]\n");
    return 2;
  }
  weir::Bench(has_guarantees).run();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory  {} MB\n",
             usage.ru_maxrss * 1024 / 1'000'000);  // NOLINT(cppcoreguidelines-pro-type-union-access)
}
