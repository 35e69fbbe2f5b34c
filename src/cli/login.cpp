#include "cli/login.hpp"

#include <algorithm>

#include "manifest/codec.hpp"
#include "manifest/file.hpp"
#include "net/failover_client.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

Result<std::string> login_file() {
  if (const auto path = os::environment_variable("WEIR_CONFIG")) return os::absolute_path(*path);
  return WEIR_TRY(user_directory("XDG_CONFIG_HOME", ".config")) + "/weir/login.json";
}

constexpr const char* kAsideSuffix = ".before-up";

Result<Login> read_login(const std::string& path) {
  if (!os::exists(path)) return Login{};
  const std::string text = WEIR_TRY(manifest::to_utf8(path, WEIR_TRY(os::read_file(path))));
  return manifest::from_json<Login>(text, path);
}

bool are_among(std::string_view some, std::string_view all) {
  const auto wanted = net::parse_urls(some);
  const auto known = net::parse_urls(all);
  return wanted && known && std::ranges::all_of(*wanted, [&](const net::Url& url) {
           return std::ranges::count(*known, url) > 0;
         });
}

}  // namespace

Result<std::string> user_directory(const char* variable, std::string_view under_home) {
  if (const auto directory = os::environment_variable(variable)) return os::absolute_path(*directory);
  if (const auto home = os::environment_variable("HOME"))
    return os::absolute_path(fmt::format("{}/{}", *home, under_home));
  return fail(ErrorCode::NotFound, "neither HOME nor {} is set", variable);
}

Result<Login> stored_login() {
  const Result<std::string> path = login_file();
  return path ? read_login(*path) : Login{};
}

Result<std::string> store_login(const Login& login) {
  std::string path = WEIR_TRY(login_file());
  WEIR_TRY(os::make_private_directories(os::parent_of(path)));
  WEIR_TRY(os::replace_file(path, manifest::to_json(login) + '\n'));
  return path;
}

Result<std::optional<std::string>> set_login_aside() {
  const Login login = stored_login().value_or(Login{});
  if (login.url.empty() || login.is_from_up) return std::nullopt;
  WEIR_TRY(os::replace_file(WEIR_TRY(login_file()) + kAsideSuffix, manifest::to_json(login) + '\n'));
  return login.url;
}

Result<std::optional<std::string>> bring_login_back(const std::string& state_dir) {
  const Login present = stored_login().value_or(Login{});
  if (!present.is_from_up || present.state_dir != state_dir) return std::nullopt;
  const std::string aside = WEIR_TRY(login_file()) + kAsideSuffix;
  Login earlier = WEIR_TRY(read_login(aside));
  if (earlier.url.empty()) return std::nullopt;
  earlier.state_dir = state_dir;
  WEIR_TRY(store_login(earlier));
  WEIR_TRY(os::remove_file(aside));
  return earlier.url;
}

Result<Login> current_login() {
  const auto url = os::environment_variable("WEIR_URL");
  const auto token = os::environment_variable("WEIR_TOKEN");
  Login login = url && token ? Login{} : WEIR_TRY(stored_login());
  if (url && !are_among(*url, login.url)) login = {};
  login.url = url.value_or(login.url);
  login.token = token.value_or(login.token);
  login.ca_file = os::environment_variable("WEIR_CA_FILE").value_or(login.ca_file);
  return login;
}

}  // namespace weir::cli
