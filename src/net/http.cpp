#include "net/http.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::net {
namespace {

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && lower(left) == lower(right);
}

struct ErrorForm {
  int status;
  std::string_view code;
};

ErrorForm form_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::Invalid: return {400, "invalid"};
    case ErrorCode::Unauthenticated: return {401, "unauthenticated"};
    case ErrorCode::Forbidden: return {403, "forbidden"};
    case ErrorCode::NotFound: return {404, "notFound"};
    case ErrorCode::Conflict: return {409, "conflict"};
    case ErrorCode::TooLarge: return {413, "tooLarge"};
    case ErrorCode::Unavailable: return {503, "unavailable"};
    case ErrorCode::Internal: break;
  }
  return {500, "internal"};
}

std::string json_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

}  // namespace

void Headers::add(std::string name, std::string value) {
  fields.emplace_back(std::move(name), std::move(value));
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (const auto& [known, value] : fields) {
    if (equal_ignoring_case(known, name)) return value;
  }
  return std::nullopt;
}

bool Headers::lists(std::string_view name, std::string_view token) const {
  const auto is_token = [&](std::string_view item) { return equal_ignoring_case(trim(item), token); };
  return std::ranges::any_of(fields, [&](const auto& field) {
    return equal_ignoring_case(field.first, name) && std::ranges::any_of(split(field.second, ','), is_token);
  });
}

Response json_response(int status, std::string body) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.add("Content-Type", "application/json");
  return response;
}

Response error_response(const Error& error) {
  const auto [status, code] = form_of(error.code);
  return json_response(status, fmt::format(R"({{"error":{{"code":"{}","message":"{}"}}}})", code,
                                           json_escaped(error.message)));
}

}  // namespace weir::net
