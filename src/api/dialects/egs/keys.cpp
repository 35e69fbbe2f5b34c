// An Owner's key is an admin's. An Editor's or a Viewer's is limited to its workspace, since the SDK asks for
// those in the name of admin unless it is told another.

#include "api/credentials.hpp"
#include "api/dialects/egs/envelope.hpp"
#include "auth/token.hpp"
#include "control/lookup.hpp"
#include "model/text.hpp"

namespace weir::api::egs {
namespace {

/// The first two are in the order of Role.
enum class KeyRole : std::uint8_t { Viewer, Editor, Owner };
constexpr auto names(KeyRole /*tag*/) {
  return words("Viewer", "Editor", "Owner");
}

struct Creation {
  std::string name;
  std::string user = "admin";
  std::string description;
  KeyRole role = KeyRole::Viewer;
  std::string validity;
  std::string workspace;

  static void describe(auto& field) {
    field("name", &Creation::name, "", Use::Required);
    field("userName", &Creation::user);
    field("description", &Creation::description);
    field("role", &Creation::role, "", Use::Required);
    field("validity", &Creation::validity, "", Use::Required);
    field("workspaceName", &Creation::workspace);
  }
};

struct Deletion {
  std::string key;

  static void describe(auto& field) { field("apiKey", &Deletion::key, "", Use::Required); }
};

Result<Credential> key_for(const control::State& state, const Creation& request) {
  constexpr std::size_t kLongestName = 256;
  WEIR_TRY(check_text(request.name, kLongestName, "name"));
  WEIR_TRY(check_annotations({.description = request.description}));
  const Result<Time> last_moment = parse<Time>(request.validity + "T23:59:59.999Z");
  if (!last_moment || *last_moment < state.now)
    return fail_at("validity", "write the key's last day, in UTC, like 2030-12-31; it must not be past");
  if (request.name.empty()) return fail_at("name", "give the key a name");
  if (request.workspace.empty() != (request.role == KeyRole::Owner))
    return fail_at("workspaceName", "an Editor or a Viewer needs this, and an Owner has every workspace");

  Credential key{.subject = request.user,
                 .description = request.description,
                 .created_at = state.now,
                 .expires_at = *last_moment,
                 .display_name = request.name};
  if (request.role != KeyRole::Owner) {
    WEIR_TRY(control::find_named(state.configuration.workspaces, request.workspace));
    key.limit = {.name = request.workspace, .role = static_cast<Role>(request.role)};
  }
  const auto is_namesake = [&](const auto& each) { return each.second.display_name == key.display_name; };
  if (std::ranges::any_of(state.credentials, is_namesake))
    return fail(ErrorCode::Conflict, "there is an API key {} already", in_quotes(request.name));
  return key;
}

/// The key's user, created or with the role added if need be.
Result<User> user_for(const control::State& state, const Credential& key) {
  const auto found = state.configuration.users.find(key.subject);
  const bool is_new = found == state.configuration.users.end();
  User user = is_new ? User{.metadata = {.name = key.subject}, .spec = {.admin = !key.limit}} : found->second;
  if (user.spec.admin) return user;
  if (!key.limit)
    return fail(ErrorCode::Conflict,
                "the user {} is not an admin, and an Owner's key would make all their keys an admin's",
                key.subject);
  if (user.spec.role_in(key.limit->name) >= key.limit->role) return user;
  const auto would_gain = [&](const auto& each) {
    const Credential& other = each.second;
    return other.kind == CredentialKind::Key && other.subject == key.subject &&
           (!other.limit ||
            (other.limit->name == key.limit->name && other.limit->role > user.spec.role_in(key.limit->name)));
  };
  if (std::ranges::any_of(state.credentials, would_gain))
    return fail(ErrorCode::Conflict,
                "the user {} lacks this role in {}, and their other keys would gain it too; give it to them "
                "first, or name another user",
                key.subject, key.limit->name);
  std::erase_if(user.spec.workspaces, [&](const Membership& each) { return each.name == key.limit->name; });
  user.spec.workspaces.push_back(*key.limit);
  return user;
}

Result<> create(Call& call) {
  return call.write([request = WEIR_TRY(body_of<Creation>(call))](Call& call, control::Controller& controller,
                                                                  store::Store&) -> Result<Call::Reader> {
    const Minted minted =
        mint(WEIR_TRY(key_for(controller.state(), request)), call.services.certificates.pin());
    WEIR_TRY(apply(controller, call.caller, WEIR_TRY(user_for(controller.state(), minted.credential))));
    WEIR_TRY(controller.add_credential(call.actor(), minted.credential));
    return then_reply(Json::map({{"apiKey", minted.token}}));
  });
}

Result<> remove(Call& call) {
  const std::string given = WEIR_TRY(body_of<Deletion>(call)).key;
  // The list has only a key's id, so that will do too.
  const std::string id = auth::Token::parse(given).value_or(auth::Token{.id = given}).id;
  return call.write([id](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(controller.revoke(call.actor(), CredentialKind::Key, id));
    return then_reply();
  });
}

/// A key has a line for each role that it gives.
void add_lines(const control::State& state, const Credential& key, std::string_view only,
               std::vector<Json>& lines) {
  const auto add = [&](KeyRole role, std::string_view workspace) {
    if (!only.empty() && only != workspace) return;
    lines.push_back(Json::map({{"id", key.id},
                               {"name", key.display_name.empty() ? key.id : key.display_name},
                               {"userName", key.subject},
                               {"description", key.description},
                               {"role", role},
                               {"validity", timestamp(key.expires_at).substr(0, 10)},
                               {"workspaceName", workspace}}));
  };
  const UserSpec rights = caller_with(state.configuration.users, key, Time::min()).value().rights;
  if (rights.admin) return add(KeyRole::Owner, "");
  for (const Membership& each : rights.workspaces) add(static_cast<KeyRole>(each.role), each.name);
}

Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    const std::string_view workspace = call.request.query.find("workspaceName").value_or("");
    if (!workspace.empty()) WEIR_TRY(control::find_named(state.configuration.workspaces, workspace));
    std::vector<Json> lines;
    for (const auto& [hash, key] : state.credentials) {
      if (key.kind == CredentialKind::Key) add_lines(state, key, workspace, lines);
    }
    return reply(call, Json::map({{"apiKeys", lines}}));
  });
}

}  // namespace

void add_key_routes(Routes& routes) {
  routes.push_back(route("POST", "/api-key", Gate::Admin, create));
  routes.push_back(route("DELETE", "/api-key", Gate::Admin, remove));
  routes.push_back(route("GET", "/api-key/list", Gate::Admin, list, {{"workspaceName"}}));
}

}  // namespace weir::api::egs
