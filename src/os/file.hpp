#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/units.hpp"
#include "os/fd.hpp"

namespace weir::os {

/// Permission bits.
using Mode = unsigned;
inline constexpr Mode kPrivateFile = 0600;

/// `flags` are those of open(2), to which O_CLOEXEC is added.
Result<Fd> open_file(const std::string& path, int flags, Mode mode = kPrivateFile);

/// NotFound if there is no such file, TooLarge if it holds more than `limit`.
Result<std::string> read_file(const std::string& path, Bytes limit = mebibytes(1));

/// Reads to the end of a file or pipe. `name` is for errors.
Result<std::string> read_all(int descriptor, std::string_view name, Bytes limit);

/// Shorter than `length` only where the file ends.
Result<std::string> read_range(const std::string& path, std::int64_t offset, std::size_t length);

/// After a failure, part of `data` may have been written. `name` is for errors.
Result<> write_all(int descriptor, std::string_view data, std::string_view name);

struct ReplaceOptions {
  /// Applied exactly, whatever the umask.
  Mode mode = kPrivateFile;
  /// Whether the new content must survive a power cut once the call returns.
  bool durable = true;
};

/// Creates or replaces a file. Readers see all of the old content or all of the new.
Result<> replace_file(const std::string& path, std::string_view content, ReplaceOptions options = {});

/// Renames within a file system, in place of whatever is at `to`. The new name survives a power cut.
Result<> move_file(const std::string& from, const std::string& to);

/// Makes a file's content, or a directory's entries, survive a power cut.
Result<> sync(const std::string& path);
Result<> sync(int descriptor, std::string_view name);

/// Creates `path` and any missing parents, durably and with mode 0700. Existing ones are left as they are.
Result<> make_private_directories(const std::string& path);

bool exists(const std::string& path);
Result<std::int64_t> file_size(const std::string& path);

/// The names in a directory, in no order and without "." and "..".
Result<std::vector<std::string>> list_directory(const std::string& path);

/// Both succeed if there is nothing to remove.
Result<> remove_file(const std::string& path);
Result<> remove_tree(const std::string& path);

/// The directory that `path` is in, which for a bare name is ".".
std::string parent_of(const std::string& path);

/// `path` as seen from the working directory, with no final slash. It need not exist.
Result<std::string> absolute_path(const std::string& path);

}  // namespace weir::os
