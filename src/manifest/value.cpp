#include "manifest/value.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::manifest {
namespace {

/// Follows the first step of `path`, such as "spec" or "[2]", and removes it.
const Value* step_into(const Value& value, std::string_view& path) {
  if (path.starts_with('.')) path.remove_prefix(1);
  for (std::size_t index = 0; index < value.children.size(); ++index) {
    const Value& child = value.children[index];
    const std::string step = value.kind == Value::Kind::List ? fmt::format("[{}]", index) : child.key;
    if (path == step || path.starts_with(step + '.') || path.starts_with(step + '[')) {
      path.remove_prefix(step.size());
      return &child;
    }
  }
  return nullptr;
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
  std::vector<const Value*> members;
  members.reserve(map.children.size());
  for (const Value& member : map.children) members.push_back(&member);
  std::ranges::stable_sort(members, {}, &Value::key);
  const auto twice = std::ranges::adjacent_find(members, {}, &Value::key);
  if (twice == members.end()) return {};
  const Value& first = **twice;
  return fail_in(source, twice[1]->position,
                 fmt::format("repeated key {} (first on line {}); remove one of the two",
                             in_quotes(first.key), first.position.line));
}

Failure locate(std::string_view source, const Value& document, Error error) {
  const Value* blamed = &document;
  std::string_view path = error.field;
  while (!path.empty()) {
    const Value* inner = step_into(*blamed, path);
    if (inner == nullptr) break;
    blamed = inner;
  }
  if (!error.field.empty()) error.message = fmt::format("{}: {}", printable(error.field), error.message);
  error.message = fail_in(source, blamed->position, error.message).error().message;
  return Failure(std::move(error));
}

}  // namespace weir::manifest
