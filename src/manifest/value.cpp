#include "manifest/value.hpp"

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace weir::manifest {
namespace {

/// Follows the first step of `path`, such as "spec" or "[2]", and removes it. A key may have points of its
/// own, so the longest that fits is the one meant.
const Value* step_into(const Value& value, std::string_view& path) {
  if (path.starts_with('.')) path.remove_prefix(1);
  const Value* found = nullptr;
  std::size_t length = 0;
  for (std::size_t index = 0; index < value.children.size(); ++index) {
    const Value& child = value.children[index];
    const std::string step = value.kind == Value::Kind::List ? fmt::format("[{}]", index) : child.key;
    if (step.size() < length) continue;
    if (path == step || path.starts_with(step + '.') || path.starts_with(step + '[')) {
      found = &child;
      length = step.size();
    }
  }
  path.remove_prefix(length);
  return found;
}

/// A field's path is made of users' keys. One that is very long, or reads NAME=value, is shown only in part.
std::string shown_path(std::string_view path) {
  constexpr std::size_t kLongest = 200;
  const std::string_view shown = path.substr(0, std::min(path.find('='), kLongest - 1) + 1);
  return printable(shown) + (shown.size() < path.size() ? "..." : "");
}

}  // namespace

const Value* Value::find(std::string_view wanted) const {
  const auto found = std::ranges::find(children, wanted, &Value::key);
  return kind == Kind::Map && found != children.end() ? &*found : nullptr;
}

Value* Value::find(std::string_view wanted) {
  return const_cast<Value*>(std::as_const(*this).find(wanted));
}

Failure fail_in(std::string_view source, Position position, std::string_view message) {
  const std::string column = position.column > 0 ? fmt::format(":{}", position.column) : "";
  return fail(ErrorCode::Invalid, "{}:{}{}: {}", printable(source), position.line, column, message);
}

Result<> check_unique_keys(std::string_view source, const Value& map) {
  // Every map that is read comes here, and most are so small that a search is quicker than an index.
  const bool is_small = map.children.size() <= 24;
  std::map<std::string_view, const Value*> index;
  for (const Value& member : map.children) {
    const Value* first = is_small ? map.find(member.key) : index.emplace(member.key, &member).first->second;
    if (first == &member) continue;
    return fail_in(source, member.position,
                   fmt::format("repeated key {} (first on line {}); remove one of the two",
                               in_quotes(member.key), first->position.line));
  }
  return {};
}

Failure locate(std::string_view source, const Value& document, Error error) {
  const Value* blamed = &document;
  std::string_view path = error.field;
  while (!path.empty()) {
    const Value* inner = step_into(*blamed, path);
    if (inner == nullptr) break;
    blamed = inner;
  }
  if (!error.field.empty()) error.message = fmt::format("{}: {}", shown_path(error.field), error.message);
  error.message = fail_in(source, blamed->position, error.message).error().message;
  return Failure(std::move(error));
}

}  // namespace weir::manifest
