#include "engines/kubernetes/transcript.hpp"

#include "model/text.hpp"

namespace weir::engines::kubernetes {
namespace {

/// Far less than the 10Mi at which a kubelet rotates by default.
constexpr std::int64_t kMarkInterval = 256 << 10;
constexpr std::size_t kLongestStamp = 64;

bool is_stamp(std::string_view text) {
  return text.size() >= std::string_view("2026-11-05T09:30:00Z").size() && text[4] == '-' && text[10] == 'T';
}

}  // namespace

std::optional<Mark> Mark::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ' ');
  const auto offset = parts.size() == 2 && is_stamp(parts[1]) ? parse_integer(parts[0]) : std::nullopt;
  if (offset < 0) return std::nullopt;
  return Mark{.stamp = std::string(parts[1]), .offset = *offset};
}

Transcript::Transcript(LogLimit limit, std::int64_t stored, bool is_replica)
    : limit_(limit),
      is_replica_(is_replica),
      stored_(stored),
      length_(stored),
      next_mark_at_(kMarkInterval) {}

void Transcript::rewind(std::optional<Mark> mark) {
  mark_ = std::move(mark);
  position_.reset();
  stamp_.clear();
  is_in_line_ = false;
}

bool Transcript::read(std::string_view piece) {
  while (!piece.empty()) {
    const std::size_t end = piece.find(is_in_line_ ? '\n' : ' ');
    const bool is_whole = end != std::string_view::npos;
    if (is_in_line_) {
      if (position_) add(piece.substr(0, is_whole ? end + 1 : end));
    } else {
      stamp_ += piece.substr(0, end);
      if (is_whole ? !is_stamp(stamp_) : stamp_.size() > kLongestStamp) return false;
      if (is_whole) begin_line();
    }
    if (!is_whole) break;
    is_in_line_ = !is_in_line_;
    piece.remove_prefix(end + 1);
  }
  return true;
}

void Transcript::begin_line() {
  std::string stamp = std::exchange(stamp_, {});
  if (!position_) {
    if (mark_ && stamp < mark_->stamp) return;
    if (mark_ && stamp == mark_->stamp) {
      position_ = std::min(mark_->offset, length_);
    } else if (!mark_ && !is_replica_) {
      position_ = 0;
    } else {
      if (!is_replica_) remark("Kubernetes has rotated this log, so some of it may be missing here");
      position_ = length_;
      next_mark_at_ = 0;
    }
  }
  if (!mark_ || stamp > mark_->stamp) mark_ = Mark{.stamp = std::move(stamp), .offset = *position_};
}

void Transcript::add(std::string_view output) {
  const std::int64_t known = std::min(length_ - position_.value(), std::ssize(output));
  *position_ += std::ssize(output);
  output.remove_prefix(known);
  const auto kept = std::clamp<std::int64_t>(limit_.start - length_, 0, std::ssize(output));
  length_ += std::ssize(output);
  gained_ += output.substr(0, kept);
  tail_ += output.substr(kept);
  if (std::ssize(tail_) > 2 * limit_.end) tail_.erase(0, tail_.size() - limit_.end);
}

void Transcript::remark(std::string_view text) {
  position_ = length_;
  add(fmt::format("{}[weir: {}]\n", length_ > 0 ? "\n" : "", text));
}

void Transcript::finish() {
  // Then an earlier server has added it.
  if (stored_ > limit_.start) return;
  if (std::ssize(tail_) > limit_.end) tail_.erase(0, tail_.size() - limit_.end);
  if (const std::int64_t left_out = length_ - limit_.start - std::ssize(tail_); left_out > 0)
    gained_ += LogLimit::note(left_out);
  gained_ += std::exchange(tail_, {});
}

std::pair<std::int64_t, std::string> Transcript::take() {
  return {std::exchange(stored_, stored_ + std::ssize(gained_)), std::exchange(gained_, {})};
}

std::optional<Mark> Transcript::take_mark() {
  // Past the limit, a later server must read from further back, to have the end.
  if (!mark_ || mark_->offset < next_mark_at_ || mark_->offset > limit_.start) return std::nullopt;
  next_mark_at_ = mark_->offset + kMarkInterval;
  return mark_;
}

}  // namespace weir::engines::kubernetes
