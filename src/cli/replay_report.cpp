#include "cli/replay_report.hpp"

#include <set>

#include "cli/html.hpp"
#include "cli/plot.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

using replay::History;

double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

double as_number(GpuAmount gpus) {
  return static_cast<double>(gpus.units()) / static_cast<double>(kWholeGpu.units());
}

/// The period that all plots over time share, cut into equal steps.
class Timeline {
 public:
  static constexpr int kSteps = 300;

  explicit Timeline(std::span<const History> histories) : start_(histories.front().period.from) {
    Duration length = 1s;
    for (const History& history : histories) length = std::max(length, history.period.to - start_);
    step_ = in_seconds(length) / kSteps;
    if (length > 10min) unit_ = {.name = "minutes", .length = 1min};
    if (length > 5h) unit_ = {.name = "hours", .length = 1h};
    if (length > 96h) unit_ = {.name = "days", .length = 24h};
  }

  std::string label() const { return fmt::format("{} since the first submission", unit_.name); }
  double steps_to(Time time) const {
    return std::clamp<double>(in_seconds(time - start_) / step_, 0, kSteps);
  }
  double x_at(int step) const { return step * step_ / in_seconds(unit_.length); }
  double hours_per_step() const { return step_ / in_seconds(1h); }

 private:
  struct Unit {
    std::string_view name;
    Duration length;
  };

  Time start_;
  double step_;
  Unit unit_{.name = "seconds", .length = 1s};
};

/// The mean of a quantity in each step of a timeline.
class Profile {
 public:
  explicit Profile(const Timeline& timeline) : timeline_(timeline) {}

  void add(Period period, double amount) {
    const double from = timeline_.steps_to(period.from);
    const double to = timeline_.steps_to(period.to);
    for (int step = static_cast<int>(from); step < to; ++step)
      means_[step] += amount * (std::min<double>(to, step + 1) - std::max<double>(from, step));
  }

  std::vector<Point> levels() const {
    std::vector<Point> points;
    for (int step = 0; step < Timeline::kSteps; ++step) {
      points.push_back({.x = timeline_.x_at(step), .y = means_[step]});
      points.push_back({.x = timeline_.x_at(step + 1), .y = means_[step]});
    }
    return points;
  }

  /// What has accrued, if the quantity is a rate per hour.
  std::vector<Point> accrued() const {
    std::vector<Point> points(1);
    for (int step = 0; step < Timeline::kSteps; ++step)
      points.push_back(
          {.x = timeline_.x_at(step + 1), .y = points.back().y + means_[step] * timeline_.hours_per_step()});
    return points;
  }

 private:
  const Timeline& timeline_;
  std::array<double, Timeline::kSteps> means_{};
};

/// Draws each plot with a colour for each configuration.
class Plotter {
 public:
  Plotter(const replay::Trace& trace, std::span<const History> histories, Summaries summaries)
      : trace_(trace), histories_(histories), summaries_(summaries), timeline_(histories) {}

  Plot use() const {
    Plot plot{.title = "GPUs in use", .x_label = timeline_.label(), .y_label = "GPUs"};
    for (std::size_t run = 0; run < histories_.size(); ++run) {
      const History& history = histories_[run];
      Profile held(timeline_);
      Profile present(timeline_);
      for (const replay::JobRecord& job : history.jobs) {
        for (const replay::AttemptRecord& attempt : job.attempts)
          held.add(attempt.period, as_number(attempt.gpus()));
      }
      for (const replay::NodeRecord& node : history.nodes)
        present.add(history.lifetime(node), node.type.gpus.count);
      plot.lines.push_back(line(run, "in use", held.levels()));
      plot.lines.emplace_back(line(run, "present", present.levels())).is_dashed = true;
    }
    return plot;
  }

