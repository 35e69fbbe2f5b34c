#include "os/workers.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "model/error.hpp"
#include "os/signals.hpp"

namespace weir::os {

class Workers::Pool {
 public:
  using Task = std::move_only_function<void()>;

  explicit Pool(int threads) {
    ensure(threads > 0, "a pool has a thread");
    const BlockedSignals blocked;
    for (int made = 0; made < threads; ++made) {
      threads_.emplace_back([this] {
        while (Task task = next()) task();
      });
    }
  }

  void post(Task task) {
    {
      const std::scoped_lock guard(mutex_);
      tasks_.push_back(std::move(task));
    }
    changed_.notify_one();
  }

  void drain() {
    {
      const std::scoped_lock guard(mutex_);
      draining_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  /// Empty once the pool is drained.
  Task next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return draining_ || !tasks_.empty(); });
    if (tasks_.empty()) return nullptr;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool draining_ = false;
  std::vector<std::thread> threads_;
};

Workers::Workers(int threads) : pool_(std::make_unique<Pool>(threads)) {}

Workers::~Workers() {
  pool_->drain();
}

void Workers::post(std::move_only_function<void()> task) {
  pool_->post(std::move(task));
}

}  // namespace weir::os
