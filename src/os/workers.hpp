#pragma once

#include <functional>
#include <memory>

namespace weir::os {

/// A fixed number of threads for work that blocks. Tasks start in the order posted, so with one thread they
/// also finish in it. The threads receive no signals.
class Workers {
 public:
  explicit Workers(int threads);
  /// Waits for every task that was posted.
  ~Workers();

  /// Safe from any thread.
  void post(std::move_only_function<void()> task);

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace weir::os
