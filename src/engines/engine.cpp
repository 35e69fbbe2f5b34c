#include "engines/engine.hpp"

#include "auth/crypto.hpp"

namespace weir::engines {

std::string name_prefix(const Context& context) {
  constexpr std::size_t kDigits = 8;
  return "weir-" + auth::sha256_hex(context.installation + '/' + context.pool).substr(0, kDigits);
}

std::string name_of(const Context& context, AttemptId attempt) {
  return fmt::format("{}-{}", name_prefix(context), attempt);
}

std::optional<AttemptId> attempt_named(const Context& context, std::string_view name) {
  const std::string prefix = name_prefix(context) + '-';
  if (!name.starts_with(prefix)) return std::nullopt;
  const Result<AttemptId> attempt = parse<AttemptId>(name.substr(prefix.size()));
  return attempt ? std::optional(*attempt) : std::nullopt;
}

}  // namespace weir::engines
