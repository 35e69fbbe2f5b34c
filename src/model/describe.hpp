#pragma once

// How a type says what it looks like on the wire. Parsing, printing, storage, `weir explain` and the OpenAPI
// document all derive from these declarations, in `manifest/`.
//
// A record lists its fields:
//
//   static void describe(auto& field) {
//     field("maxNodes", &NodeGroupSpec::max_nodes, "The most nodes that may exist at once.");
//   }
//
// An enum has a function `names(Enum)` beside it. Any other scalar specialises `TextForm`.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "model/error.hpp"

namespace weir {

enum class Use : std::uint8_t {
  Optional,   ///< Left out of input, it keeps its default. Left out of output when empty.
  Required,   ///< Input must have it.
  ReadOnly,   ///< Set by the server, and ignored in a user's input.
  WriteOnly,  ///< A secret: the server accepts it and never shows it.
};

/// Specialise with `kName`, `kExample`, `static Result<T> parse(std::string_view)` and `static std::string
/// print(T)`.
template <class T>
struct TextForm;

template <class T>
concept Textual = requires { TextForm<T>::kName; };

/// An enum whose `names()` lists its wire names in the order of its enumerators.
template <class T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) { names(value); };

template <class... Words>
constexpr auto words(Words... each) {
  return std::array<std::string_view, sizeof...(Words)>{each...};
}

/// The position of `text` among `choices`, or an error that lists them.
Result<std::size_t> choose(std::string_view text, std::span<const std::string_view> choices);

template <NamedEnum T>
struct TextForm<T> {
  static constexpr std::string_view kName = "choice";
  static constexpr std::string_view kExample = names(T{}).front();
  static Result<T> parse(std::string_view text) { return static_cast<T>(WEIR_TRY(choose(text, names(T{})))); }
  static std::string print(T value) { return std::string(names(value).at(std::to_underlying(value))); }
};

template <Textual T>
std::string to_text(const T& value) {
  return TextForm<T>::print(value);
}

template <Textual T>
Result<T> parse(std::string_view text) {
  return TextForm<T>::parse(text);
}

}  // namespace weir

template <weir::Textual T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(weir::to_text(value), context);
  }
};
