#include "model/ec2_shapes.hpp"

#include "model/text.hpp"

namespace weir {

std::optional<InstanceType> ec2_type_without_gpus(const std::string& name) {
  const ByName<int> gibibytes_per_cpu{{"c", 2}, {"m", 4}, {"r", 8}, {"t", 4}};
  const std::vector<std::string_view> parts = split(name, '.');
  const auto family = gibibytes_per_cpu.find(name.substr(0, 1));
  if (parts.size() != 2 || parts[0].size() < 2 || family == gibibytes_per_cpu.end()) return std::nullopt;
  const bool is_burstable = family->first == "t";
  if (parse_integer(parts[0].substr(1, 1)) < (is_burstable ? 2 : 5)) return std::nullopt;

  const std::string_view size = parts[1];
  std::int64_t cpus = size == "large" ? 2 : 0;
  if (size.ends_with("xlarge")) {
    const std::string_view times = size.substr(0, size.find('x'));
    cpus = 4 * (times.empty() ? 1 : std::clamp<std::int64_t>(parse_integer(times).value_or(0), 0, 1000));
  }
  if (cpus == 0) return std::nullopt;
  return InstanceType{
      .name = name,
      .cpus = whole_cpus(cpus),
      .memory = gibibytes(cpus * family->second),
      .architecture = parts[0].substr(2).starts_with('g') ? Architecture::Arm64 : Architecture::Amd64};
}

}  // namespace weir
