#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/tables.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

Exit status(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create()).fetch({.path = "/status"}));
  const auto overview = WEIR_TRY(Client::decode<Overview>(reply));
  if (format != Format::Table) return show(format, reply, [&] { return tabulate(overview); });

  for (const std::string& matter : overview.attention) WEIR_TRY(print_line("Attention: " + matter));
  for (const std::string& line :
       {fmt::format("Server:  {}, version {}; you are {}", overview.url, overview.version, overview.user),
        fmt::format("Nodes:   {} ready of {}", overview.nodes_ready, overview.nodes),
        fmt::format("GPUs:    {} in use",
                    gpu_usage(overview.gpus_in_use, overview.gpus, overview.simulated_gpus)),
        fmt::format("Jobs:    {} running, {} queued", overview.jobs_running, overview.jobs_queued),
        fmt::format("Cost:    {} an hour", print_totals(overview.cost_per_hour))}) {
    WEIR_TRY(print_line(line));
  }
  return kDone;
}

Exit cost(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  ApiRequest request{.path = "/cost"};
  if (const auto by = WEIR_TRY(arguments.get<CostGrouping>("--by"))) request.query.add("by", to_text(*by));
  if (WEIR_TRY(arguments.get("--month", parse_month))) request.query.add("month", arguments.text("--month"));
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create()).fetch(request));
  const auto report = WEIR_TRY(Client::decode<CostReport>(reply));

  WEIR_TRY(show(format, reply, [&] { return tabulate(report); }));
  // A total among the rows of a CSV file would be summed again.
  if (format != Format::Table) return kDone;
  WEIR_TRY(print(fmt::format("\nTotal: {}\n", print_totals(report.totals))));
  if (!report.forecast.empty())
    WEIR_TRY(print_line(fmt::format("Forecast for this month: {}", print_totals(report.forecast))));
  WEIR_TRY(print_line("Not included: " + join(report.excludes, ", ")));
  return kDone;
}

}  // namespace

Commands report_commands() {
  return {{.name = "status",
           .summary = "Sum up nodes, GPUs, jobs and cost, with what needs attention first",
           .parameters = {kOutputFlag},
           .examples = {"weir status"},
           .run = status},
          {.name = "cost",
           .summary = "Show what jobs and overhead have cost, up to this moment",
           .details = "A job pays for its share of a node's GPUs, from when it gets them until its last "
                      "process is gone. The rest of the "
                      "node's price is overhead, shown apart. Internal rates of static nodes are kept "
                      "apart from cash.",
           .parameters = {{"--by", "WHAT", "workspace (the default), user, job or nodegroup."},
                          {"--month", "YYYY-MM", "Only this month, in UTC. Default: all time."},
                          kOutputFlag},
           .examples = {"weir cost", "weir cost --by user --month 2026-11 -o csv"},
           .run = cost}};
}

}  // namespace weir::cli
