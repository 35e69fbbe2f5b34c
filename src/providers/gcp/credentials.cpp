#include "providers/gcp/credentials.hpp"

#include "auth/crypto.hpp"
#include "auth/rsa.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "providers/cloud/credential_sources.hpp"
#include "providers/cloud/http.hpp"
#include "providers/cloud/timestamp.hpp"
#include "providers/gcp/json_body.hpp"

namespace weir::providers::gcp {
namespace {

using enum Refusal;

constexpr Duration kAssertionLifetime = 1h;
constexpr std::string_view kNoCredentials =
    "no credentialsFile, and no application default credentials in a file or the instance's metadata";

Outcome<AccessToken> read_token(const Document& grant, std::string owner) {
  AccessToken token{.secret = first_of({grant["access_token"].text(), grant["accessToken"].text()}),
                    .expires_at = grant["expireTime"].time(),
                    .owner = std::move(owner)};
  if (const auto seconds = grant["expires_in"].integer())
    token.expires_at = os::now() + std::clamp<std::int64_t>(*seconds, 0, 24h / 1s) * 1s;
  if (token.secret.empty()) return unknown("no access token was given for {}", token.owner);
  return token;
}

/// Posts a proof of who one is, which is `secret`, and gives the grant.
Outcome<Document> ask_for_grant(HttpRequest request, std::string_view secret, Deadline deadline) {
  const net::Url host = WEIR_TRY(parse_endpoint(origin_of(request.url)));
  if (!host.tls && !host.address.is_loopback())
    return refused(Denied, "the credentials name an address for tokens that does not start with https://");
  request.method = "POST";
  request.headers.try_emplace("content-type", kFormType);
  const HttpReply reply = WEIR_TRY(send(request, deadline));
  Document grant = Document::from_json(reply.body);
  if (reply.is_ok()) return grant;
  const Document error = grant["error"];
  Fault fault = vendor_fault(reply.status, first_of({error.text(), error["status"].text()}),
                             first_of({grant["error_description"].text(), error["message"].text()}), {});
  if (fault.refusal == BadConfiguration) fault.refusal = Denied;
  return Failed(without_secrets(std::move(fault), {secret}));
}

/// Each of the kinds of file that Google's libraries read.
class FileReader {
 public:
  FileReader(const Site& site, Deadline deadline) : site_(site), deadline_(deadline) {}

  Outcome<AccessToken> token_of(const Document& file) const {
    AccessToken token = WEIR_TRY(own_token_of(file));
    if (const std::string url = file["service_account_impersonation_url"].text(); !url.empty())
      token = WEIR_TRY(impersonate(url, file["delegates"], token));
    token.quota_project = file["quota_project_id"].text();
    return token;
  }

 private:
  Outcome<AccessToken> own_token_of(const Document& file) const {
    const std::string type = file["type"].text();
    if (type == "service_account") return of_service_account(file);
    if (type == "authorized_user") return of_user(file);
    if (type == "external_account") return of_workload(file);
    if (type == "impersonated_service_account") return token_of(file["source_credentials"]);
    return refused(Denied, "the file of credentials is not JSON of a type that Weir knows");
  }

  std::string token_url(const Document& file) const {
    return first_of(
        {file["token_uri"].text(), first_of({site_.endpoint, "https://oauth2.googleapis.com"}) + "/token"});
  }

