#include "providers/aws/profiles.hpp"

#include "model/text.hpp"
#include "os/file.hpp"
#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::aws {
namespace {

/// A profile's section is named `prefix` and the profile's name, or else "default".
Outcome<> read_into(Profiles& profiles, const std::string& path, std::string_view prefix) {
  if (!os::exists(path)) return {};
  const std::string text = WEIR_TRY(read_secret_file(path));
  Labels* profile = nullptr;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string_view line = trim(whole_line);
    if (line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      std::string_view name = trim(line.substr(1, line.find(']') - 1));
      const bool is_profile = name.starts_with(prefix) || name == "default";
      if (name.starts_with(prefix)) name = trim(name.substr(prefix.size()));
      profile = is_profile ? &profiles[std::string(name)] : nullptr;
    } else if (const std::size_t equals = line.find('=');
               profile != nullptr && equals != std::string_view::npos) {
      (*profile)[lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
    }
  }
  return {};
}

}  // namespace

Outcome<Profiles> read_profiles() {
  Profiles profiles;
  WEIR_TRY(read_into(profiles, first_of({variable("AWS_CONFIG_FILE"), in_home(".aws/config")}), "profile "));
  WEIR_TRY(read_into(profiles,
                     first_of({variable("AWS_SHARED_CREDENTIALS_FILE"), in_home(".aws/credentials")}), ""));
  return profiles;
}

}  // namespace weir::providers::aws
