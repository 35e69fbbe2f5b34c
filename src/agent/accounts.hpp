#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/bootstrap.hpp"
#include "net/event_loop.hpp"
#include "os/account.hpp"
#include "os/workers.hpp"

namespace weir::agent {

/// Looks accounts up without blocking the loop, and remembers for a minute those that exist.
class Accounts {
 public:
  using OnFound = std::move_only_function<void(const Result<os::Account>&)>;

  explicit Accounts(net::EventLoop& loop);

  /// Calls `on_found` at once if the account is remembered. Never calls it after this object is gone. With
  /// `if_missing`, an account that the node lacks is created.
  void find(const std::string& name, const std::optional<AccountIds>& if_missing, OnFound on_found);

 private:
  struct Remembered {
    os::Account account;
    Duration until;
  };
  struct Book {
    std::map<std::string, Remembered> remembered;
    std::map<std::string, std::vector<OnFound>> waiting;

    void answer(const std::string& name, const Result<os::Account>& account);
  };

  std::shared_ptr<net::EventLoop::Mailbox> mailbox_;
  std::shared_ptr<Book> book_ = std::make_shared<Book>();
  os::Workers lookups_;
};

}  // namespace weir::agent
