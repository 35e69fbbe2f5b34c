#include "server/tenure.hpp"

#include "os/clock.hpp"

namespace weir::server {

Tenure::Tenure(store::Database& database, std::function<void(Error)> on_lost) : database_(database) {
  const std::optional<Duration> term = database_.term();
  if (!term) return;
  // So that the first effects find it held. A failure comes again at once.
  std::ignore = renew();
  renewals_.emplace(*term / 5, [this, on_lost = std::move(on_lost)] {
    Result<> renewed = renew();
    if (renewed || (renewed.error().code != ErrorCode::Conflict && check())) return os::Repeat::Again;
    on_lost(std::move(renewed).error());
    return os::Repeat::Done;
  });
}

Tenure::~Tenure() {
  renewals_.reset();
  // Otherwise it just runs out.
  std::ignore = database_.resign();
}

Result<> Tenure::check() const {
  const std::optional<Duration> term = database_.term();
  if (!term || std::max(os::now() - renewed_at_.load(), os::uptime() - renewed_at_uptime_.load()) < *term)
    return {};
  return fail(ErrorCode::Unavailable, "this server may have lost the lead");
}

Result<> Tenure::renew() {
  const Time now = os::now();
  const Duration uptime = os::uptime();
  WEIR_TRY(database_.renew_lead());
  renewed_at_ = now;
  renewed_at_uptime_ = uptime;
  return {};
}

}  // namespace weir::server
