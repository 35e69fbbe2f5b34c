#include "agent/accounts.hpp"

#include "os/clock.hpp"

namespace weir::agent {
namespace {

constexpr Duration kMemory = 1min;
/// One name that hangs the name service does not hold up the others.
constexpr int kLookupsAtOnce = 2;

}  // namespace

Accounts::Accounts(net::EventLoop& loop) : mailbox_(loop.mailbox()), lookups_(kLookupsAtOnce) {}

void Accounts::find(const std::string& name, OnFound on_found) {
  const auto known = book_->remembered.find(name);
  if (known != book_->remembered.end() && os::uptime() < known->second.until) {
    return on_found(known->second.account);
  }

  std::vector<OnFound>& waiting = book_->waiting[name];
  waiting.push_back(std::move(on_found));
  if (waiting.size() > 1) return;
  lookups_.post([name, mailbox = mailbox_, book = std::weak_ptr(book_)] {
    if (book.expired()) return;
    mailbox->post([name, book, account = os::find_account(name)] {
      if (const auto alive = book.lock()) alive->answer(name, account);
    });
  });
}

void Accounts::Book::answer(const std::string& name, const Result<os::Account>& account) {
  if (account) remembered[name] = {.account = *account, .until = os::uptime() + kMemory};
  auto askers = waiting.extract(name);
  for (OnFound& on_found : askers.mapped()) on_found(account);
}

}  // namespace weir::agent
