#pragma once

#include <span>
#include <string_view>

namespace weir::api {

struct DashboardFile {
  std::string_view name;
  std::string_view type;
  /// Changes when the content does.
  std::string_view digest;
  std::string_view content;
};

/// What `web/` builds to. `web/build.js` writes the definition.
std::span<const DashboardFile> dashboard_files();

}  // namespace weir::api
