#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/browser_login.hpp"
#include "model/certificate_status.hpp"
#include "model/credential.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

constexpr Parameter kExpiresFlag{"--expires", "DURATION",
                                 "How long it works, such as 90d. Default: until it is revoked."};
constexpr Parameter kDescriptionFlag{"--description", "TEXT", "What it is for."};

Result<std::string> key_for_login(const Arguments& arguments) {
  const std::string file = arguments.text("--token-file");
  if (!file.empty() && file != "-") return os::read_file(file);
  if (const auto token = os::environment_variable("WEIR_TOKEN"); token && file.empty()) return *token;
  std::string key = WEIR_TRY(read_secret("Key: "));
  if (key.empty())
    return fail(ErrorCode::Invalid, "standard input gave no key; type one, or use --token-file");
  return key;
}

Exit login(const Arguments& arguments) {
  Login login{.url = arguments.has("URL") ? arguments.text("URL") : WEIR_TRY(current_login()).url};
  if (login.url.empty()) return wrong_usage("give the server's URL; see `weir login --help`");
  auth::Token key = WEIR_TRY(auth::Token::parse(WEIR_TRY(key_for_login(arguments))));
  login.token = key.print();
  if (arguments.has("--ca-file")) login.ca_file = WEIR_TRY(os::absolute_path(arguments.text("--ca-file")));
  const Login before = stored_login().value_or(Login{});
  login.state_dir = before.state_dir;
  login.is_from_up = before.is_from_up && before.url == login.url;

  Client client = WEIR_TRY(Client::create(login));
  const auto overview = WEIR_TRY(client.fetch_as<Overview>({.path = "/status"}));
  // The CA may have been replaced since the key was made.
  if (!key.pin.empty()) key.pin = WEIR_TRY(client.fetch_as<CertificateStatus>({.path = "/certificate"})).pin;
  login.token = key.print();
  const std::string path = WEIR_TRY(store_login(login));
  WEIR_TRY(print_line(
      fmt::format("logged in to {} as {}; the key is kept in {}", login.url, overview.user, path)));
  return kDone;
}

template <class R>
std::string collection() {
  return lower(R::Spec::kKind) + 's';
}

/// Under the names that AWS gives the two.
struct AwsKeyPair {
  std::string id;
  std::string user;
  std::string access_key_id;
  std::string secret_access_key;
  std::optional<Time> expires_at;

  static void describe(auto& field) {
    field("id", &AwsKeyPair::id);
    field("user", &AwsKeyPair::user);
    field("accessKeyId", &AwsKeyPair::access_key_id);
    field("secretAccessKey", &AwsKeyPair::secret_access_key);
    field("expiresAt", &AwsKeyPair::expires_at);
  }
};

Exit show_pair(Format format, const AwsKeyPair& pair) {
  if (format == Format::Table) {
    WEIR_TRY(print(fmt::format("export AWS_ACCESS_KEY_ID={}\nexport AWS_SECRET_ACCESS_KEY={}\n",
                               pair.access_key_id, pair.secret_access_key)));
    return kDone;
  }
  return show(format, WEIR_TRY(manifest::read_json("a key pair", manifest::to_json(pair))), [&] {
    return Table{.columns = {"id", "access_key_id", "secret_access_key"},
                 .rows = {{pair.id, pair.access_key_id, pair.secret_access_key}}};
  });
}

template <class R>
Exit create(const Arguments& arguments, typename R::Spec spec, net::Query query = {}) {
  const Format format = WEIR_TRY(format_of(arguments));
  R wanted{.metadata = {.description = arguments.text("--description")}, .spec = std::move(spec)};
  wanted.spec.expires_after = WEIR_TRY(arguments.get<Timeout>("--expires")).value_or(Timeout{});
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create())
                                             .fetch({.method = "POST",
                                                     .path = '/' + collection<R>(),
                                                     .query = std::move(query),
                                                     .body = manifest::to_json(wanted)}));
  const R created = WEIR_TRY(Client::decode<R>(reply));
  const std::string token = created.status.token.value_or("");
  if (format == Format::Table) {
    notify(fmt::format("made {} for {}; its secret is shown only this once", created.metadata.name,
                       created.spec.subject));
  }
  if (const CredentialStatus& status = created.status; status.secret_access_key) {
    return show_pair(format, {.id = created.metadata.name,
                              .user = created.spec.subject,
                              .access_key_id = status.access_key_id.value_or(""),
                              .secret_access_key = *status.secret_access_key,
                              .expires_at = status.expires_at});
  }
  if (format != Format::Table)
    return show(format, reply,
                [&] { return Table{.columns = {"id", "token"}, .rows = {{created.metadata.name, token}}}; });
  WEIR_TRY(print_line(token));
  return kDone;
}

