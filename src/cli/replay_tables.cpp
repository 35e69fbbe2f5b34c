#include "cli/replay_tables.hpp"

#include "model/text.hpp"

namespace weir::cli {
namespace {

using replay::Cohort;
using replay::Figure;
using replay::Summary;
using std::to_string;

std::string to_places(Figure figure, int places) {
  return fmt::format("{:.{}f}", static_cast<double>(figure.units()) / 1000, places);
}

std::string roughly(const std::optional<Figure>& figure) {
  return figure ? to_places(*figure, 1) : "";
}

std::string exactly(const std::optional<Figure>& figure) {
  return figure ? to_text(*figure) : "";
}

std::string in_seconds(Time time) {
  return to_text(Figure(time.time_since_epoch().count()));
}

/// To the cent, unless that would leave too little of it.
Money rounded(Money amount) {
  constexpr std::int64_t kCent = 10'000;
  return amount.units() < 100 * kCent ? amount : Money((amount.units() + kCent / 2) / kCent * kCent);
}

std::string cost_on(Basis basis, const Summary& summary) {
  std::vector<std::string> parts;
  for (const CostTotal& total : summary.cost) {
    if (total.basis == basis) parts.push_back(fmt::format("{} {}", rounded(total.amount), total.currency));
  }
  return parts.empty() ? "0" : join(parts, " and ");
}

/// What each of the summaries says of one cohort, in adjacent rows.
Table tabulate_cohorts(Summaries summaries, std::string title, std::vector<Cohort> Summary::* cohorts) {
  Table table{.columns = {std::move(title), "configuration", "jobs", "mean_wait", "median_wait", "p99_wait",
                          "worst_wait", "gpu_hours", "preemptions"}};
  std::vector<std::string_view> names;
  for (const Summary& summary : summaries) {
    for (const Cohort& cohort : summary.*cohorts) {
      if (std::ranges::count(names, cohort.name) == 0) names.push_back(cohort.name);
    }
  }
  for (const std::string_view name : names) {
    for (const Summary& summary : summaries) {
      const auto cohort = std::ranges::find(summary.*cohorts, name, &Cohort::name);
      if (cohort == (summary.*cohorts).end()) continue;
      table.rows.push_back({cohort->name, summary.configuration, to_string(cohort->jobs),
                            roughly(cohort->mean_wait), roughly(cohort->median_wait),
                            roughly(cohort->p99_wait), roughly(cohort->worst_wait),
                            roughly(cohort->gpu_hours), to_string(cohort->preemptions)});
    }
  }
  if (summaries.size() == 1) {
    table.columns.erase(table.columns.begin() + 1);
    for (auto& row : table.rows) row.erase(row.begin() + 1);
  }
  return table;
}

std::vector<std::string> record_of(const Summary& summary, std::string by, const Cohort& cohort) {
  return {summary.configuration,
          std::move(by),
          cohort.name,
          to_string(cohort.jobs),
          to_string(cohort.finished),
          exactly(cohort.mean_wait),
          exactly(cohort.median_wait),
          exactly(cohort.p99_wait),
          exactly(cohort.worst_wait),
          exactly(cohort.mean_completion),
          exactly(cohort.gpu_hours),
          to_string(cohort.preemptions)};
}

/// The cash, the internal cost and their currency. Where there are several currencies, each amount has its
/// own.
std::vector<std::string> cost_cells(const Summary& summary) {
  const std::string currency = summary.cost.empty() ? "" : summary.cost.front().currency;
  if (std::ranges::count(summary.cost, currency, &CostTotal::currency) < std::ssize(summary.cost))
    return {cost_on(Basis::Cash, summary), cost_on(Basis::Internal, summary), ""};
  const auto amount = [&](Basis basis) {
    const auto total = std::ranges::find(summary.cost, basis, &CostTotal::basis);
    return to_text(total == summary.cost.end() ? Money() : total->amount);
  };
  return {amount(Basis::Cash), amount(Basis::Internal), currency};
}

}  // namespace

Table headline_figures(Summaries summaries) {
  Table table;
  const auto add = [&](std::string label, auto print) {
    auto& row = table.rows.emplace_back(1, std::move(label));
    for (const Summary& summary : summaries) row.push_back(print(summary));
  };
  add("Configuration", [](const Summary& each) { return each.configuration; });
  add("Jobs", [](const Summary& each) { return to_string(each.all.jobs); });
  add("Refused", [](const Summary& each) { return to_string(each.refused); });
  add("Stuck in the queue", [](const Summary& each) { return to_string(each.stuck); });
  add("Stopped at their time limit", [](const Summary& each) { return to_string(each.timed_out); });
  add("Mean wait (s)", [](const Summary& each) { return roughly(each.all.mean_wait); });
  add("Median wait (s)", [](const Summary& each) { return roughly(each.all.median_wait); });
  add("p99 wait (s)", [](const Summary& each) { return roughly(each.all.p99_wait); });
  add("Worst wait (s)", [](const Summary& each) { return roughly(each.all.worst_wait); });
  add("Mean completion time (s)", [](const Summary& each) { return roughly(each.all.mean_completion); });
  add("Span (s)", [](const Summary& each) { return roughly(each.span); });
  add("GPU use (%)", [](const Summary& each) { return to_places(each.gpu_use, 2); });
  add("Preemptions", [](const Summary& each) { return to_string(each.all.preemptions); });
  add("GPU time lost to restarts (%)",
      [](const Summary& each) { return to_places(each.lost_to_restarts, 3); });
  add("Nodes rented", [](const Summary& each) { return to_string(each.nodes_rented); });
  add("Cost, cash", [](const Summary& each) { return cost_on(Basis::Cash, each); });
  add("Cost, internal", [](const Summary& each) { return cost_on(Basis::Internal, each); });
  return table;
}

Table figures_by_workspace(Summaries summaries) {
  return tabulate_cohorts(summaries, "workspace", &Summary::by_workspace);
}

Table figures_by_size(Summaries summaries) {
  return tabulate_cohorts(summaries, "gpus", &Summary::by_size);
}

std::vector<std::string> unfinished_jobs(Summaries summaries) {
  constexpr std::size_t kMostReasons = 10;
  std::vector<std::string> sentences;
  for (const Summary& summary : summaries) {
    const std::string where = summaries.size() > 1 ? " on " + summary.configuration : "";
    const std::size_t shown = std::min(summary.unfinished.size(), kMostReasons);
    for (const auto& [fate, message, jobs] : std::span(summary.unfinished).first(shown)) {
      sentences.push_back(fmt::format("{} {}{} ({}): {}", counted(std::ssize(jobs), "job"), fate, where,
                                      join_some(jobs), message));
    }
    if (const auto rest = static_cast<std::int64_t>(summary.unfinished.size() - shown); rest > 0)
      sentences.push_back(fmt::format("-o json has {}{}", counted(rest, "more reason"), where));
  }
  return sentences;
}

Table figure_records(Summaries summaries) {
  Table table{.columns = {"configuration",
                          "by",
                          "name",
                          "jobs",
                          "finished",
                          "mean_wait",
                          "median_wait",
                          "p99_wait",
                          "worst_wait",
                          "mean_completion",
                          "gpu_hours",
                          "preemptions",
                          "refused",
                          "stuck",
                          "timed_out",
                          "span",
                          "gpu_use_percent",
                          "lost_to_restarts_percent",
                          "nodes_rented",
                          "cash",
                          "internal",
                          "currency"}};
  for (const Summary& summary : summaries) {
    auto& all = table.rows.emplace_back(record_of(summary, "all", summary.all));
    all.insert(all.end(), {to_string(summary.refused), to_string(summary.stuck), to_string(summary.timed_out),
                           exactly(summary.span), exactly(summary.gpu_use), exactly(summary.lost_to_restarts),
                           to_string(summary.nodes_rented)});
    std::ranges::move(cost_cells(summary), std::back_inserter(all));
    for (const Cohort& cohort : summary.by_workspace)
      table.rows.push_back(record_of(summary, "workspace", cohort));
    for (const Cohort& cohort : summary.by_size) table.rows.push_back(record_of(summary, "gpus", cohort));
  }
  for (auto& row : table.rows) row.resize(table.columns.size());
  return table;
}

Table attempt_log(const replay::Trace& trace, const replay::History& history) {
  Table table{.columns = {"job", "attempt", "node", "gpus", "start", "end", "cause"}};
  for (std::size_t index = 0; index < trace.size(); ++index) {
    int number = 0;
    for (const auto& [period, cause, ranks] : history.jobs[index].attempts) {
      ++number;
      for (const auto& [node, gpus] : ranks) {
        table.rows.push_back({trace[index].id, to_string(number), node, to_text(gpus),
                              in_seconds(period.from), in_seconds(period.to), to_text(cause)});
      }
    }
  }
  return table;
}

Table node_log(const replay::History& history) {
  Table table{.columns = {"node", "instance_type", "gpus", "launched", "gone", "price_per_hour"}};
  for (const auto& [name, type, rental] : history.nodes) {
    table.rows.push_back({name, type.name, to_string(type.gpus.count), rental ? in_seconds(rental->from) : "",
                          rental ? in_seconds(rental->to) : "",
                          to_text(type.price_per_hour.value_or(Money()))});
  }
  return table;
}

}  // namespace weir::cli
