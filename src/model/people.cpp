#include "model/people.hpp"

#include <set>

#include "model/text.hpp"

namespace weir {

std::optional<Role> UserSpec::role_in(std::string_view workspace) const {
  const auto found = std::ranges::find(workspaces, workspace, &Membership::name);
  return found == workspaces.end() ? std::nullopt : std::optional(found->role);
}

Result<> complete(UserSpec& spec) {
  constexpr std::size_t kLongestAccount = 256;
  const std::string& account = spec.unix_account;
  // Directory services allow far more than useradd does, so only what could be misread is refused.
  if (account.size() > kLongestAccount || account.starts_with('-') || account.contains(':') ||
      printable(account) != account || parse_integer(account)) {
    return fail_at("spec.unixAccount", "{} is not the name of a Unix account", in_quotes(account));
  }
  std::set<std::string_view> seen;
  for (const Membership& membership : spec.workspaces) {
    const std::string field = fmt::format("spec.workspaces[{}].name", seen.size());
    if (!seen.insert(membership.name).second)
      return fail_at(field, "{} is listed twice", in_quotes(membership.name));
  }
  return {};
}

}  // namespace weir
