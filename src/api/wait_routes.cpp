// How long jobs have waited, by workspace and size.

#include "api/route.hpp"

namespace weir::api {
namespace {

constexpr Duration kLookBack = 7 * 24h;
constexpr std::int64_t kMostFinished = 5000;
/// The most GPUs of each size but the last, which has no bound.
constexpr std::array kBounds{0, 1, 4, 8, 32};

struct Waits {
  static constexpr bool kPrintsEmptyFields = true;

  std::string workspace;
  std::optional<int> over_gpus;
  std::optional<int> up_to_gpus;
  int started = 0;
  std::optional<Duration> median;
  std::optional<Duration> p90;
  int waiting = 0;
  std::optional<Time> waiting_since;

  static void describe(auto& field) {
    field("workspace", &Waits::workspace, "Whose jobs these are.");
    field("overGpus", &Waits::over_gpus, "They ask for more GPUs than this. Null for auxiliary jobs.");
    field("upToGpus", &Waits::up_to_gpus, "And for at most this many. Null for the largest.");
    field("started", &Waits::started, "How many of those that were looked at have been given GPUs.");
    field("median", &Waits::median, "Of their times from submission to their first attempt.");
    field("p90", &Waits::p90, "Nine in ten waited no longer.");
    field("waiting", &Waits::waiting, "How many wait for their first attempt now.");
    field("waitingSince", &Waits::waiting_since, "When the oldest of those was submitted.");
  }
};

class Tally {
 public:
  explicit Tally(Time now) : since_(now - kLookBack) {}

  Time since() const { return since_; }

  void add(const Job& job) {
    const Time submitted_at = job.submission->submitted_at;
    Size& size = size_of(job);
    const bool has_started = job.attempts.size() > (job.waits_in_engine() ? 1U : 0U);
    if (has_started && submitted_at >= since_) {
      size.waits.push_back(job.attempts.front().assigned_at - submitted_at);
    } else if (!has_started && job.is_waiting()) {
      ++size.waiting;
      size.waiting_since = std::min(size.waiting_since.value_or(submitted_at), submitted_at);
    }
  }

  ListOf<Waits> sum_up() {
    ListOf<Waits> list;
    for (auto& [workspace, sizes] : sizes_) {
      for (std::size_t index = 0; index < sizes.size(); ++index) {
        Size& size = sizes.at(index);
        if (size.waits.empty() && size.waiting == 0) continue;
        std::ranges::sort(size.waits);
        list.items.push_back(
            {.workspace = workspace,
             .over_gpus = index > 0 ? std::optional(kBounds.at(index - 1)) : std::nullopt,
             .up_to_gpus = index < kBounds.size() ? std::optional(kBounds.at(index)) : std::nullopt,
             .started = static_cast<int>(size.waits.size()),
             .median = size.percentile(50),
             .p90 = size.percentile(90),
             .waiting = size.waiting,
             .waiting_since = size.waiting_since});
      }
    }
    return list;
  }

 private:
  struct Size {
    std::vector<Duration> waits;
    int waiting = 0;
    std::optional<Time> waiting_since;

    /// By nearest rank, of sorted waits.
    std::optional<Duration> percentile(std::size_t percent) const {
      if (waits.empty()) return std::nullopt;
      return waits[((waits.size() * percent) - 1) / 100];
    }
  };

  Size& size_of(const Job& job) {
    const JobSpec& spec = job.spec();
    const int each = spec.gpus.share ? 1 : devices_of(spec.gpus.count);
    const int gpus = spec.total_gpus.value_or(each * spec.nodes.value_or(1));
    return sizes_[spec.workspace].at(std::ranges::lower_bound(kBounds, gpus) - kBounds.begin());
  }

  Time since_;
  ByName<std::array<Size, kBounds.size() + 1>> sizes_;
};

/// History is searched by id, so this goes back from the newest in growing strides. A job in `counted` was
/// still running when the tally was begun.
Result<> add_finished(const Call& call, Tally& tally, std::int64_t newest,
                      const std::vector<JobId>& counted) {
  std::int64_t room = kMostFinished;
  for (std::int64_t stride = 64; newest > 0 && room > 0; newest -= stride, stride *= 2) {
    const std::vector<Job> jobs = WEIR_TRY(call.services.history.finished_jobs(
        {.first = {.submission = {std::max<std::int64_t>(newest - stride + 1, 1)}},
         .last = last_under({.submission = {newest}}),
         .scope = scope_of(call.caller),
         .limit = room}));
    for (const Job& job : jobs) {
      if (!std::ranges::binary_search(counted, job.id)) tally.add(job);
    }
    room -= std::ssize(jobs);
    if (!jobs.empty() && jobs.front().submission->submitted_at < tally.since()) break;
  }
  return {};
}

Result<> list_waits(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    Tally tally(state.now);
    std::vector<JobId> counted;
    for (const auto& [id, job] : state.jobs) {
      if (!may(call.caller, Right::view(job.spec().workspace))) continue;
      tally.add(job);
      counted.push_back(id);
    }
    return call.offload([tally = std::move(tally), counted = std::move(counted),
                         newest = state.counters.submission](Call& call) mutable -> Result<> {
      WEIR_TRY(add_finished(call, tally, newest, counted));
      return call.reply(tally.sum_up());
    });
  });
}

}  // namespace

void add_wait_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/waits"),
                    .gate = Gate::User,
                    .summary =
                        "Sums up the waits of the caller's workspaces, by job size. It looks at the jobs "
                        "of the last seven days: all that run, and up to 5000 that have finished.",
                    .response = body_type<ListOf<Waits>>("WaitsList"),
                    .handle = list_waits});
}

}  // namespace weir::api
