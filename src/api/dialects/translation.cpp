#include "api/dialects/translation.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::api {

void forget(Metadata& metadata, std::string_view annotation) {
  metadata.annotations.erase(std::string(annotation));
  metadata.annotations.erase(fmt::format("{}{}", annotation, kNotActedOnSuffix));
}

void annotate(Metadata& metadata, std::string_view annotation, std::string json,
              const std::vector<std::string>& not_acted_on) {
  forget(metadata, annotation);
  metadata.annotations.emplace(annotation, std::move(json));
  if (!not_acted_on.empty())
    metadata.annotations[fmt::format("{}{}", annotation, kNotActedOnSuffix)] = join(not_acted_on, "\n");
}

Result<> apply(control::Controller& controller, const Caller& caller,
               std::vector<control::Declaration> declarations) {
  control::Steps steps = controller.apply(caller.name, std::move(declarations));
  return steps ? Result<>() : Failure(std::move(steps).error().error);
}

std::string sentence_of(const Error& error) {
  const bool names_it = error.field.empty() || error.message.contains(error.field + ": ");
  return names_it ? error.message : fmt::format("{}: {}", printable(error.field), error.message);
}

std::string account_number(const control::State& state) {
  constexpr std::size_t kDigits = 12;
  std::string number = auth::sha256_hex(state.installation).substr(0, kDigits);
  for (char& digit : number) digit = static_cast<char>('0' + digit % 10);
  return number;
}

}  // namespace weir::api
