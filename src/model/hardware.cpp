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

/// Removes from `name` the first of `prefixes` that it starts with.
bool drop_prefix(std::string& name, std::span<const std::string_view> prefixes) {
  const auto found = std::ranges::find_if(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  if (found != prefixes.end()) name.erase(0, found->size());
  return found != prefixes.end();
}

/// The memory size that ends `word`, such as "80" in "80gb". In "h10080gb" a size has two digits, or three if
/// that leaves the product its own three.
std::size_t size_digits(std::string_view word) {
  const auto digits = static_cast<std::size_t>(
      std::ranges::find_if_not(word.rbegin(), word.rend(), is_digit) - word.rbegin());
  if (digits == word.size()) return digits;
  return digits >= 6 ? 3 : std::min<std::size_t>(digits, 2);
}

ModelName take_apart(std::string_view text) {
  static constexpr auto kVendors = words("nvidia", "amd", "tesla", "geforce", "instinct", "radeon");
  static constexpr auto kForms = words("sxm", "pcie", "nvl");
  std::string spaced = lower(text);
  std::ranges::replace_if(
      spaced, [](char letter) { return !is_digit(letter) && (letter < 'a' || letter > 'z'); }, ' ');

  ModelName name;
  for (std::string_view word : split(spaced, ' ')) {
    const auto* form = std::ranges::find_if(kForms, [&](auto prefix) { return word.starts_with(prefix); });
    if (form != kForms.end()) {
      name.form = *form;
    } else if (word.ends_with("gb") && word.size() > 2) {
      word.remove_suffix(2);
      const std::size_t product_length = word.size() - size_digits(word);
      name.product += word.substr(0, product_length);
      name.memory = word.substr(product_length);
    } else if (!word.starts_with("hbm")) {
      name.product += word;
    }
  }
  while (drop_prefix(name.product, kVendors)) {
  }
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
