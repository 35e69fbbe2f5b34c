#include "os/tar.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "model/paths.hpp"
#include "model/text.hpp"

namespace weir::os {
namespace {

constexpr std::int64_t kBlock = 512;
constexpr std::int64_t kChunk = 256 << 10;

struct Field {
  std::size_t at;
  std::size_t size;
};
constexpr Field kName{0, 100};
constexpr Field kMode{100, 8};
constexpr Field kOwner{108, 8};
constexpr Field kGroup{116, 8};
constexpr Field kSize{124, 12};
constexpr Field kTime{136, 12};
constexpr Field kChecksum{148, 8};
constexpr Field kType{156, 1};
constexpr Field kTarget{157, 100};
constexpr Field kMagic{257, 8};
constexpr std::string_view kGnuMagic = "ustar  ";

/// The last two hold the name, or the target, of the entry that follows.
enum class Type : char { File = '0', Link = '2', Directory = '5', LongName = 'L', LongTarget = 'K' };

std::int64_t padding_after(std::int64_t size) {
  return (kBlock - size % kBlock) % kBlock;
}

void put(std::string& header, Field field, std::string_view text) {
  text.copy(&header[field.at], field.size);
}

/// In octal or, if that does not fit, in binary after a mark.
void put(std::string& header, Field field, std::int64_t number) {
  const std::string octal = fmt::format("{:0{}o}", number, field.size - 1);
  if (octal.size() < field.size) return put(header, field, octal);
  header[field.at] = '\x80';
  for (std::size_t at = field.at + field.size - 1; number > 0; --at, number >>= 8)
    header[at] = static_cast<char>(number);
}

std::string text_in(std::string_view header, Field field) {
  const std::string_view text = header.substr(field.at, field.size);
  return std::string(text.substr(0, text.find('\0')));
}

std::int64_t number_in(std::string_view header, Field field) {
  const bool is_binary = header[field.at] == '\x80';
  std::int64_t number = 0;
  for (const unsigned char each :
       header.substr(field.at, field.size).substr(is_binary ? field.size - 6 : 0)) {
    if (is_binary) number = number << 8 | each;
    if (!is_binary && each >= '0' && each <= '7') number = number << 3 | (each - '0');
  }
  return number;
}

std::int64_t checksum_of(std::string header) {
  put(header, kChecksum, std::string(kChecksum.size, ' '));
  return std::accumulate(header.begin(), header.end(), 0,
                         [](int sum, unsigned char each) { return sum + each; });
}

std::string header_of(Type type, const Entry& entry) {
  std::string header(kBlock, '\0');
  put(header, kName, entry.path);
  put(header, kMode, entry.mode);
  put(header, kOwner, 0);
  put(header, kGroup, 0);
  put(header, kSize, entry.size);
  put(header, kTime, std::max<std::int64_t>(entry.modified.time_since_epoch() / 1s, 0));
  header[kType.at] = std::to_underlying(type);
  put(header, kTarget, entry.target);
  put(header, kMagic, kGnuMagic);
  put(header, kChecksum, checksum_of(header));
  return header;
}

std::string headers_of(const Entry& entry) {
  std::string headers;
  const auto add_long = [&](Type type, const std::string& text) {
    if (text.size() < kName.size) return;
    const std::int64_t size = std::ssize(text) + 1;
    headers += header_of(type, {.path = "././@LongLink", .size = size}) + text;
    headers.append(1 + padding_after(size), '\0');
  };
  add_long(Type::LongTarget, entry.target);
  add_long(Type::LongName, entry.path);
  constexpr std::array kTypes{Type::File, Type::Directory, Type::Link};
  return headers + header_of(kTypes.at(std::to_underlying(entry.kind)), entry);
}

Result<> pack_content(const std::string& root, const Entry& entry, const Sink& sink) {
  const auto changed = [&] {
    return fail(ErrorCode::Conflict, "{} changed while it was read", in_quotes(entry.path));
  };
  const Fd file(::open(fmt::format("{}/{}", root, entry.path).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return errno == ENOENT ? changed() : fail_errno("read", entry.path);
  std::string buffer(std::min(entry.size, kChunk), '\0');
  for (std::int64_t left = entry.size; left > 0;) {
    const ssize_t count =
        uninterrupted([&] { return ::read(file.get(), buffer.data(), std::min(left, kChunk)); });
    if (count <= 0) return count == 0 ? changed() : fail_errno("read", entry.path);
    WEIR_TRY(sink(std::string_view(buffer).substr(0, count)));
    left -= count;
  }
  return sink(tar_padding(entry));
}

class Reader {
 public:
  explicit Reader(const Source& source) : source_(source) {}

  /// Nothing at the archive's end. A file's content must be passed on before the next.
  Result<std::optional<Entry>> next() {
    std::optional<std::string> long_name;
    std::optional<std::string> long_target;
    while (true) {
      const std::string header = WEIR_TRY(take(kBlock));
      if (header.find_first_not_of('\0') == std::string::npos) return std::nullopt;
      if (text_in(header, kMagic) != kGnuMagic || number_in(header, kChecksum) != checksum_of(header))
        return fail(ErrorCode::Invalid, "the archive is damaged, or not in the format of `tar --format=gnu`");
      const auto type = static_cast<Type>(header[kType.at]);
      const std::int64_t size = number_in(header, kSize);
      if (type != Type::LongName && type != Type::LongTarget) {
        return WEIR_TRY(checked(type, {.path = long_name.value_or(text_in(header, kName)),
                                       .mode = static_cast<Mode>(number_in(header, kMode) & 0777),
                                       .size = type == Type::File ? size : 0,
                                       .modified = Time(std::chrono::seconds(number_in(header, kTime))),
                                       .target = long_target.value_or(text_in(header, kTarget))}));
      }
      if (std::cmp_greater(size, kLongestPath))
        return fail(ErrorCode::Invalid, "the archive has a path that is too long");
      const std::string text = WEIR_TRY(take(size + padding_after(size)));
      (type == Type::LongName ? long_name : long_target) = text.substr(0, text.find('\0'));
    }
  }

  Result<> pass_content(const Entry& entry, const Sink& sink) {
    WEIR_TRY(pass(entry.size, sink));
    WEIR_TRY(take(padding_after(entry.size)));
    return {};
  }

 private:
  static Result<Entry> checked(Type type, Entry entry) {
    const std::optional<std::string> path = normal_path(entry.path);
    if (!path || path->starts_with('/'))
      return fail(ErrorCode::Invalid, "the archive's {} would lie outside its directory",
                  in_quotes(entry.path));
    entry.path = *path;
    if (type == Type::Directory) entry.kind = Entry::Kind::Directory;
    if (type == Type::Link) entry.kind = Entry::Kind::Link;
    if (type != Type::File && entry.kind == Entry::Kind::File)
      return fail(ErrorCode::Invalid, "the archive's {} is no file, directory or symbolic link",
                  in_quotes(entry.path));
    return entry;
  }

  Result<> pass(std::int64_t count, const Sink& sink) {
    while (count > 0) {
      if (unread_.empty()) unread_ = part_ = WEIR_TRY(source_());
      if (unread_.empty()) return fail(ErrorCode::Invalid, "the archive is cut short");
      const std::string_view piece = unread_.substr(0, count);
      unread_.remove_prefix(piece.size());
      count -= std::ssize(piece);
      WEIR_TRY(sink(piece));
    }
    return {};
  }

  Result<std::string> take(std::int64_t count) {
    std::string taken;
    WEIR_TRY(pass(count, [&](std::string_view piece) -> Result<> {
      taken += piece;
      return {};
    }));
    return taken;
  }

  const Source& source_;
  std::string part_;
  std::string_view unread_;
};

/// Where an entry goes.
struct Place {
  Fd directory;
  std::string name;
};

/// It makes the directories that are missing.
Result<Place> place_of(const Fd& root, const std::string& path) {
  const std::vector<std::string_view> parts = split(path, '/');
  Place place{.directory = Fd(::fcntl(root.get(), F_DUPFD_CLOEXEC, 0)), .name = std::string(parts.front())};
  for (const std::string_view part : parts | std::views::drop(1)) {
    ::mkdirat(place.directory.get(), place.name.c_str(), 0777);
    Fd inner(
        ::openat(place.directory.get(), place.name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!inner && errno == ENOTDIR)
      return fail(ErrorCode::Invalid, "cannot write {}: {} is a link or a file, and no directory",
                  printable(path), in_quotes(place.name));
    if (!inner) return fail_errno("write", path);
    place = {.directory = std::move(inner), .name = std::string(part)};
  }
  return place;
}

Result<> finish(const Fd& file, const Entry& entry) {
  const timespec time{.tv_sec = entry.modified.time_since_epoch() / 1s};
  const std::array times{time, time};
  if (::fchmod(file.get(), entry.mode) < 0 || (time.tv_sec > 0 && ::futimens(file.get(), times.data()) < 0))
    return fail_errno("write", entry.path);
  return {};
}

/// A file that it replaces stays until the new one is whole.
Result<> write_entry(const Place& place, const Entry& entry, Reader& reader) {
  const int directory = place.directory.get();
  const std::string draft = fmt::format(".weir-draft-{}", ::getpid());
  const Result<> written = [&]() -> Result<> {
    if (entry.kind == Entry::Kind::Link) {
      if (::symlinkat(entry.target.c_str(), directory, draft.c_str()) < 0)
        return fail_errno("write", entry.path);
    } else {
      const Fd file(
          ::openat(directory, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivateFile));
      if (!file) return fail_errno("write", entry.path);
      WEIR_TRY(reader.pass_content(
          entry, [&](std::string_view piece) { return write_all(file.get(), piece, entry.path); }));
      WEIR_TRY(finish(file, entry));
    }
    if (::renameat(directory, draft.c_str(), directory, place.name.c_str()) < 0)
      return fail_errno("write", entry.path);
    return {};
  }();
  if (!written) ::unlinkat(directory, draft.c_str(), 0);
  return written;
}

}  // namespace

Bytes packed_size(std::span<const Entry> entries) {
  Bytes size(2 * kBlock);
  for (const Entry& entry : entries)
    size += Bytes(std::ssize(headers_of(entry)) + entry.size + padding_after(entry.size));
  return size;
}

Result<> pack(const std::string& root, std::span<const Entry> entries, const Sink& sink) {
  for (const Entry& entry : entries) {
    WEIR_TRY(sink(headers_of(entry)));
    if (entry.size > 0) WEIR_TRY(pack_content(root, entry, sink));
  }
  return sink(tar_end());
}

std::string tar_headers(const Entry& entry) {
  return headers_of(entry);
}

std::string tar_padding(const Entry& entry) {
  std::string padding(padding_after(entry.size), '\0');
  return padding;
}

std::string tar_end() {
  std::string end(2 * kBlock, '\0');
  return end;
}

Result<> unpack(const std::string& root, const Source& source, const EntryFilter& keeps) {
  const Fd top = WEIR_TRY(open_file(root, O_PATH | O_DIRECTORY));
  Reader reader(source);
  std::vector<Entry> new_directories;
  while (std::optional<Entry> entry = WEIR_TRY(reader.next())) {
    if (!WEIR_TRY(keeps(*entry)) || entry->path == ".") {
      WEIR_TRY(reader.pass_content(*entry, [](std::string_view) { return Result<>(); }));
      continue;
    }
    const Place place = WEIR_TRY(place_of(top, entry->path));
    if (entry->kind != Entry::Kind::Directory) {
      WEIR_TRY(write_entry(place, *entry, reader));
    } else if (::mkdirat(place.directory.get(), place.name.c_str(), 0700) == 0) {
      new_directories.push_back(*std::move(entry));
    } else if (errno != EEXIST) {
      return fail_errno("create the directory", entry->path);
    }
  }
  // Last, since a directory's mode may forbid writing to it.
  for (const Entry& entry : new_directories | std::views::reverse) {
    const Place place = WEIR_TRY(place_of(top, entry.path));
    const Fd directory(
        ::openat(place.directory.get(), place.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    WEIR_TRY(finish(directory, entry));
  }
  return {};
}

}  // namespace weir::os
