#include "api/dialects/smarter/checks.hpp"

#include "api/dialects/ranges.hpp"
#include "model/budget.hpp"
#include "model/resource.hpp"
#include "model/text.hpp"

namespace weir::api::smarter {
namespace {

constexpr int kUnbounded = 1 << 20;

/// In thousandths, rounded up.
Result<std::int64_t> thousandths_in(std::string_view quantity, std::string field) {
  constexpr std::int64_t kOne = 1000;
  const std::map<std::string_view, std::int64_t> suffixes{{"m", 1},
                                                          {"", kOne},
                                                          {"k", kOne * 1000},
                                                          {"M", kOne * 1'000'000},
                                                          {"G", kOne * 1'000'000'000},
                                                          {"T", kOne * 1'000'000'000'000},
                                                          {"Ki", kOne << 10},
                                                          {"Mi", kOne << 20},
                                                          {"Gi", kOne << 30},
                                                          {"Ti", kOne << 40}};
  std::string_view rest = trim(quantity);
  const std::string_view number = take_number(rest);
  const auto suffix = suffixes.find(rest);
  const auto amount = suffix == suffixes.end() ? std::nullopt : parse_decimal(number, suffix->second);
  if (!amount || (amount->value == 0 && amount->exact) || amount->value > kOne << 50)
    return fail_at(std::move(field), "{} is not a quantity above 0, such as 2, 500m or 8Gi",
                   in_quotes(quantity));
  return amount->value + (amount->exact ? 0 : 1);
}

Result<> check_number(const Anything& value, std::int64_t most, std::string field) {
  const auto number = value ? parse_decimal(value->text, 1000) : ScaledDecimal{};
  if (number && number->value <= most * 1000) return {};
  return fail_at(std::move(field), "must be a number from 0 to {}", most);
}

Result<> check(const HostEngine& engine) {
  WEIR_TRY(check_number(engine.gpu_memory_utilization, 1, "spec.engine.gpuMemoryUtilization"));
  WEIR_TRY(check_range(engine.tensor_parallel_size.value_or(1), 1, 16, "spec.engine.tensorParallelSize"));
  if (engine.name != EngineName::Custom) return {};
  if (engine.image.empty()) return fail_at("spec.engine.image", "the engine custom needs this");
  if (!engine.port) return fail_at("spec.engine.port", "the engine custom needs this");
  if (!engine.command || engine.command->empty())
    return fail_at("spec.engine.command",
                   "the engine custom needs this, since Weir does not run an image's own entrypoint");
  return {};
}

}  // namespace

std::string snake_case(std::string_view name) {
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::string snake;
  for (char before = ' '; const char letter : trim(name)) {
    if (is_capital(letter) && is_small(before)) snake += '_';
    snake += letter == '-' || letter == ' ' ? '_' : letter;
    before = letter;
  }
  return lower(snake);
}

Result<Cpus> cpus_in(std::string_view quantity, std::string field) {
  return Cpus(WEIR_TRY(thousandths_in(quantity, std::move(field))));
}

Result<Bytes> bytes_in(std::string_view quantity, std::string field) {
  constexpr std::int64_t kUnit = mebibytes(1000).units();
  return mebibytes((WEIR_TRY(thousandths_in(quantity, std::move(field))) + kUnit - 1) / kUnit);
}

Result<> complete(Header& header) {
  constexpr std::size_t kLongestName = 50;
  header.name = snake_case(header.name);
  if (header.name.size() > kLongestName)
    return fail_at("metadata.name", "use at most {} characters", kLongestName);
  return check_name(header.name, "metadata.name");
}

Result<> complete(ComputeSpec& spec) {
  ComputeNode& node = spec.node;
  WEIR_TRY(check_range(node.cpus, 1, kUnbounded, "spec.node.cpu"));
  WEIR_TRY(check_range(node.memory_gb, 1, kUnbounded, "spec.node.memoryGb"));
  WEIR_TRY(check_range(node.disk_gb, 20, 65'536, "spec.node.diskSizeGb"));
  WEIR_TRY(check_range(spec.bounds.max_nodes, 1, 100, "spec.nodeGroup.maxNodes"));
  if (node.memory_gb == 1)
    return fail_at("spec.node.memoryGb", "the node's own system takes 1.5 GiB, so this leaves none");
  if (node.gpus) {
    WEIR_TRY(check_range(node.gpus->count, 1, 16, "spec.node.gpu.count"));
    WEIR_TRY(check_range(node.gpus->memory_gb, 1, kUnbounded, "spec.node.gpu.memoryGb"));
  }
  if (node.ami_type.empty()) node.ami_type = node.gpus ? "AL2023_x86_64_NVIDIA" : "AL2023_x86_64_STANDARD";
  if (!spec.cost.per_hour.empty()) {
    const Result<Money> price = parse<Money>(spec.cost.per_hour);
    if (!price) return fail_at("spec.cost.perHour", "{}", price.error().message);
    WEIR_TRY(check_price(*price, "spec.cost.perHour"));
  }
  return check_currency(spec.cost.currency, "spec.cost.currency");
}

Result<> complete(HostSpec& spec) {
  const HostResources& resources = spec.resources;
  spec.compute = snake_case(spec.compute);
  WEIR_TRY(check_range(resources.gpus, 0, 16, "spec.resources.gpuCount"));
  WEIR_TRY(check_number(resources.vram_gb, kUnbounded, "spec.resources.vramRequiredGb"));
  WEIR_TRY(cpus_in(resources.cpus, "spec.resources.cpu"));
  WEIR_TRY(bytes_in(resources.memory, "spec.resources.memory"));
  WEIR_TRY(bytes_in(resources.shm_size, "spec.resources.shmSize"));
  WEIR_TRY(bytes_in(spec.storage.size, "spec.storage.size"));
  WEIR_TRY(check_range(spec.scaling.replicas, 1, 16, "spec.scaling.replicas"));
  if (spec.scaling.replicas > 1 && spec.storage.access_mode == AccessMode::ReadWriteOnce)
    return fail_at("spec.scaling.replicas",
                   "more than one needs a storage.accessMode of ReadWriteMany or ReadOnlyMany");
  WEIR_TRY(check_range(spec.health_check.period_seconds, 1, 300, "spec.healthCheck.periodSeconds"));
  WEIR_TRY(
      check_range(spec.health_check.startup_seconds, 60, 21'600, "spec.healthCheck.startupTimeoutSeconds"));
  return check(spec.engine);
}

}  // namespace weir::api::smarter
