#pragma once

#include "model/node_group.hpp"
#include "net/url.hpp"

namespace weir::agent {

/// How often a node asks whether it is being taken back.
inline constexpr Duration kNoticeInterval = 5s;

/// What a cloud tells its instance about itself. It has no default address, so nothing can call a real one by
/// accident. Calls block for a few seconds at most, and may come from any thread.
struct MetadataService {
  ProviderKind cloud;
  net::Url url;

  /// `path` is relative to the cloud's tree of items. NotFound if there is no such item.
  Result<std::string> read(std::string_view path) const;

  /// How long the instance has left, if its provider has given notice.
  Result<std::optional<Duration>> time_left() const;
};

}  // namespace weir::agent
