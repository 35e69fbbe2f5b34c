#include "os/guise.hpp"

#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace weir::os {
namespace {

void assume(uid_t uid, gid_t gid, const std::vector<gid_t>& groups) {
  // The C library's version would change every thread.
  ::syscall(SYS_setgroups, groups.size(), groups.data());
  ::setfsgid(gid);
  ::setfsuid(uid);
}

}  // namespace

Guise::Guise(const std::optional<Account>& account) {
  if (!account) return;
  std::vector<gid_t>& groups = own_groups_.emplace(std::max(::getgroups(0, nullptr), 0));
  groups.resize(std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  assume(static_cast<uid_t>(account->uid), static_cast<gid_t>(account->gid),
         {account->groups.begin(), account->groups.end()});
}

Guise::~Guise() {
  if (own_groups_) assume(::geteuid(), ::getegid(), *own_groups_);
}

}  // namespace weir::os
