#pragma once

#include "engines/log_limit.hpp"

namespace weir::engines::kubernetes {

/// A place to go on from: the first line with this timestamp starts at this offset of the rank's output.
struct Mark {
  std::string stamp;
  std::int64_t offset = 0;

  static std::optional<Mark> parse(std::string_view text);
  std::string print() const { return fmt::format("{} {}", offset, stamp); }
};

/// Turns readings of a container's log, which have timestamps and overlap, into what a rank's log gains. No
/// I/O.
///
/// The kubelet serves only the newest of a container's files, so offsets alone would not do. A reading starts
/// at or before the mark. If it lacks the mark's line, the file was rotated or the container is a new one,
/// and all of it counts as new.
class Transcript {
 public:
  /// `stored` is the size of the rank's log. A job has one container, whose output starts at offset 0. A
  /// replica has one after another.
  Transcript(LogLimit limit, std::int64_t stored, bool is_replica);

  /// The next reading starts at this mark or, without one, at the start of a container.
  void rewind(std::optional<Mark> mark);
  /// False if this is no log, but the kubelet's word that it has none.
  bool read(std::string_view piece);
  /// Weir's own words, on a line of their own.
  void remark(std::string_view text);
  /// Adds the end of an output that was over the limit.
  void finish();

  /// What is to be appended, and where.
  std::pair<std::int64_t, std::string> take();
  const std::optional<Mark>& mark() const { return mark_; }
  /// The mark, if it is time to store it for a later server.
  std::optional<Mark> take_mark();

 private:
  void begin_line();
  void add(std::string_view output);

  LogLimit limit_;
  bool is_replica_;
  std::int64_t stored_;
  /// How much output there has been, and where in it the reading is, once that is known.
  std::int64_t length_;
  std::optional<std::int64_t> position_;
  std::optional<Mark> mark_;
  std::int64_t next_mark_at_;
  std::string stamp_;
  bool is_in_line_ = false;
  std::string gained_;
  std::string tail_;
};

}  // namespace weir::engines::kubernetes
