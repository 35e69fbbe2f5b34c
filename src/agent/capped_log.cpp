#include "agent/capped_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "os/file.hpp"

namespace weir::agent {
namespace {

constexpr std::int64_t kLongestTail = mebibytes(1).units();
constexpr std::int64_t kLongestMarker = 80;

std::string marker(std::int64_t missing) {
  return fmt::format("\n[weir: {} bytes of output left out here]\n", missing);
}

}  // namespace

CappedLog::CappedLog(std::string path, Bytes limit)
    : path_(std::move(path)),
      limit_(std::max<std::int64_t>(limit.units(), 0)),
      tail_(std::min(kLongestTail, limit_ / 4)) {}

bool CappedLog::append(std::string_view output) {
  const std::int64_t before = size_;
  const std::int64_t reserved = tail_ + kLongestMarker;
  if (!output.empty()) is_mid_line_ = output.back() != '\n';
  held_ += output;
  flush(limit_ - reserved);
  // Trimming only at twice the size keeps the copying in proportion to the output.
  if (std::ssize(held_) > 2 * reserved) keep_last(reserved);
  return size_ > before;
}

bool CappedLog::say(std::string_view text) {
  return append(fmt::format("{}weir: {}\n", is_mid_line_ ? "\n" : "", text));
}

void CappedLog::finish() {
  const std::int64_t room = limit_ - size_;
  if (std::ssize(held_) + (missing_ > 0 ? kLongestMarker : 0) > room) {
    keep_last(std::clamp<std::int64_t>(room - kLongestMarker, 0, tail_));
  }
  flush(limit_);
}

void CappedLog::flush(std::int64_t ceiling) {
  if (missing_ > 0) {
    const std::string line = marker(missing_);
    if (size_ + std::ssize(line) > ceiling || write(line) < line.size()) return;
    missing_ = 0;
  }
  if (size_ < ceiling) held_.erase(0, write(std::string_view(held_).substr(0, ceiling - size_)));
}

void CappedLog::keep_last(std::int64_t count) {
  const std::int64_t excess = std::max<std::int64_t>(std::ssize(held_) - count, 0);
  held_.erase(0, excess);
  missing_ += excess;
}

/// Returns how much the disk took.
std::size_t CappedLog::write(std::string_view data) {
  if (data.empty()) return 0;
  if (!file_) file_ = os::open_file(path_, O_WRONLY | O_APPEND | O_CREAT).value_or(os::Fd());
  const ssize_t written = std::max<ssize_t>(::write(file_.get(), data.data(), data.size()), 0);
  size_ += written;
  return written;
}

std::string start_failure_line(std::string_view cause) {
  return fmt::format("weir: {}\n", cause);
}

}  // namespace weir::agent
