#pragma once

#include <condition_variable>

#include "engines/kubernetes/client.hpp"

namespace weir::engines::kubernetes {

/// Lists some objects and then watches them, on a thread of its own, from the first `await` on.
///
/// The server is asked to end each watch after the pool's timeout, so one that lasts twice as long has gone
/// silent. That, an ERROR event such as 410, and any other failure lead to a new list.
class Watch {
 public:
  /// All are called on its thread.
  struct Sink {
    std::function<void()> begin_list;
    std::function<void(Part)> listed;
    std::function<void()> end_list;
    std::function<void(Part object, bool is_gone)> changed;
    /// It was in step, and no longer is.
    std::function<void()> broke;
  };

  Watch(Client& client, Selection selection, Sink sink)
      : client_(client), selection_(std::move(selection)), sink_(std::move(sink)) {}
  ~Watch();

  /// Returns at once if it is in step. Otherwise waits for a list, or gives the reason why there is none.
  Result<> await();
  /// For when its connection may be dead: it is out of step until it has listed again.
  void distrust();

 private:
  void run();
  Result<> list_and_watch();
  Result<> watch_from(std::string& version);
  Result<> take_event(std::string_view line, std::string& version) const;
  Result<std::shared_ptr<Transfer>> open(Request request);

  Client& client_;
  const Selection selection_;
  const Sink sink_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Transfer> transfer_;
  bool is_started_ = false;
  bool is_in_step_ = false;
  bool is_distrusted_ = false;
  bool is_awaited_ = false;
  bool is_closing_ = false;
  /// Of the last list, or of a watch that was refused.
  std::optional<Error> failure_;
  /// Last, so that it has finished before the rest goes.
  os::Workers thread_{1};
};

/// A copy of some objects, which lags. What it shows was once so; what it lacks may exist.
template <class T>
class Mirror {
 public:
  /// `on_change` is called on another thread, and not for changes that `read` leaves out.
  Mirror(Client& client, Selection selection, std::function<T(Part)> read, std::function<void()> on_change)
      : read_(std::move(read)),
        on_change_(std::move(on_change)),
        watch_(client, std::move(selection),
               {.begin_list = [this] { listed_.clear(); },
                .listed = [this](Part object) { listed_.emplace(uid_of(object), recalled(object)); },
                .end_list = [this] { adopt_list(); },
                .changed = [this](Part object, bool is_gone) { change(object, is_gone); },
                .broke = on_change_}) {}

  Watch& watch() { return watch_; }

  std::vector<T> all() const {
    std::vector<T> copies;
    const std::scoped_lock guard(mutex_);
    for (const auto& [uid, each] : objects_) copies.push_back(each);
    return copies;
  }

  /// Reads an object, with whatever its type keeps of its earlier states.
  T recalled(Part object) const {
    T read = read_(object);
    if constexpr (requires { read.recall(read); }) {
      const std::scoped_lock guard(mutex_);
      if (const auto old = objects_.find(uid_of(object)); old != objects_.end()) read.recall(old->second);
    }
    return read;
  }

 private:
  static std::string uid_of(Part object) { return object["metadata"]["uid"].text(); }

  void adopt_list() {
    std::unique_lock lock(mutex_);
    objects_ = std::exchange(listed_, {});
    lock.unlock();
    on_change_();
  }

  void change(Part object, bool is_gone) {
    const std::string uid = uid_of(object);
    T read = recalled(object);
    std::unique_lock lock(mutex_);
    if (is_gone) {
      objects_.erase(uid);
    } else {
      if (const auto old = objects_.find(uid); old != objects_.end() && old->second == read) return;
      objects_.insert_or_assign(uid, std::move(read));
    }
    lock.unlock();
    on_change_();
  }

  const std::function<T(Part)> read_;
  const std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::map<std::string, T> objects_;
  std::map<std::string, T> listed_;
  Watch watch_;
};

}  // namespace weir::engines::kubernetes
