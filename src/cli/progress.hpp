#pragma once

#include <string>

#include "model/time.hpp"

namespace weir::cli {

/// A bar on standard error, if that is a terminal and the work takes long enough to notice. It leaves no
/// trace.
class Progress {
 public:
  Progress(std::string_view label, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap enough to call for every item.
  void update(std::size_t done);

 private:
  std::string label_;
  std::size_t total_;
  /// On the steady clock. It never comes if there is no terminal.
  Duration next_draw_at_;
  bool is_drawn_ = false;
};

}  // namespace weir::cli
