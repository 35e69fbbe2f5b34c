#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir::cli {

/// Neither is negative.
struct Point {
  double x = 0;
  double y = 0;
};

struct Line {
  std::string label;
  /// 0 or 1.
  std::size_t colour = 0;
  bool is_dashed = false;
  std::vector<Point> points;
};

enum class Scale : std::uint8_t {
  Linear,
  LogSeconds,  ///< For durations that run from nothing to weeks.
};

/// Both axes start at 0.
struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  Scale y_scale = Scale::Linear;
  std::vector<Line> lines;
};

/// A figure with inline SVG, which `html_page` styles.
std::string to_html(const Plot& plot);

}  // namespace weir::cli
