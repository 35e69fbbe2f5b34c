#include "cli/plot.hpp"

#include <cmath>

#include "cli/html.hpp"
#include "model/time.hpp"

namespace weir::cli {
namespace {

constexpr double kWidth = 560;
constexpr double kHeight = 290;
constexpr double kLeft = 64;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 42;

struct Tick {
  double value;
  std::string label;
};

struct Axis {
  Scale scale;
  double most;
  std::vector<Tick> ticks;

  /// From 0 to 1.
  double place(double value) const {
    return scale == Scale::Linear ? value / most : std::log1p(value) / std::log1p(most);
  }
};

std::string abbreviated(double value) {
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

/// With ticks at 1, 2 or 5 times a power of ten.
Axis linear_axis(double most) {
  constexpr double kMostSteps = 6;
  constexpr double kRoundingSlack = 1 + 1e-9;
  Axis axis{.scale = Scale::Linear, .most = most > 0 ? most : 1};
  const double power = std::pow(10, std::floor(std::log10(axis.most / kMostSteps)));
  double step = power;
  for (const double factor : {2, 5, 10}) {
    if (axis.most / step > kMostSteps) step = power * factor;
  }
  for (int count = 0; count * step <= axis.most * kRoundingSlack; ++count)
    axis.ticks.push_back({.value = count * step, .label = abbreviated(count * step)});
  return axis;
}

Axis duration_axis(double most) {
  constexpr std::array<Duration, 9> kLandmarks{0s, 10s, 1min, 10min, 1h, 6h, 24h, 7 * 24h, 100 * 24h};
  Axis axis{.scale = Scale::LogSeconds, .most = std::max(most, 10.0)};
  for (const Duration landmark : kLandmarks) {
    const double seconds = std::chrono::duration<double>(landmark).count();
    if (seconds <= axis.most) axis.ticks.push_back({.value = seconds, .label = to_text(landmark)});
  }
  return axis;
}

double greatest(const Plot& plot, double Point::* coordinate) {
  double most = 0;
  for (const Line& line : plot.lines) {
    for (const Point& point : line.points) most = std::max(most, point.*coordinate);
  }
  return most;
}

std::string classes_of(const Line& line) {
  return fmt::format("colour{}{}", line.colour, line.is_dashed ? " dashed" : "");
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_html(text));
}

std::string to_svg(const Plot& plot) {
  constexpr double kHeadroom = 1.05;
  const double highest = greatest(plot, &Point::y) * kHeadroom;
  const Axis across = linear_axis(greatest(plot, &Point::x));
  const Axis up = plot.y_scale == Scale::Linear ? linear_axis(highest) : duration_axis(highest);
  const auto x_of = [&](double value) { return std::lerp(kLeft, kRight, across.place(value)); };
  const auto y_of = [&](double value) { return std::lerp(kBottom, kTop, up.place(value)); };

  std::string svg;
  for (const auto& [value, label] : up.ticks) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)", kLeft, kRight, y_of(value));
    svg += text_at(kLeft - 8, y_of(value) + 4, "end", label) + '\n';
  }
  for (const auto& [value, label] : across.ticks) svg += text_at(x_of(value), kBottom + 17, "middle", label);
  svg += text_at((kLeft + kRight) / 2, kHeight - 6, "middle", plot.x_label);
  svg += fmt::format("<g transform=\"rotate(-90)\">{}</g>\n",
                     text_at(-(kTop + kBottom) / 2, 12, "middle", plot.y_label));
  for (const Line& line : plot.lines) {
    std::string points;
    for (const auto& [x, y] : line.points) points += fmt::format("{:.1f},{:.1f} ", x_of(x), y_of(y));
    svg += fmt::format("<polyline class=\"{}\" points=\"{}\"/>\n", classes_of(line), points);
  }
  return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\">{}\n{}</svg>", kWidth, kHeight,
                     element("title", plot.title), svg);
}

}  // namespace

std::string to_html(const Plot& plot) {
  std::string keys;
  for (const Line& line : plot.lines)
    keys += fmt::format(R"(<span class="key {}">{}</span>)", classes_of(line), escape_html(line.label));
  return fmt::format("<figure>{}\n{}\n{}</figure>\n", element("figcaption", plot.title), to_svg(plot), keys);
}

}  // namespace weir::cli
