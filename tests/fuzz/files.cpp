// Archives, and what is left out of them.

#include <numeric>
#include <set>

#include "cli/gitignore.hpp"
#include "model/paths.hpp"
#include "os/tar.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

/// Or else no changed header would get past its checksum.
std::string with_right_checksums(std::string archive) {
  constexpr std::size_t kBlock = 512;
  constexpr std::size_t kChecksumAt = 148;
  constexpr std::size_t kChecksumSize = 8;
  constexpr std::size_t kMagicAt = 257;
  for (std::size_t at = 0; at + kBlock <= archive.size(); at += kBlock) {
    if (archive[at + kMagicAt] != 'u') continue;
    archive.replace(at + kChecksumAt, kChecksumSize, kChecksumSize, ' ');
    const std::string_view header = std::string_view(archive).substr(at, kBlock);
    const int sum = std::accumulate(header.begin(), header.end(), 0,
                                    [](int total, unsigned char each) { return total + each; });
    archive.replace(at + kChecksumAt, kChecksumSize, fmt::format("{:07o} ", sum));
  }
  return archive;
}

/// It keeps no entry, so that a fault could not damage the machine that finds it.
bool tar(std::string_view input) {
  std::string archive = with_right_checksums(std::string(input));
  const auto look_at = [](const os::Entry& entry) -> Result<bool> {
    ensure(normal_path(entry.path) == entry.path && !entry.path.starts_with('/'),
           "an entry lies under the root");
    ensure(entry.size >= 0 && entry.mode <= 0777, "it has a size, and no set-id bit");
    return false;
  };
  return os::unpack(scratch_directory(), [&] { return std::exchange(archive, {}); }, look_at).has_value();
}

bool gitignore(std::string_view input) {
  static const std::string kRoot = [] {
    for (const char* file : {".git/HEAD", "a.o", "b c", "src/a.o", "src/deep/b", "build/a"})
      write_scratch(fmt::format("tree/{}", file), "");
    return scratch_directory() + "/tree";
  }();
  write_scratch("tree/.gitignore", input);
  const std::vector<os::Entry> entries = cli::list_unignored(kRoot).value();
  std::set<std::string> kept;
  for (const os::Entry& entry : entries) kept.insert(entry.path);
  ensure(kept.contains(".") && !kept.contains(".git"), "no rule drops the root, or brings .git back");
  return !kept.contains("src/a.o");
}

}  // namespace

Targets file_targets() {
  return {{"tar", tar}, {"gitignore", gitignore}};
}

}  // namespace weir::fuzz
