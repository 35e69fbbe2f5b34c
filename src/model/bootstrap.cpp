#include "model/bootstrap.hpp"

#include <set>

#include "model/node_group.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::size_t kMostScripts = 20;
constexpr std::size_t kMostArguments = 20;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestArgument = 256;
constexpr std::size_t kLongestLocation = 1024;
constexpr std::size_t kLargestInlineScript = 16 << 10;
constexpr std::size_t kLongestSetting = 255;
constexpr std::size_t kChecksumDigits = 64;

/// No program can take such a text for an option.
bool is_word(std::string_view text, std::string_view punctuation, std::size_t longest) {
  return !text.empty() && text.size() <= longest && is_made_of(text.substr(0, 1), "") &&
         is_made_of(text, punctuation);
}

/// What stands between "://" and the next slash.
std::string_view authority_of(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  return rest.substr(0, rest.find('/'));
}

Result<> check_server_url(std::string_view url) {
  if (url.empty()) return {};
  if ((url.starts_with("https://") || url.starts_with("http://")) &&
      is_word(url, ":/.-_~[]", kLongestSetting) && !authority_of(url).empty()) {
    return {};
  }
  return fail_at("spec.serverUrl", "write a URL, such as https://weir.example.org:7420");
}

Result<> check_pre_join(std::string_view script) {
  WEIR_TRY(check_text(script, std::string::npos, "spec.preJoin"));
  const std::size_t size = shell_quoted(script).size();
  if (size <= kLargestPreJoin) return {};
  return fail_at(
      "spec.preJoin",
      "this takes {} bytes of the user data, which has room for {}; have it fetch the rest, or move "
      "what can wait for the server to lifecycle.nodeBootstrapped",
      size, kLargestPreJoin);
}

Result<> check_agent(const AgentSettings& agent) {
  if (!is_word(agent.image, "._-/:@", kLongestSetting))
    return fail_at("spec.agent.image", "name an image, such as nvcr.io/nvidia/pytorch:24.08-py3");
  if (!agent.runtime.empty() && !is_word(agent.runtime, "._-", kLongestName))
    return fail_at("spec.agent.runtime", "name a runtime, such as nvidia");
  if (!agent.network.empty() && !is_word(agent.network, "._-", kLongestName))
    return fail_at("spec.agent.network", "name a network, such as host or bridge");
  return {};
}

Result<> check_location(std::string_view location, const std::string& field) {
  WEIR_TRY(check_text(location, kLongestLocation, field));
  if (location.starts_with("https://")) {
    const std::string_view host = authority_of(location);
    if (is_word(host, ".-:", kLongestSetting) && host.contains('.') &&
        is_made_of(location, ":/?@!$&'()*+,;=.-_~%"))
      return {};
  } else if (location.starts_with("s3://")) {
    const std::string_view bucket = authority_of(location);
    const bool has_key = location.size() > std::string_view("s3:///").size() + bucket.size();
    if (is_word(bucket, ".-", kLongestName) && has_key && printable(location) == location) return {};
  }
  return fail_at(field, "write s3://BUCKET/KEY, or an https:// URL whose host has a dot in its name");
}

Result<> check_source(const LifecycleScript& script, const std::string& field) {
  if (script.location.empty() == script.text.empty())
    return fail_at(field, "give either a location or an inline script");
  if (!script.location.empty()) WEIR_TRY(check_location(script.location, field + ".location"));
  WEIR_TRY(check_text(script.text, kLargestInlineScript, field + ".inline"));
  if (!script.s3_version_id.empty() && !script.location.starts_with("s3://"))
    return fail_at(field + ".s3VersionId", "this applies only to an s3:// location; remove it");
  WEIR_TRY(check_text(script.s3_version_id, kLongestLocation, field + ".s3VersionId"));
  const std::string& checksum = script.checksum;
  if (checksum.empty() || (checksum.size() == kChecksumDigits &&
                           lower(checksum).find_first_not_of("0123456789abcdef") == std::string::npos))
    return {};
  return fail_at(field + ".checksum", "write a SHA-256 as {} hex digits", kChecksumDigits);
}

Result<> check_script(const LifecycleScript& script, const std::string& field) {
  if (!is_word(script.name, " _-", kLongestName)) {
    return fail_at(field + ".name",
                   "use up to {} letters, digits, spaces, _ and -, starting with a letter or digit",
                   kLongestName);
  }
  if (script.arguments.size() > kMostArguments)
    return fail_at(field + ".arguments", "at most {} are allowed", kMostArguments);
  for (std::size_t index = 0; index < script.arguments.size(); ++index)
    WEIR_TRY(
        check_text(script.arguments[index], kLongestArgument, fmt::format("{}.arguments[{}]", field, index)));
  return check_source(script, field);
}

Result<> check_lifecycle(const Lifecycle& lifecycle) {
  std::set<std::string_view> seen;
  for (const LifecycleStage stage : {LifecycleStage::NodeBootstrapped, LifecycleStage::NodeReady}) {
    const std::vector<LifecycleScript>& scripts = lifecycle.scripts_of(stage);
    if (scripts.size() > kMostScripts)
      return fail_at(fmt::format("spec.lifecycle.{}", stage), "at most {} scripts are allowed", kMostScripts);
    for (std::size_t index = 0; index < scripts.size(); ++index) {
      const std::string field = fmt::format("spec.lifecycle.{}[{}]", stage, index);
      WEIR_TRY(check_script(scripts[index], field));
      if (!seen.insert(scripts[index].name).second)
        return fail_at(field + ".name", "{} is the name of another script", in_quotes(scripts[index].name));
    }
  }
  return {};
}

}  // namespace

std::string shell_quoted(std::string_view text) {
  return fmt::format("'{}'", join(split(text, '\''), R"('\'')"));
}

Result<> check_bootstrap(const LaunchSettings& settings) {
  WEIR_TRY(check_server_url(settings.server_url));
  WEIR_TRY(check_pre_join(settings.pre_join));
  if (settings.agent) WEIR_TRY(check_agent(*settings.agent));
  return settings.lifecycle ? check_lifecycle(*settings.lifecycle) : Result<>();
}

}  // namespace weir
