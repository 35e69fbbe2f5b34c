#pragma once

#include <initializer_list>
#include <map>
#include <string>

namespace weir::api {

/// Writes Prometheus's text format.
class Exposition {
 public:
  struct Metric {
    /// Without "weir_".
    std::string_view name;
    std::string_view type;
    std::string_view help;
  };
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  /// Values with the same labels are summed. `suffix` is for the series of a histogram.
  void add(const Metric& metric, Labels labels, double value, std::string_view suffix = {});
  std::string text() const;

 private:
  struct Family {
    Metric metric;
    std::map<std::string, double> series;
  };

  std::map<std::string_view, Family> families_;
};

}  // namespace weir::api