template <class R>
Exit revoke(const Arguments& arguments) {
  // Someone who has leaked a token is more likely to have that at hand than its id.
  const Result<auth::Token> token = auth::Token::parse(arguments.text("ID"));
  const std::string id = token ? token->id : arguments.text("ID");
  WEIR_TRY(WEIR_TRY(Client::create()).send({.method = "DELETE", .path = path_of(collection<R>(), id)}));
  WEIR_TRY(print_line(id + " revoked"));
  return kDone;
}

Exit dashboard(const Arguments& /*arguments*/) {
  const Login login = WEIR_TRY(current_login());
  Client client = WEIR_TRY(Client::create(login));
  const auto link = WEIR_TRY(client.fetch_as<LoginLink>({.method = "POST", .path = "/login/link"}));
  // The URL that works from here may be a tunnel's. Of several servers, only the one that leads answers.
  const auto server = net::Url::parse(login.url);
  const bool is_only_server = server && !login.url.contains(',');
  WEIR_TRY(print_line(is_only_server ? login_url(server->print(), link.code) : link.url));
  return kDone;
}

}  // namespace

Commands access_commands() {
  return {
      {.name = "login",
       .summary = "Check a key with a server, and keep both for later commands",
       .details = "The key comes from --token-file, WEIR_TOKEN or standard input, and never from the "
                  "command line. It pins the server's "
                  "certificate. WEIR_URL and WEIR_TOKEN, where set, override what is kept.",
       .parameters =
           {{"URL", "",
             "The server, or several joined by commas. Default: WEIR_URL, or the one that is kept."},
            {"--token-file", "FILE", "A file with the key, or - for standard input."},
            {"--ca-file", "FILE", "Trust these certificates instead of the key's pin, as behind a proxy."}},
       .examples = {"weir login https://weir.example.org:7420",
                    "weir login http://127.0.0.1:7420 --token-file /var/lib/weir/admin.token"},
       .run = login},
      {.name = "dashboard",
       .summary = "Print a link that signs a browser in to the dashboard",
       .details = "The link works once, within ten minutes. The browser then has the rights of your key, for "
                  "a week or until that is revoked.",
       .examples = {"weir dashboard", "xdg-open \"$(weir dashboard)\""},
       .run = dashboard},
      {.name = "key create",
       .summary = "Make a key, and print it",
       .parameters = {{"--user", "NAME", "For another user, which needs an admin. Default: you."},
                      {"--aws", "",
                       "Print it as a key pair for AWS's clients, which then reach Weir as PCS."},
                      kExpiresFlag,
                      kDescriptionFlag,
                      kOutputFlag},
       .examples = {"weir key create --user researcher --expires 90d", "eval \"$(weir key create --aws)\""},
       .run =
           [](const Arguments& arguments) {
             return create<KeyResource>(arguments,
                                        {.subject = arguments.text("--user"), .aws = arguments.has("--aws")});
           }},
      {.name = "key revoke",
       .summary = "Make a key useless at once",
       .parameters = {{"ID", "", "As `weir get keys` shows it.", Count::Required}},
       .examples = {"weir key revoke 5f1c09a7be32"},
       .run = revoke<KeyResource>},
      {.name = "join-token create",
       .summary = "Make a token that lets agents join a static group, and print it",
       .parameters =
           {{"GROUP", "", "The node group.", Count::Required}, kExpiresFlag, kDescriptionFlag, kOutputFlag},
       .examples = {"weir join-token create basement --expires 1h > join.token"},
       .run =
           [](const Arguments& arguments) {
             return create<JoinTokenResource>(arguments, {.subject = arguments.text("GROUP")});
           }},
      {.name = "join-token rotate",
       .summary = "Make a join token, and revoke all of the group's others; nodes that have joined stay",
       .parameters =
           {{"GROUP", "", "The node group.", Count::Required}, kExpiresFlag, kDescriptionFlag, kOutputFlag},
       .examples = {"weir join-token rotate basement > join.token"},
       .run =
           [](const Arguments& arguments) {
             return create<JoinTokenResource>(arguments, {.subject = arguments.text("GROUP")},
                                              {{{"replace", "true"}}});
           }},
      {.name = "join-token revoke",
       .summary = "Make a join token useless; nodes that have joined stay",
       .parameters = {{"ID", "", "As `weir get jointokens` shows it.", Count::Required}},
       .examples = {"weir join-token revoke 5f1c09a7be32"},
       .run = revoke<JoinTokenResource>}};
}

}  // namespace weir::cli
