#include "providers/cloud/credential_sources.hpp"

#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace weir::providers {

std::string variable(const char* name) {
  return os::environment_variable(name).value_or("");
}

bool is_switched_on(const char* variable_name) {
  return lower(variable(variable_name)) == "true";
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* given = std::ranges::find_if_not(choices, &std::string::empty);
  return given == choices.end() ? "" : *given;
}

std::string in_home(std::string_view path) {
  const std::string home = variable("HOME");
  return home.empty() ? "" : fmt::format("{}/{}", home, path);
}

Outcome<std::string> read_secret_file(const std::string& path) {
  const Result<std::string> text = os::read_file(path);
  if (!text) return refused(Refusal::Denied, "{}", text.error().message);
  return std::string(trim(*text));
}

Outcome<Document> run_credential_process(const std::string& command, Deadline deadline) {
  const Result<os::Captured> ran = os::run_command({"/bin/sh", "-c", command}, deadline.left());
  if (!ran) return refused(Refusal::Denied, "the process that gives the credentials did not finish");
  if (ran->exit_code != 0) {
    return refused(Refusal::Denied, "the process that gives the credentials exited with {}; run it by hand",
                   ran->exit_code);
  }
  return Document::from_json(ran->output);
}

Outcome<net::Url> parse_endpoint(std::string_view text) {
  Result<net::Url> url = net::Url::parse(text);
  if (!url) return refused(Refusal::BadConfiguration, "{}", url.error().message);
  return *std::move(url);
}

Outcome<AccessKey> whole_key(AccessKey key, std::string_view source) {
  if (key.id.empty() || key.secret.empty())
    return refused(Refusal::Denied, "{} lacks a key's id or its secret", source);
  return key;
}

Outcome<AccessKey> read_access_key(const Document& members, std::string_view source) {
  AccessKey key{.id = members["AccessKeyId"].text(),
                .secret = first_of({members["SecretAccessKey"].text(), members["AccessKeySecret"].text()}),
                .session_token = first_of({members["SessionToken"].text(), members["SecurityToken"].text(),
                                           members["Token"].text()}),
                .expires_at = members["Expiration"].time()};
  return whole_key(std::move(key), fmt::format("the answer of {}", source));
}

}  // namespace weir::providers