  Plot queue() const {
    Plot plot{.title = "Jobs waiting", .x_label = timeline_.label(), .y_label = "jobs"};
    for (std::size_t run = 0; run < histories_.size(); ++run) {
      Profile waiting(timeline_);
      for (std::size_t index = 0; index < trace_.size(); ++index) {
        const replay::JobRecord& job = histories_[run].jobs[index];
        Time since = trace_[index].submit;
        for (const replay::AttemptRecord& attempt : job.attempts)
          waiting.add({.from = std::exchange(since, attempt.period.to), .to = attempt.period.from}, 1);
        if (job.fate == replay::Fate::Stuck) waiting.add({.from = since, .to = histories_[run].period.to}, 1);
      }
      plot.lines.push_back(line(run, "waiting", waiting.levels()));
    }
    return plot;
  }

  Plot waits() const {
    constexpr int kPoints = 1000;
    Plot plot{.title = "Waits",
              .x_label = "percent of finished jobs",
              .y_label = "waited no longer than",
              .y_scale = Scale::LogSeconds};
    for (std::size_t run = 0; run < histories_.size(); ++run) {
      std::vector<Duration> waits;
      for (std::size_t index = 0; index < trace_.size(); ++index) {
        const replay::JobRecord& job = histories_[run].jobs[index];
        if (job.fate == replay::Fate::Finished) waits.push_back(replay::wait_of(trace_[index], job));
      }
      if (waits.empty()) continue;
      std::ranges::sort(waits);
      std::vector<Point> points;
      for (int point = 0; point <= kPoints; ++point) {
        const double percent = 100.0 * point / kPoints;
        points.push_back({.x = percent, .y = in_seconds(replay::percentile(waits, percent))});
      }
      plot.lines.push_back(line(run, "wait", std::move(points)));
    }
    return plot;
  }

  Plot cost(const std::string& currency) const {
    constexpr double kUnitsPerWhole = 1e6;
    Plot plot{.title = "Cost so far", .x_label = timeline_.label(), .y_label = currency};
    for (std::size_t run = 0; run < histories_.size(); ++run) {
      const History& history = histories_[run];
      for (const Basis basis : {Basis::Cash, Basis::Internal}) {
        Profile rate(timeline_);
        for (const replay::NodeRecord& node : history.nodes) {
          const auto price = node.type.price();
          if (price && price->currency == currency && node.basis() == basis)
            rate.add(history.lifetime(node), static_cast<double>(price->amount.units()) / kUnitsPerWhole);
        }
        Line accrued = line(run, to_text(basis), rate.accrued());
        accrued.is_dashed = basis == Basis::Internal;
        if (basis == Basis::Cash || accrued.points.back().y > 0) plot.lines.push_back(std::move(accrued));
      }
    }
    return plot;
  }

 private:
  Line line(std::size_t run, std::string_view what, std::vector<Point> points) const {
    const std::string whose = summaries_.size() > 1 ? summaries_[run].configuration + ": " : "";
    return {.label = whose + std::string(what), .colour = run, .points = std::move(points)};
  }

  const replay::Trace& trace_;
  std::span<const History> histories_;
  Summaries summaries_;
  Timeline timeline_;
};

std::set<std::string> currencies_of(Summaries summaries) {
  std::set<std::string> currencies;
  for (const replay::Summary& summary : summaries) {
    for (const CostTotal& total : summary.cost) currencies.insert(total.currency);
  }
  if (currencies.empty()) currencies.emplace(kDefaultCurrency);
  return currencies;
}

}  // namespace

std::string replay_report(std::string_view trace_name, const replay::Trace& trace,
                          std::span<const replay::History> histories, Summaries summaries) {
  const Plotter plotter(trace, histories, summaries);
  std::string plots = to_html(plotter.use()) + to_html(plotter.queue()) + to_html(plotter.waits());
  for (const std::string& currency : currencies_of(summaries)) plots += to_html(plotter.cost(currency));

  std::string body = to_html(headline_figures(summaries));
  for (const std::string& sentence : unfinished_jobs(summaries)) body += element("p", sentence);
  body += fmt::format("<div class=\"plots\">\n{}</div>\n", plots);
  body += element("h2", "By workspace") + to_html(figures_by_workspace(summaries));
  body += element("h2", "By size") + to_html(figures_by_size(summaries));
  body += element("p",
                  "Plots over time show means over short steps. Waits are in seconds. They include the time "
                  "spent preempted, and not the restart penalties.");
  return html_page(fmt::format("Replay of {}", trace_name), body);
}

}  // namespace weir::cli