  Outcome<AccessToken> of_service_account(const Document& file) const {
    const std::string account = file["client_email"].text();
    const Time now = os::now();
    JsonBody header;
    header.text("alg", "RS256");
    header.text("typ", "JWT");
    header.text("kid", file["private_key_id"].text());
    JsonBody claims;
    claims.text("iss", account);
    claims.text("scope", std::string(kCloudPlatformScope));
    claims.text("aud", "https://oauth2.googleapis.com/token");
    claims.json("iat", std::to_string(unix_seconds(now)));
    claims.json("exp", std::to_string(unix_seconds(now + kAssertionLifetime)));

    const std::string content =
        auth::to_base64_url(header.print()) + '.' + auth::to_base64_url(claims.print());
    const std::optional<std::string> signature = auth::sign_rs256(file["private_key"].text(), content);
    if (!signature) return refused(Denied, "the private_key of {} is not an RSA key in PEM", account);
    const std::string assertion = content + '.' + auth::to_base64_url(*signature);
    const Parameters form{{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                          {"assertion", assertion}};
    return exchange(token_url(file), form, assertion, account);
  }

  Outcome<AccessToken> of_user(const Document& file) const {
    const Parameters form{{"grant_type", "refresh_token"},
                          {"client_id", file["client_id"].text()},
                          {"client_secret", file["client_secret"].text()},
                          {"refresh_token", file["refresh_token"].text()}};
    return exchange(token_url(file), form, form.at("refresh_token"), "a user who has logged in with gcloud");
  }

  Outcome<AccessToken> of_workload(const Document& file) const {
    const Document source = file["credential_source"];
    if (!source["file"]) return refused(Denied, "of an external account's sources, Weir reads only a file");
    std::string subject = WEIR_TRY(read_secret_file(source["file"].text()));
    if (source["format"]["type"].text() == "json")
      subject = Document::from_json(subject)[source["format"]["subject_token_field_name"].text()].text();
    const Parameters form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                          {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                          {"audience", file["audience"].text()},
                          {"scope", std::string(kCloudPlatformScope)},
                          {"subject_token_type", file["subject_token_type"].text()},
                          {"subject_token", subject}};
    return exchange(file["token_url"].text(), form, subject, form.at("audience"));
  }

  Outcome<AccessToken> exchange(const std::string& url, const Parameters& form, std::string_view secret,
                                const std::string& owner) const {
    return read_token(WEIR_TRY(ask_for_grant({.url = url, .body = form_encoded(form)}, secret, deadline_)),
                      owner);
  }

  /// The URL ends in "/ACCOUNT:generateAccessToken".
  Outcome<AccessToken> impersonate(const std::string& url, const Document& delegates,
                                   const AccessToken& caller) const {
    JsonBody body;
    body.text("scope[0]", std::string(kCloudPlatformScope));
    for (int index = 0; const Document& delegate : delegates.children())
      body.text(fmt::format("delegates[{}]", index++), delegate.text());
    const HttpRequest request{
        .url = url,
        .headers = {{"authorization", "Bearer " + caller.secret}, {"content-type", "application/json"}},
        .body = body.print()};
    const std::string call = url.substr(url.rfind('/') + 1);
    return read_token(WEIR_TRY(ask_for_grant(request, caller.secret, deadline_)),
                      call.substr(0, call.find(':')));
  }

  const Site& site_;
  Deadline deadline_;
};

Outcome<AccessToken> from_instance(Deadline deadline) {
  if (is_switched_on("NO_GCE_CHECK")) return refused(Denied, "{}", kNoCredentials);
  const Outcome<std::string> grant =
      ask_metadata({.url = fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                                       first_of({variable("GCE_METADATA_HOST"), "metadata.google.internal"})),
                    .headers = {{"metadata-flavor", "Google"}}},
                   deadline);
  if (!grant) return refused(Denied, "{} ({})", kNoCredentials, grant.error().message);
  return read_token(Document::from_json(*grant), "the service account of the server's instance");
}

/// Empty if there is none.
std::string file_of_gcloud() {
  const std::string folder = first_of({variable("CLOUDSDK_CONFIG"), in_home(".config/gcloud")});
  const std::string path = folder + "/application_default_credentials.json";
  return !folder.empty() && os::exists(path) ? path : "";
}

}  // namespace

Outcome<AccessToken> fetch_token(const Site& site, Deadline deadline) {
  const std::string path =
      first_of({site.credentials, variable("GOOGLE_APPLICATION_CREDENTIALS"), file_of_gcloud()});
  if (path.empty()) return from_instance(deadline);
  return FileReader(site, deadline).token_of(Document::from_json(WEIR_TRY(read_secret_file(path))));
}

}  // namespace weir::providers::gcp
