#include "model/hardware.hpp"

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

Result<Gpus> parse_gpus(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const bool has_model = colon != std::string_view::npos;
  const std::string_view model = has_model ? trim(text.substr(0, colon)) : "";
  const auto count = parse_integer(trim(has_model ? text.substr(colon + 1) : text));
  if (!count || *count < 0 || *count > kMostGpusPerNode || (has_model && model.empty())) {
    return fail(ErrorCode::Invalid, "{} is not a whole number of GPUs up to {}; write it like 2 or h100:8",
                in_quotes(text), kMostGpusPerNode);
  }
  return Gpus{.model = std::string(model), .count = static_cast<int>(*count)};
}

std::string print_gpus(const Gpus& gpus) {
  return gpus.model.empty() ? std::to_string(gpus.count) : fmt::format("{}:{}", gpus.model, gpus.count);
}

std::string summary(const Demand& demand) {
  const Gpus& gpus = demand.gpus;
  std::string text = demand.is_auxiliary()
                         ? "no GPU"
                         : counted(gpus.count, gpus.model.empty() ? "GPU" : gpus.model + " GPU");
  if (demand.cpus) text += fmt::format(", {} CPU{}", *demand.cpus, *demand.cpus == whole_cpus(1) ? "" : "s");
  if (demand.memory) text += fmt::format(", {} memory", rounded(*demand.memory));
  return text;
}

std::string summary(const Shape& shape) {
  return summary(Demand{.gpus = shape.gpus, .cpus = shape.cpus, .memory = shape.memory});
}

Claim& Claim::operator+=(const Claim& other) {
  gpus += other.gpus;
  cpus += other.cpus;
  memory += other.memory;
  auxiliary_places += other.auxiliary_places;
  return *this;
}

Claim& Claim::operator-=(const Claim& other) {
  gpus -= other.gpus;
  cpus -= other.cpus;
  memory -= other.memory;
  auxiliary_places -= other.auxiliary_places;
  return *this;
}

std::optional<Claim> claim_on(const Shape& shape, const Demand& demand) {
  const int gpus = demand.gpus.count;
  if (gpus > shape.gpus.count) return std::nullopt;
  const int all_gpus = std::max(shape.gpus.count, 1);
  const Claim claim{.gpus = gpus,
                    .cpus = demand.cpus.value_or(shape.cpus.part(gpus, all_gpus)),
                    .memory = demand.memory.value_or(shape.memory.part(gpus, all_gpus)),
                    .auxiliary_places = demand.is_auxiliary() ? 1 : 0};
  if (claim.cpus > shape.cpus || claim.memory > shape.memory) return std::nullopt;
  if (!gpu_model_matches(demand.gpus.model, shape.gpus.model)) return std::nullopt;
  return claim;
}

bool has_room(const Shape& shape, const Claim& used, const Claim& claim, int auxiliary_places) {
  return used.gpus + claim.gpus <= shape.gpus.count && used.cpus + claim.cpus <= shape.cpus &&
         used.memory + claim.memory <= shape.memory &&
         (claim.auxiliary_places == 0 || used.auxiliary_places + claim.auxiliary_places <= auxiliary_places);
}

Shape Inventory::shape() const {
  return {.gpus = {.model = gpus.empty() ? "" : gpus.front().model, .count = static_cast<int>(gpus.size())},
          .cpus = cpus,
          .memory = memory};
}

std::vector<Device> simulated_devices(std::string_view node, const Gpus& gpus) {
  std::vector<Device> devices;
  devices.reserve(gpus.count);
  for (int index = 0; index < gpus.count; ++index) {
    devices.push_back({.index = index,
                       .uuid = fmt::format("SIM-{}-{}", node, index),
                       .model = gpus.model,
                       .simulated = true});
  }
  return devices;
}

}  // namespace weir
