#pragma once

#include <mutex>

#include "store/sql/connection.hpp"

namespace weir::store::sql {

/// Gives each caller a connection to itself, so that a long query holds up no other. For any thread.
class ConnectionPool {
 public:
  using Connect = std::function<Result<std::unique_ptr<Connection>>()>;

  explicit ConnectionPool(Connect connect) : connect_(std::move(connect)) {}

  template <class Work>
  std::invoke_result_t<Work, Connection&> use(Work work) {
    std::unique_ptr<Connection> connection = WEIR_TRY(take());
    auto result = work(*connection);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
    return result;
  }

 private:
  Result<std::unique_ptr<Connection>> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return connect_();
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  Connect connect_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace weir::store::sql
