#pragma once

#include "cli/command.hpp"

namespace weir::cli {

/// Which server a client talks to, and as whom.
struct Login {
  /// Or several, joined by commas.
  std::string url;
  std::string token;
  /// Trusted instead of the CA that the token pins.
  std::string ca_file;
  /// Set by `weir up`, for `weir down`.
  std::string state_dir;
  bool is_from_up = false;

  static void describe(auto& field) {
    field("url", &Login::url);
    field("token", &Login::token);
    field("caFile", &Login::ca_file);
    field("stateDir", &Login::state_dir);
    field("fromUp", &Login::is_from_up);
  }
};

/// The folder that an XDG variable names, or its default under the home directory.
Result<std::string> user_directory(const char* variable, std::string_view under_home);

/// Empty if none is stored.
Result<Login> stored_login();
/// Returns the file's path.
Result<std::string> store_login(const Login& login);

/// Keeps the stored login beside its file, unless `weir up` made it: a key is shown only once. Returns the
/// URL of what it has kept, or nothing.
Result<std::optional<std::string>> set_login_aside();
/// Undoes that, if the stored login is still the one that `weir up` made for `state_dir`.
Result<std::optional<std::string>> bring_login_back(const std::string& state_dir);

/// From WEIR_URL, WEIR_TOKEN and WEIR_CA_FILE, or else what is stored. A stored key is sent only to its own
/// server.
Result<Login> current_login();

}  // namespace weir::cli
