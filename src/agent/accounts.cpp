#include "agent/accounts.hpp"

#include "agent/new_account.hpp"
#include "os/clock.hpp"

namespace weir::agent {
namespace {

constexpr Duration kMemory = 1min;
/// One name that hangs the name service does not hold up the others.
constexpr int kLookupsAtOnce = 2;

}  // namespace

Accounts::Accounts(net::EventLoop& loop) : mailbox_(loop.mailbox()), lookups_(kLookupsAtOnce) {}

void Accounts::find(const std::string& name, const std::optional<AccountIds>& if_missing, OnFound on_found) {
  const auto known = book_->remembered.find(name);
  if (known != book_->remembered.end() && os::uptime() < known->second.until) {
    return on_found(known->second.account);
  }

  std::vector<OnFound>& waiting = book_->waiting[name];
  waiting.push_back(std::move(on_found));
  if (waiting.size() > 1) return;
  lookups_.post([name, if_missing, mailbox = mailbox_, book = std::weak_ptr(book_)] {
    if (book.expired()) return;
    const Result<os::Account> account =
        if_missing ? find_or_create_account(name, *if_missing) : os::find_account(name);
    mailbox->post([name, book, account] {
      if (const auto alive = book.lock()) alive->answer(name, account);
    });
  });
}

void Accounts::Book::answer(const std::string& name, const Result<os::Account>& account) {
  if (account) {
    // Creating this one may have renumbered another.
    std::erase_if(remembered, [&](const auto& each) { return each.second.account.uid == account->uid; });
    remembered[name] = {.account = *account, .until = os::uptime() + kMemory};
  }
  auto askers = waiting.extract(name);
  for (OnFound& on_found : askers.mapped()) on_found(account);
}

}  // namespace weir::agent
