#include "agent/record.hpp"

#include <fcntl.h>

#include <ranges>

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace weir::agent {

Moment Moment::now() {
  return {.wall = os::now(), .uptime = os::uptime()};
}

Result<> write_record(const std::string& path, const Record& record) {
  const os::Fd file = WEIR_TRY(os::open_file(path, O_WRONLY | O_APPEND | O_CREAT));
  // The line break comes first, to end whatever a failed write left.
  return os::write_all(file.get(), '\n' + manifest::to_json(record), path);
}

Result<std::optional<Record>> read_record(const std::string& path) {
  const Result<std::string> content = os::read_file(path);
  if (!content && content.error().code != ErrorCode::NotFound) return Failure(content.error());
  if (!content || content->empty()) return std::nullopt;

  const std::vector<std::string_view> lines = split(*content, '\n');
  for (const std::string_view line : lines | std::views::reverse) {
    if (Result<Record> record = manifest::from_json<Record>(line)) return *std::move(record);
  }
  return Record{};
}

}  // namespace weir::agent
