#include <boost/json/basic_parser_impl.hpp>

#include "manifest/json.hpp"

namespace weir::manifest {
namespace {

namespace json = boost::json;
using Kind = Value::Kind;

/// Builds a Value from the events of Boost.JSON's parser, whose own tree drops repeated keys, positions and
/// the digits of numbers. The member names are the ones that the parser calls.
class TreeBuilder {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_key_size = -1;
  static constexpr std::size_t max_string_size = -1;
  // NOLINTEND(readability-identifier-naming)

  TreeBuilder(std::string_view source, std::size_t most_values) : source_(source), most_values_(most_values) {
    constexpr std::size_t kEnoughForMost = 24;
    stack_.reserve(kEnoughForMost);
    open_.reserve(kEnoughForMost);
  }

  void next_line() { ++line_; }
  int line() const { return line_; }
  const Result<>& verdict() const { return verdict_; }
  Value take() { return std::move(stack_.front()); }

  static bool on_document_begin(json::error_code& /*error*/) { return true; }
  static bool on_document_end(json::error_code& /*error*/) { return true; }
  static bool on_comment_part(json::string_view /*text*/, json::error_code& /*error*/) { return true; }
  static bool on_comment(json::string_view /*text*/, json::error_code& /*error*/) { return true; }

  bool on_array_begin(json::error_code& /*error*/) { return open(Kind::List); }
  bool on_array_end(std::size_t /*size*/, json::error_code& /*error*/) { return close(); }
  bool on_object_begin(json::error_code& /*error*/) { return open(Kind::Map); }
  bool on_object_end(std::size_t /*size*/, json::error_code& /*error*/) {
    close();
    verdict_ = check_unique_keys(source_, stack_.back());
    return verdict_.has_value();
  }

  bool on_key_part(json::string_view part, std::size_t /*size*/, json::error_code& /*error*/) {
    return add(key_, part);
  }
  bool on_key(json::string_view part, std::size_t /*size*/, json::error_code& /*error*/) {
    key_line_ = line_;
    return add(key_, part);
  }
  bool on_string_part(json::string_view part, std::size_t /*size*/, json::error_code& /*error*/) {
    return add(text_, part);
  }
  bool on_number_part(json::string_view part, json::error_code& /*error*/) { return add(text_, part); }

  bool on_string(json::string_view part, std::size_t /*size*/, json::error_code& /*error*/) {
    return scalar(Kind::Text, part);
  }
  bool on_int64(std::int64_t /*value*/, json::string_view part, json::error_code& /*error*/) {
    return scalar(Kind::Number, part);
  }
  bool on_uint64(std::uint64_t /*value*/, json::string_view part, json::error_code& /*error*/) {
    return scalar(Kind::Number, part);
  }
  bool on_double(double /*value*/, json::string_view part, json::error_code& /*error*/) {
    return scalar(Kind::Number, part);
  }
  bool on_bool(bool value, json::error_code& /*error*/) {
    return scalar(Kind::Boolean, value ? "true" : "false");
  }
  bool on_null(json::error_code& /*error*/) { return scalar(Kind::Null, ""); }

 private:
  static bool add(std::string& whole, json::string_view part) {
    whole.append(part.data(), part.size());
    return true;
  }

  bool count_value() {
    if (++values_ > most_values_)
      verdict_ = fail_in(source_, {.line = line_}, fmt::format("more than {} values", most_values_));
    return verdict_.has_value();
  }

  bool push(Kind kind) {
    const bool is_member = !open_.empty() && stack_[open_.back()].kind == Kind::Map;
    Value& value = stack_.emplace_back();
    value.kind = kind;
    value.text.swap(text_);
    value.key.swap(key_);
    value.position.line = is_member ? key_line_ : line_;
    return count_value();
  }

  bool scalar(Kind kind, json::string_view last_part) {
    add(text_, last_part);
    return push(kind);
  }

  bool open(Kind kind) {
    if (!push(kind)) return false;
    open_.push_back(stack_.size() - 1);
    return true;
  }

  bool close() {
    const auto container = stack_.begin() + static_cast<std::ptrdiff_t>(open_.back());
    open_.pop_back();
    container->children.assign(std::move_iterator(container + 1), std::move_iterator(stack_.end()));
    stack_.erase(container + 1, stack_.end());
    return true;
  }

  std::string_view source_;
  std::size_t most_values_;
  std::size_t values_ = 0;
  /// Each container that is being read, followed by its children so far. So it gets them in one allocation.
  std::vector<Value> stack_;
  /// Where those containers are in `stack_`, outermost first.
  std::vector<std::size_t> open_;
  std::string key_;
  std::string text_;
  int line_ = 0;
  int key_line_ = 0;
  Result<> verdict_;
};

std::string explain(const json::error_code& error) {
  if (error == json::error::too_deep) return fmt::format("nested more than {} levels deep", kDeepestNesting);
  if (error == json::error::incomplete) return "not valid JSON: the text ends too soon";
  return fmt::format("not valid JSON: {}", error.message());
}

}  // namespace

Result<Value> read_json(std::string_view source, std::string_view text, std::size_t most_values) {
  json::parse_options options;
  options.max_depth = kDeepestNesting;
  json::basic_parser<TreeBuilder> parser(options, source, most_values);
  TreeBuilder& builder = parser.handler();

  // The parser reports no positions, so it is fed one line at a time.
  do {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    builder.next_line();
    json::error_code error;
    const std::size_t read =
        parser.done() ? 0 : parser.write_some(!text.empty(), line.data(), line.size(), error);
    WEIR_TRY(builder.verdict());
    if (!error && line.find_first_not_of(" \t\r\n", read) != std::string_view::npos)
      error = json::error::extra_data;
    if (error)
      return fail_in(source, {.line = builder.line(), .column = static_cast<int>(read) + 1}, explain(error));
  } while (!text.empty());
  return builder.take();
}

}  // namespace weir::manifest
