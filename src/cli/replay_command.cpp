#include <filesystem>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/replay_report.hpp"
#include "cli/terminal.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "replay/replay.hpp"

namespace weir::cli {
namespace {

constexpr Bytes kLargestCluster = mebibytes(16);

std::string file_name(const std::string& path) {
  return std::filesystem::path(path).filename();
}

Result<replay::Cluster> read_cluster(const std::string& path) {
  return replay::Cluster::parse(path, WEIR_TRY(os::read_file(path, kLargestCluster)));
}

/// A slip in a flag must not cost the trace, or one log the other.
Checked<> check_outputs(const Arguments& arguments) {
  std::map<std::filesystem::path, std::string_view> flags;
  for (const std::string_view flag :
       {"--file", "--vs", "--trace", "--spot-trace", "--attempts", "--node-log", "--report"}) {
    for (const std::string& given : arguments.texts(flag)) {
      std::error_code failure;
      const auto path = std::filesystem::weakly_canonical(WEIR_TRY(os::absolute_path(given)), failure);
      if (failure || std::filesystem::is_character_file(path, failure)) continue;
      const auto [other, is_new] = flags.emplace(path, flag);
      if (!is_new && flag != "--vs") return wrong_usage("{} and {} name the same file", other->second, flag);
    }
  }
  return {};
}

/// Writes the file that `flag` names, if it is given.
Result<> write_if_asked(const Arguments& arguments, std::string_view flag,
                        const std::function<std::string()>& content) {
  return arguments.has(flag) ? write_output_file(arguments.text(flag), content()) : Result<>();
}

Checked<> print_for_people(Summaries summaries) {
  WEIR_TRY(print(
      join(std::array{to_terminal(headline_figures(summaries)), to_terminal(figures_by_workspace(summaries)),
                      to_terminal(figures_by_size(summaries))},
           "\n")));
  const std::vector<std::string> sentences = unfinished_jobs(summaries);
  if (!sentences.empty()) WEIR_TRY(print("\n"));
  for (const std::string& sentence : sentences) WEIR_TRY(print_line(sentence));
  return {};
}

Checked<> print_summaries(Format format, const std::vector<replay::Summary>& summaries) {
  if (format == Format::Table) return print_for_people(summaries);
  const std::string json = summaries.size() == 1
                               ? manifest::to_json(summaries.front())
                               : manifest::to_json(ListOf<replay::Summary>{.items = summaries});
  WEIR_TRY(show(format, WEIR_TRY(manifest::read_json("the summary", json)),
                [&] { return figure_records(summaries); }));
  if (format == Format::Csv) std::ranges::for_each(unfinished_jobs(summaries), notify);
  return {};
}

Exit run_replay(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  replay::Options options;
  options.boot_time = WEIR_TRY(arguments.get<Duration>("--boot-time")).value_or(options.boot_time);
  options.restart_penalty =
      WEIR_TRY(arguments.get<Duration>("--restart-penalty")).value_or(options.restart_penalty);
  WEIR_TRY(check_outputs(arguments));
  for (const std::string& path : arguments.texts("--spot-trace")) {
    replay::SpotTrace trace = WEIR_TRY(replay::read_spot_trace(path));
    if (std::ranges::count(options.spot_traces, trace.zone, &replay::SpotTrace::zone) > 0)
      return wrong_usage("--spot-trace: two files are for the zone {}", in_quotes(trace.zone));
    options.spot_traces.push_back(std::move(trace));
  }
  std::vector<replay::Cluster> clusters;
  for (const std::string_view flag : {"--file", "--vs"}) {
    if (arguments.has(flag)) clusters.push_back(WEIR_TRY(read_cluster(arguments.text(flag))));
  }
  const replay::Trace trace = WEIR_TRY(replay::read_trace(arguments.text("--trace")));

  std::vector<replay::History> histories;
  std::vector<replay::Summary> summaries;
  for (const replay::Cluster& cluster : clusters) {
    Progress progress(file_name(cluster.source()), trace.size());
    options.on_progress = [&progress](std::size_t done) { progress.update(done); };
    histories.push_back(WEIR_TRY(replay::replay(cluster, trace, options)));
    summaries.push_back(replay::summarise(cluster.source(), trace, histories.back()));
  }

  WEIR_TRY(
      write_if_asked(arguments, "--attempts", [&] { return to_csv(attempt_log(trace, histories.front())); }));
  WEIR_TRY(write_if_asked(arguments, "--node-log", [&] { return to_csv(node_log(histories.front())); }));
  WEIR_TRY(write_if_asked(arguments, "--report", [&] {
    return replay_report(file_name(arguments.text("--trace")), trace, histories, summaries);
  }));
  WEIR_TRY(print_summaries(format, summaries));
  for (const replay::Summary& summary : summaries) {
    if (summary.all.finished == 0)
      return fail(ErrorCode::Invalid, "no job could run on {}", summary.configuration);
  }
  return kDone;
}

}  // namespace

Commands replay_commands() {
  return {
      {.name = "sim replay",
       .summary = "Replay a trace of jobs on a simulated cluster, and sum up waits, use and cost",
       .details = "It runs the server's own scheduler and autoscaler on a virtual clock, and needs no "
                  "server. A static "
                  "group stands for minNodes nodes of its first instance type.",
       .parameters =
           {{"-f,--file", "CLUSTER.yaml", "Node groups, pools, workspaces and users.", Count::Required},
            {"--trace", "JOBS.csv",
             "With the columns id, submit, duration and total_gpus, and perhaps user, workspace, priority, "
             "time_limit, nodes, cpus and memory. Or from Helios, Philly, ITP, `sacct -P` or `weir get jobs "
             "--all -o csv`.",
             Count::Required},
            {"--boot-time", "DURATION", "From a rented node's launch until it takes jobs. Default 120s."},
            {"--restart-penalty", "DURATION",
             "The work that a job gains each time it is preempted. Default 60s."},
            {"--spot-trace", "ZONE.json",
             "When one zone had spot capacity. May be repeated. Spot nodes are then rented only in these "
             "zones.",
             Count::Any},
            {"--vs", "OTHER.yaml",
             "Replays on this too, and shows both side by side. The logs are of the first."},
            {"--attempts", "OUT.csv", "Writes a row for each node of each attempt."},
            {"--node-log", "OUT.csv", "Writes a row for each node."},
            {"--report", "OUT.html", "Writes a page with plots of use, waits and cost."},
            kOutputFlag},
       .examples = {"weir sim replay -f cluster.yaml --trace jobs.csv",
                    "weir sim replay -f now.yaml --vs bigger.yaml --trace jobs.csv --report report.html"},
       .run = run_replay}};
}

}  // namespace weir::cli
