#include "replay/openb.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::replay {
namespace {

/// Far beyond any machine, and small enough for sums of them to fit 64 bits.
constexpr std::int64_t kLargestAmount = 1'000'000'000;

Result<Table> read_table(const std::string& path) {
  return Table::read(path, {"cpu_milli", "memory_mib", "gpu", "model", "num_gpu", "gpu_milli"});
}

/// A spreadsheet's sums would pass for one more node or pod, and a large one.
Result<> check_no_totals(const Table& table) {
  if (table.size() == 0) return {};
  const Row last = table[table.size() - 1];
  if (std::ranges::count(words("total", "totals", "grand total", "sum"), lower(last[Column{0}])) == 0)
    return {};
  return last.refuse("this looks like a row of totals; remove it");
}

Result<GpuAmount> gpus_of(const Row& row, Column num_gpu, Column gpu_milli) {
  const std::int64_t devices = WEIR_TRY(row.whole(num_gpu, kMostGpusPerNode));
  if (devices == 0 && row[gpu_milli].empty()) return GpuAmount();
  const GpuAmount each(WEIR_TRY(row.whole(gpu_milli, kWholeGpu.units())));
  if (devices > 1 && each != kWholeGpu)
    return row.refuse(gpu_milli, "must be 1000 for a pod of several GPUs");
  return each.part(devices, 1);
}

}  // namespace

Result<std::vector<Shape>> nodes_in(const Table& table) {
  const Column cpu_milli = WEIR_TRY(table.require({"cpu_milli"}));
  const Column memory_mib = WEIR_TRY(table.require({"memory_mib"}));
  const Column gpu = WEIR_TRY(table.require({"gpu", "gpus"}));
  const Column model = WEIR_TRY(table.require({"model", "gpu_model"}));
  WEIR_TRY(check_no_totals(table));
  std::vector<Shape> nodes;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Row row = table[index];
    const Cpus cpus(WEIR_TRY(row.whole(cpu_milli, kLargestAmount)));
    const Bytes memory = mebibytes(WEIR_TRY(row.whole(memory_mib, kLargestAmount)));
    const auto gpus = static_cast<int>(WEIR_TRY(row.whole(gpu, kMostGpusPerNode)));
    nodes.push_back(
        {.gpus = {.model = std::string(row[model]), .count = gpus}, .cpus = cpus, .memory = memory});
  }
  if (std::ranges::none_of(nodes, [](const Shape& node) { return node.gpus.count > 0; })) {
    return fail(ErrorCode::Invalid, "{}: no node has a GPU", table.name());
  }
  return nodes;
}

Result<std::vector<Shape>> read_nodes(const std::string& path) {
  return nodes_in(WEIR_TRY(read_table(path)));
}

Result<std::vector<Demand>> pods_in(const Table& table) {
  const Column cpu_milli = WEIR_TRY(table.require({"cpu_milli"}));
  const Column memory_mib = WEIR_TRY(table.require({"memory_mib"}));
  const Column num_gpu = WEIR_TRY(table.require({"num_gpu", "num_gpus"}));
  const Column gpu_milli = WEIR_TRY(table.require({"gpu_milli"}));
  const std::optional<Column> gpu_spec = table.find({"gpu_spec"});
  WEIR_TRY(check_no_totals(table));
  std::vector<Demand> pods;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Row row = table[index];
    const Cpus cpus(WEIR_TRY(row.whole(cpu_milli, kLargestAmount)));
    const Bytes memory = mebibytes(WEIR_TRY(row.whole(memory_mib, kLargestAmount)));
    const GpuAmount gpus = WEIR_TRY(gpus_of(row, num_gpu, gpu_milli));
    pods.push_back(
        {.gpus = {.model = std::string(row[gpu_spec]), .count = gpus}, .cpus = cpus, .memory = memory});
  }
  return pods;
}

Result<std::vector<Demand>> read_pods(const std::string& path) {
  return pods_in(WEIR_TRY(read_table(path)));
}

}  // namespace weir::replay
