#include "cli/progress.hpp"

#include <unistd.h>

#include <tuple>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

constexpr Duration kRedrawInterval = 100ms;
constexpr std::size_t kBarWidth = 30;

void overwrite_line(std::string_view text) {
  std::ignore = os::write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", text), "standard error");
}

}  // namespace

Progress::Progress(std::string_view label, std::size_t total)
    : label_(printable(label)),
      total_(std::max<std::size_t>(total, 1)),
      next_draw_at_(::isatty(STDERR_FILENO) == 0 ? Duration::max() : os::uptime() + kRedrawInterval) {}

Progress::~Progress() {
  if (is_drawn_) overwrite_line("");
}

void Progress::update(std::size_t done) {
  if (next_draw_at_ == Duration::max() || os::uptime() < next_draw_at_) return;
  next_draw_at_ = os::uptime() + kRedrawInterval;
  is_drawn_ = true;
  done = std::min(done, total_);
  overwrite_line(fmt::format("{} [{:<{}}] {:3}%", label_, std::string(done * kBarWidth / total_, '#'),
                             kBarWidth, done * 100 / total_));
}

}  // namespace weir::cli
