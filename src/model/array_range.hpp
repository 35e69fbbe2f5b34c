#pragma once

#include <optional>
#include <vector>

#include "model/describe.hpp"

namespace weir {

inline constexpr std::size_t kLargestArray = 100'000;
inline constexpr int kLargestIndex = 1'000'000'000;

/// The elements of an array job, written as in Slurm: "0-199%16", "1,5,9" or "0-100:10".
class ArrayRange {
 public:
  /// In rising order, each once.
  std::vector<int> indexes() const;
  /// How many elements may run at once.
  std::optional<int> limit() const { return limit_; }

  bool operator==(const ArrayRange&) const = default;

 private:
  friend struct TextForm<ArrayRange>;

  struct Run {
    int first;
    int last;
    int step;
    bool operator==(const Run&) const = default;
  };

  std::vector<Run> runs_;
  std::optional<int> limit_;
};

template <>
struct TextForm<ArrayRange> {
  static constexpr std::string_view kName = "range";
  static constexpr std::string_view kExample = "0-199%16";
  static Result<ArrayRange> parse(std::string_view text);
  static std::string print(const ArrayRange& range);
};

}  // namespace weir
