#include "api/exposition.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace weir::api {

void Exposition::add(const Metric& metric, Labels labels, double value, std::string_view suffix) {
  std::vector<std::string> pairs;
  for (const auto& [name, text] : labels)
    pairs.push_back(
        fmt::format(R"({}="{}")", name, replaced(replaced(printable(text), "\\", "\\\\"), "\"", "\\\"")));
  Family& family = families_[metric.name];
  family.metric = metric;
  family.series[pairs.empty() ? std::string(suffix) : fmt::format("{}{{{}}}", suffix, join(pairs, ","))] +=
      value;
}

std::string Exposition::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, family.metric.help,
                        family.metric.type);
    for (const auto& [series, value] : family.series)
      text += fmt::format("weir_{}{} {}\n", name, series, value);
  }
  return text;
}

}  // namespace weir::api
