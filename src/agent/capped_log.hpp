#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/units.hpp"
#include "os/fd.hpp"

namespace weir::agent {

/// An attempt's output, in a file that only grows and never exceeds its limit. Output within the limit is
/// kept whole. Of more, it keeps the start, a line that says how much is missing, and the last quarter of the
/// limit or 1 MiB, whichever is less.
///
/// Nothing here fails. Output that a full disk refuses is held for a while, and then counted as missing.
class CappedLog {
 public:
  /// The file is created with the first output.
  CappedLog(std::string path, Bytes limit);

  /// Whether the file grew. It stops growing short of the limit, to leave room for the end.
  bool append(std::string_view output);

  /// Appends a line of Weir's own, which starts on a new one.
  bool say(std::string_view text);

  /// Writes the end. Call it last.
  void finish();

 private:
  /// Writes what is held, up to a file size of `ceiling`.
  void flush(std::int64_t ceiling);
  void keep_last(std::int64_t count);
  std::size_t write(std::string_view data);

  std::string path_;
  std::int64_t limit_;
  std::int64_t tail_;
  os::Fd file_;
  std::int64_t size_ = 0;
  /// Output that is not in the file. `missing_` bytes came between the two.
  std::string held_;
  std::int64_t missing_ = 0;
  bool is_mid_line_ = false;
};

/// The line that tells a log's reader why the command did not run.
std::string start_failure_line(std::string_view cause);

}  // namespace weir::agent
