#include "model/hardware.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir {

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

std::string summary(const Shape& shape) {
  const Gpus& gpus = shape.gpus;
  std::string text = fmt::format(
      "{}, {} CPU{}, {} memory",
      gpus.count == 0 ? "no GPU" : counted(gpus.count, gpus.model.empty() ? "GPU" : gpus.model + " GPU"),
      shape.cpus, shape.cpus == whole_cpus(1) ? "" : "s", rounded(shape.memory));
  if (shape.architecture != Architecture::Amd64) text += fmt::format(", {}", shape.architecture);
  for (const auto& [key, value] : shape.labels)
    text += fmt::format(", {}={}", printable(key), printable(value));
  return text;
}

Shape Inventory::shape() const {
  std::string model = gpus.empty() ? "" : gpus.front().model;
  const auto count = static_cast<int>(std::ranges::count(gpus, model, &Device::model));
  return {.gpus = {.model = std::move(model), .count = count},
          .cpus = cpus,
          .memory = memory,
          .architecture = architecture};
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
