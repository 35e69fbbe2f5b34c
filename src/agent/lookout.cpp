#include "agent/lookout.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

/// However many jobs start, the tool gets this rest between two looks.
constexpr Duration kLeastPause = 250ms;
constexpr Duration kPauseWhileExpecting = 5s;

}  // namespace

Lookout::Lookout(net::EventLoop& loop, const Options& options, std::string key, std::vector<Limit> unenforced,
                 Observer observer)
    : loop_(loop),
      options_(options),
      unenforced_(std::move(unenforced)),
      observer_(std::move(observer)),
      surveyor_(std::make_shared<Surveyor>(options, std::move(key))),
      latest_{.inventory = plain_inventory(options)},
      threads_(loop) {
  latest_.inventory.unenforced = unenforced_;
  if (!options.simulate_gpus) latest_.inventory.gpu_fault = "its GPUs have not been listed yet";
  look_after(0ms);
}

void Lookout::look_again(net::Task then) {
  waiting_.push_back(std::move(then));
  if (stage_ == Stage::Overdue) timer_ = loop_.after(0ms, [this] { give_up(); });
  if (stage_ == Stage::Pausing)
    look_after(std::max(since_ + std::min(kLeastPause, options_.sample_every) - os::uptime(), 0ms));
}

Result<> Lookout::vet(message::Start& start) const {
  const Inventory& now = latest_.inventory;
  for (Device& gpu : start.gpus) {
    if (!now.gpu_fault.empty()) return fail(ErrorCode::Unavailable, "{}", now.gpu_fault);
    const auto seen = std::ranges::find(now.gpus, gpu.uuid, &Device::uuid);
    if (seen == now.gpus.end())
      return fail(ErrorCode::NotFound, "GPU {} ({}) is missing", gpu.index, gpu.uuid);
    if (!seen->fault.empty())
      return fail(ErrorCode::Unavailable, "GPU {} ({}): {}", gpu.index, gpu.uuid, seen->fault);
    gpu = *seen;
  }
  std::ranges::copy(latest_.other_files, std::back_inserter(start.closed_files));
  for (const Device& gpu : start.gpus) {
    for (const std::string& file : gpu.files) std::erase(start.closed_files, file);
  }
  return {};
}

void Lookout::look_after(Duration pause) {
  timer_ = loop_.after(pause, [this] { begin(); });
}

void Lookout::begin() {
  stage_ = Stage::Looking;
  since_ = os::uptime();
  served_ = std::exchange(waiting_, {});
  // By then the tool has been killed, and has not died.
  timer_ = loop_.after(2 * options_.gpu_tool_timeout, [this] { give_up(); });
  threads_.run([surveyor = surveyor_] { return surveyor->look(); },
               [this](Look look) { finish(std::move(look)); });
}

void Lookout::finish(Look look) {
  const auto found = std::ssize(look.inventory.gpus);
  const bool is_expecting = found < options_.expected_gpus;
  if (is_expecting && look.inventory.gpus.size() != latest_.inventory.gpus.size()) {
    os::log_warning("{} of the {} that this node should have are listed; waiting for the others", found,
                    counted(options_.expected_gpus, "GPU"));
  }
  publish(std::move(look));
  stage_ = Stage::Pausing;
  since_ = os::uptime();
  const Duration pause =
      std::min(is_expecting ? kPauseWhileExpecting : Duration::max(), options_.sample_every);
  look_after(waiting_.empty() ? pause : std::min(pause, kLeastPause));
}

void Lookout::give_up() {
  stage_ = Stage::Overdue;
  std::ranges::move(waiting_, std::back_inserter(served_));
  waiting_.clear();
  Look look{.inventory = latest_.inventory, .other_files = latest_.other_files};
  if (!options_.simulate_gpus)
    look.inventory.gpu_fault = "the tool that lists its GPUs hangs; its driver may have to be reloaded";
  publish(std::move(look));
}

void Lookout::publish(Look look) {
  const std::string& fault = look.inventory.gpu_fault;
  if (!fault.empty() && fault != latest_.inventory.gpu_fault) os::log_warning("no GPU is offered: {}", fault);
  latest_ = std::move(look);
  latest_.inventory.unenforced = unenforced_;
  observer_({.gpus = latest_.samples,
             .interval = options_.sample_every + (os::uptime() - since_),
             .inventory = latest_.inventory});
  for (net::Task& then : std::exchange(served_, {})) then();
}

}  // namespace weir::agent
