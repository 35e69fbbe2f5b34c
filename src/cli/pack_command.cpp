#include <filesystem>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "replay/openb.hpp"
#include "replay/pack.hpp"

namespace weir::cli {
namespace {

Checked<> check_inputs_are_spared(const Arguments& arguments) {
  for (const std::string_view input : {"--nodes", "--pods"}) {
    std::error_code ignored;
    if (std::filesystem::equivalent(arguments.text(input), arguments.text("--placements"), ignored)) {
      return wrong_usage("{} and --placements name the same file", input);
    }
  }
  return {};
}

Table placement_log(const replay::Packing& packing) {
  Table table{.columns = {"pod", "node", "gpus"}};
  for (const std::optional<replay::PodPlace>& place : packing) {
    std::vector<std::string> gpus;
    if (place)
      std::ranges::transform(place->gpus, std::back_inserter(gpus),
                             [](int gpu) { return std::to_string(gpu); });
    table.rows.push_back(
        {std::to_string(table.rows.size()), place ? std::to_string(place->node) : "", join(gpus, "|")});
  }
  return table;
}

Table tabulate(const replay::PackingSummary& summary, Format format) {
  const auto percent = [&](std::optional<replay::Figure> figure) -> std::string {
    if (!figure) return "";
    if (format == Format::Csv) return to_text(*figure);
    return print_decimal((figure->units() + 5) / 10, {.stored = 2, .least_shown = 2}) + "%";
  };
  return {.columns = {"fitting", "nodes", "gpus", "pods", "placed", "dropped", "arrived", "allocated",
                      "allocated_at_100"},
          .rows = {{to_text(summary.fitting), std::to_string(summary.nodes), std::to_string(summary.gpus),
                    std::to_string(summary.pods), std::to_string(summary.placed),
                    std::to_string(summary.dropped), percent(summary.arrived_percent),
                    percent(summary.allocated_percent), percent(summary.allocated_at_100_percent)}}};
}

replay::Packing pack_in_view(std::span<const Shape> nodes, std::span<const Demand> pods,
                             replay::Packer packer) {
  Progress progress(to_text(packer), pods.size());
  return replay::pack(nodes, pods, packer, [&](std::size_t done) { progress.update(done); });
}

Exit run_pack(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const auto packer = WEIR_TRY(arguments.get<replay::Packer>("--fitting")).value_or(replay::Packer::Tight);
  WEIR_TRY(check_inputs_are_spared(arguments));
  const std::vector<Shape> nodes = WEIR_TRY(replay::read_nodes(arguments.text("--nodes")));
  const std::vector<Demand> pods = WEIR_TRY(replay::read_pods(arguments.text("--pods")));

  const replay::Packing packing = pack_in_view(nodes, pods, packer);
  if (arguments.has("--placements")) {
    WEIR_TRY(write_output_file(arguments.text("--placements"), to_csv(placement_log(packing))));
  }
  const replay::PackingSummary summary = replay::summarise(nodes, pods, packer, packing);
  return show(format, WEIR_TRY(manifest::read_json("the summary", manifest::to_json(summary))),
              [&] { return tabulate(summary, format); });
}

}  // namespace

Commands pack_commands() {
  return {
      {.name = "sim pack",
       .summary = "Pack a list of pods onto a list of nodes, and say how full the GPUs get",
       .details =
           "It needs no server. Pods arrive in order and never leave, and one that fits nowhere is dropped. "
           "Percentages are of all the nodes' GPUs. The last is what was allocated when requests for "
           "100% had arrived.",
       .parameters = {{"--nodes", "NODES.csv", "With the columns cpu_milli, memory_mib, gpu and model.",
                       Count::Required},
                      {"--pods", "PODS.csv",
                       "With the columns cpu_milli, memory_mib, num_gpu and gpu_milli, and perhaps gpu_spec.",
                       Count::Required},
                      {"--fitting", "FITTING",
                       "tight (the default), best or worst, as a pool has them; or fgd, the published "
                       "baseline, which reads "
                       "all the pods first."},
                      {"--placements", "OUT.csv",
                       "Writes pod,node,gpus for each pod: row numbers from 0, GPU indexes joined by |, and "
                       "no node if it was "
                       "dropped."},
                      kOutputFlag},
       .examples = {"weir sim pack --nodes nodes.csv --pods pods.csv",
                    "weir sim pack --nodes nodes.csv --pods pods.csv --fitting fgd --placements out.csv"},
       .run = run_pack}};
}

}  // namespace weir::cli
