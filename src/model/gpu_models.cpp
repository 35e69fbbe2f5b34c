#include "model/gpu_models.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

/// A GPU's name taken apart: "NVIDIA A100-SXM4-80GB" is the product "a100" with a memory size and a form.
struct ModelName {
  std::string product;
  std::string memory;
  std::string form;
};

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_letter(char letter) {
  return letter >= 'a' && letter <= 'z';
}

std::optional<std::string_view> prefix_among(std::string_view text,
                                             std::span<const std::string_view> prefixes) {
  const auto found = std::ranges::find_if(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
  return found == prefixes.end() ? std::nullopt : std::optional(*found);
}

/// How many of the digits that end `word` are a memory size. Where one follows the product's own digits, as
/// in "h10080" or "h200141", it has two, or three if that leaves the product three.
std::size_t size_digits(std::string_view word) {
  const auto digits = static_cast<std::size_t>(
      std::ranges::find_if_not(word.rbegin(), word.rend(), is_digit) - word.rbegin());
  if (digits == word.size()) return digits;
  return digits >= 6 && word[word.size() - 3] != '0' ? 3 : std::min<std::size_t>(digits, 2);
}

constexpr auto kBrands =
    words("nvidia", "amd", "tesla", "geforce", "quadro", "instinct", "radeon", "rtx", "gtx");
constexpr auto kForms = words("sxm", "pcie", "nvl", "oam");
constexpr auto kNoise = words("hbm", "generation");

/// In lower case, with a space before each detail and none within a size: "A100PCIe_80 GB" is "a100 pcie
/// 80gb".
std::string with_regular_spaces(std::string_view name) {
  const std::string lowered = lower(name);
  std::string spaced;
  for (std::string_view rest = lowered; !rest.empty(); rest.remove_prefix(1)) {
    if (prefix_among(rest, kForms) || prefix_among(rest, kNoise)) spaced += ' ';
    if (is_digit(rest.front()) || is_letter(rest.front())) {
      spaced += rest.front();
    } else if (!rest.substr(1).starts_with("gb")) {
      spaced += ' ';
    }
  }
  return spaced;
}

ModelName take_apart(std::string_view text) {
  const std::string spaced = with_regular_spaces(text);
  ModelName name;
  for (std::string_view word : split(spaced, ' ')) {
    if (word.ends_with("gb")) {
      word.remove_suffix(2);
      name.memory = word.substr(word.size() - size_digits(word));
      word.remove_suffix(name.memory.size());
    }
    if (const auto form = prefix_among(word, kForms)) {
      name.form = *form;
    } else if (!prefix_among(word, kNoise)) {
      name.product += word;
    }
  }
  while (const auto brand = prefix_among(name.product, kBrands)) name.product.erase(0, brand->size());
  return name;
}

bool agree(const std::string& left, const std::string& right) {
  return left.empty() || right.empty() || left == right;
}

}  // namespace

bool gpu_model_matches(std::string_view wanted, std::string_view actual) {
  if (wanted.empty() || wanted == actual) return true;
  const ModelName left = take_apart(wanted);
  const ModelName right = take_apart(actual);
  return left.product == right.product && agree(left.memory, right.memory) && agree(left.form, right.form);
}

std::optional<GpuModel> find_gpu_model(std::string_view /*name*/) {
  return std::nullopt;
}

}  // namespace weir
