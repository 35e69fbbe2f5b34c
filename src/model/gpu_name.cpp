#include "model/gpu_name.hpp"

#include <algorithm>

#include "model/describe.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr auto kNvidiaBrands = words("nvidia", "tesla", "geforce", "quadro", "rtx", "gtx");
constexpr auto kAmdBrands = words("amd", "instinct", "radeonaipro", "radeonpro", "radeon", "rx");
constexpr auto kForms = words("sxm", "pcie", "nvl", "oam");
/// What starts a word that says nothing of the product.
constexpr auto kNoise = words("hbm", "generation", "blackwell", "server", "workstation", "edition", "tensor",
                              "core", "gpu", "nvlink", "mega", "vws", "vf");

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

/// rocm-smi may give a chip with its products, as in "Aldebaran [Instinct MI250X/MI250]". This is the first.
std::string_view first_product(std::string_view name) {
  if (const std::size_t bracket = name.rfind('['); bracket != std::string_view::npos) {
    name.remove_prefix(bracket + 1);
  }
  return name.substr(0, name.find_first_of("/]"));
}

/// In lower case, with a space before each detail and none within a size: "A100PCIe_80 GB" is "a100 pcie
/// 80gb".
std::string with_regular_spaces(std::string_view name) {
  const std::string lowered = lower(name);
  std::string spaced;
  for (std::string_view rest = lowered; !rest.empty(); rest.remove_prefix(1)) {
    if (prefix_among(rest, kForms) || prefix_among(rest, kNoise)) spaced += ' ';
    if (is_digit(rest.front()) || is_letter(rest.front())) {
      spaced += rest.front();
    } else if (!rest.substr(1).starts_with("gb") && !rest.substr(1).starts_with("gib")) {
      spaced += ' ';
    }
  }
  return spaced;
}

/// Removes the size that ends `word`, if one does. Where it follows the product's own digits, as in
/// "h10080gb" or "h200141gb", it has two, or three if that leaves the product three.
std::optional<int> take_size(std::string_view& word) {
  const std::string_view front = word.substr(0, word.find_last_of("0123456789") + 1);
  const std::string_view unit = word.substr(front.size());
  auto digits = static_cast<std::size_t>(std::ranges::find_if_not(front.rbegin(), front.rend(), is_digit) -
                                         front.rbegin());
  const bool stands_alone = digits == front.size() && digits <= 3;
  // A bare "g" may be part of a product, such as the A10G.
  if (unit != "gb" && unit != "gib" && (unit != "g" || !stands_alone)) return std::nullopt;
  if (!stands_alone) digits = digits >= 6 && front[front.size() - 3] != '0' ? 3 : std::min(digits, 2UZ);
  const auto size = parse_integer(front.substr(front.size() - digits));
  if (!size || *size == 0) return std::nullopt;
  word = front.substr(0, front.size() - digits);
  return static_cast<int>(*size);
}

/// Reads "[1c.]3g.40gb[+me]".
std::optional<MigProfile> profile_of(std::string_view word) {
  const std::vector<std::string_view> parts = split(word.substr(0, word.find('+')), '.');
  const auto number = [](std::string_view part, std::string_view unit) {
    const auto value =
        part.ends_with(unit) ? parse_integer(part.substr(0, part.size() - unit.size())) : std::nullopt;
    return static_cast<int>(value > 0 && value < 10'000 ? *value : 0);
  };
  if (parts.size() < 2 || parts.size() > 3 || number(parts[parts.size() - 2], "g") == 0) return std::nullopt;
  MigProfile profile{.text = std::string(word),
                     .slices = number(parts.front(), parts.size() == 3 ? "c" : "g"),
                     .gigabytes = number(parts.back(), "gb")};
  return profile.slices > 0 && profile.gigabytes > 0 ? std::optional(std::move(profile)) : std::nullopt;
}

/// Gives `text` without the words that tell of MIG.
std::string take_mig(GpuName& name, std::string_view text) {
  std::string lowered = lower(text);
  if (!lowered.contains("mig") && !lowered.contains("g.")) return lowered;
  std::ranges::replace_if(lowered, [](char each) { return each == '-' || each == '_'; }, ' ');
  std::string rest;
  for (const std::string_view word : split(lowered, ' ')) {
    const std::optional<MigProfile> profile = profile_of(word);
    if (profile) name.profile = profile;
    if (profile || word == "mig") {
      name.is_mig = true;
    } else {
      rest.append(word).append(" ");
    }
  }
  return rest;
}

void take_brands(GpuName& name, std::string_view vendor, std::span<const std::string_view> brands) {
  while (const auto brand = prefix_among(name.product, brands)) {
    name.product.erase(0, brand->size());
    name.vendor = vendor;
  }
}

}  // namespace

GpuName GpuName::of(std::string_view text) {
  GpuName name;
  const std::string spaced = with_regular_spaces(take_mig(name, first_product(text)));
  for (std::string_view word : split(spaced, ' ')) {
    if (const auto size = take_size(word)) name.gigabytes = size;
    if (prefix_among(word, kNoise)) continue;
    if (const auto form = prefix_among(word, kForms)) {
      name.form = *form;
    } else {
      name.product += word;
    }
  }
  take_brands(name, "nvidia", kNvidiaBrands);
  take_brands(name, "amd", kAmdBrands);
  // nvidia-smi tells the SXM form of an H100 only by its kind of memory.
  if (name.product == "h100" && name.form.empty() && spaced.contains("hbm3")) name.form = "sxm";
  // The size in "GH200 480GB" is that of the CPU's memory.
  if (name.product == "gh200" && name.gigabytes.value_or(0) % 120 == 0) name.gigabytes.reset();
  return name;
}

bool GpuName::agrees_with(const GpuName& other) const {
  if (is_mig != other.is_mig || (profile && other.profile && profile->text != other.profile->text))
    return false;
  return (product == other.product || (is_mig && (product.empty() || other.product.empty()))) &&
         (!gigabytes || !other.gigabytes || gigabytes == other.gigabytes) &&
         (form.empty() || other.form.empty() || form == other.form);
}

}  // namespace weir
