#include "server/bootstrap.hpp"

#include "api/account_ids.hpp"
#include "api/credentials.hpp"
#include "auth/crypto.hpp"
#include "auth/token.hpp"
#include "os/account.hpp"
#include "os/file.hpp"
#include "os/log.hpp"

namespace weir::server {
namespace {

Result<> declare_defaults(control::Controller& controller) {
  const Result<std::string> account = os::current_account_name();
  if (!account)
    os::log_warning("the user admin gets no Unix account, and so cannot run jobs: {}",
                    account.error().message);
  UserSpec admin{.admin = true, .unix_account = account.value_or("")};
  WEIR_TRY(api::fill_account_ids(admin));
  const Metadata named{.name = std::string(kDefaultName)};
  control::Steps steps =
      controller.apply(kSystemActor, {Declared<NodeGroupSpec>{.metadata = named},
                                      Pool{.metadata = named, .spec = {.node_groups = {named.name}}},
                                      Workspace{.metadata = named},
                                      User{.metadata = {.name = "admin"}, .spec = std::move(admin)}});
  if (!steps) return Failure(std::move(steps).error().error);
  return {};
}

std::optional<auth::Token> valid_token_in(const control::State& state, const std::string& path) {
  const Result<auth::Token> token = auth::Token::parse(os::read_file(path).value_or(""));
  return token && state.credentials.contains(auth::sha256_hex(token->secret)) ? std::optional(*token)
                                                                              : std::nullopt;
}

/// The user called admin if that is one, or else any admin. Admins cannot remove or demote themselves.
std::optional<std::string> some_admin(const control::Configuration& configuration) {
  std::optional<std::string> found;
  for (const auto& [name, user] : configuration.users) {
    if (user.spec.admin && (!found || name == "admin")) found = name;
  }
  return found;
}

}  // namespace

Result<TokenFiles> bootstrap(control::Controller& controller, const ServerFiles& files,
                             const std::string& ca_pin) {
  const control::State& state = controller.state();
  if (state.counters.revision == 0) WEIR_TRY(declare_defaults(controller));

  TokenFiles tokens;
  const auto provide = [&](const std::string& path, CredentialKind kind, std::string subject) -> Result<> {
    if (std::optional<auth::Token> token = valid_token_in(state, path)) {
      if (std::exchange(token->pin, ca_pin) != ca_pin) tokens[path] = token->print() + '\n';
      return {};
    }
    const api::Minted minted = api::mint({.kind = kind,
                                          .subject = std::move(subject),
                                          .description = "written to the state directory",
                                          .created_at = state.now},
                                         ca_pin);
    tokens[path] = minted.token + '\n';
    return controller.add_credential(kSystemActor, minted.credential);
  };
  if (const auto admin = some_admin(state.configuration))
    WEIR_TRY(provide(files.admin_token(), CredentialKind::Key, *admin));
  const auto group = state.configuration.groups.find(kDefaultName);
  if (group != state.configuration.groups.end() && !group->second.spec.is_rented()) {
    WEIR_TRY(provide(files.join_token(), CredentialKind::JoinToken, group->first));
  }
  return tokens;
}

}  // namespace weir::server
