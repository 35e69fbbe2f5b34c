#include "store/backup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>

#include "auth/crypto.hpp"
#include "auth/digest.hpp"
#include "manifest/codec.hpp"
#include "model/server_files.hpp"
#include "model/version.hpp"

namespace weir::store {
namespace {

constexpr int kFormat = 1;
constexpr std::int64_t kPart = 1 << 20;
constexpr const char* kLabelName = "backup.json";
constexpr std::string_view kSealStart = "weir-backup sha256 ";
constexpr std::int64_t kSealSize = kSealStart.size() + 64 + 1;

struct Label {
  int format = 0;
  std::string version;
  Time taken_at;

  static void describe(auto& field) {
    field("format", &Label::format);
    field("version", &Label::version);
    field("takenAt", &Label::taken_at);
  }
};

std::string seal_of(auth::Digest& digest) {
  return fmt::format("{}{}\n", kSealStart, digest.hex());
}

Result<std::string> read_at(const os::Fd& file, std::int64_t offset, std::int64_t length) {
  std::string bytes(length, '\0');
  const ssize_t count = os::uninterrupted([&] { return ::pread(file.get(), bytes.data(), length, offset); });
  if (count < 0) return os::fail_errno("read", "the backup");
  bytes.resize(count);
  return bytes;
}

class Archiver {
 public:
  Archiver(Blobs& blobs, Time now) : blobs_(blobs), now_(now) {}

  void add_text(std::string name, const std::string& text) {
    const os::Entry entry = entry_for(std::move(name), std::ssize(text));
    pending_ += os::tar_headers(entry) + text + os::tar_padding(entry);
  }

  /// After all texts, and once.
  void add_file(std::string name, os::Fd file, std::int64_t size) {
    file_ = std::move(file);
    begin(std::move(name), size);
  }

  void add_blob(std::string key) { keys_.push_back(std::move(key)); }

  Result<std::string> next() {
    if (is_sealed_) return "";
    while (std::ssize(pending_) < kPart && (current_ || !keys_.empty()))
      WEIR_TRY(current_ ? go_on(*current_) : begin_blob());
    is_sealed_ = !current_ && keys_.empty();
    if (is_sealed_) pending_ += os::tar_end();
    digest_.add(pending_);
    if (is_sealed_) pending_ += seal_of(digest_);
    return std::exchange(pending_, {});
  }

 private:
  struct Member {
    os::Entry entry;
    std::int64_t offset = 0;
    bool has_vanished = false;
  };

  os::Entry entry_for(std::string name, std::int64_t size) const {
    return {.path = std::move(name), .mode = os::kPrivateFile, .size = size, .modified = now_};
  }

  void begin(std::string name, std::int64_t size) {
    pending_ += os::tar_headers(current_.emplace(entry_for(std::move(name), size)).entry);
  }

  Result<> begin_blob() {
    if (const std::int64_t size = WEIR_TRY(blobs_.size(keys_.front())); size > 0) begin(keys_.front(), size);
    keys_.pop_front();
    return {};
  }

  Result<> go_on(Member& member) {
    const os::Entry& entry = member.entry;
    const std::int64_t length = std::min(entry.size - member.offset, kPart);
    std::string part = WEIR_TRY(file_ ? read_at(file_, member.offset, length)
                                      : blobs_.read(entry.path, member.offset, length));
    if (file_ && std::ssize(part) < length)
      return fail(ErrorCode::Internal, "the copy of the database is cut short");
    member.has_vanished |= std::ssize(part) < length;
    part.resize(length);
    pending_ += part;
    member.offset += length;
    if (member.offset < entry.size) return {};
    pending_ += os::tar_padding(entry);
    // It was removed while it was read. An empty entry of the same name takes it back.
    if (member.has_vanished) add_text(entry.path, "");
    current_.reset();
    file_ = os::Fd();
    return {};
  }

  Blobs& blobs_;
  Time now_;
  std::string pending_;
  std::optional<Member> current_;
  /// Set while the current member is no blob.
  os::Fd file_;
  std::deque<std::string> keys_;
  auth::Digest digest_;
  bool is_sealed_ = false;
};

/// The copy has no name once this returns, so nothing is left of it however the backup ends.
Result<> add_database(Archiver& archiver, Database& database, const ServerFiles& files) {
  const std::string directory = fmt::format("{}/{}", files.scratch(), auth::random_hex(8));
  WEIR_TRY(os::make_private_directories(directory));
  const Result<> added = [&]() -> Result<> {
    const std::string path = directory + "/weir.db";
    WEIR_TRY(database.export_to(path));
    const std::int64_t size = WEIR_TRY(os::file_size(path));
    archiver.add_file("weir.db", WEIR_TRY(os::open_file(path, O_RDONLY)), size);
    return {};
  }();
  WEIR_TRY(os::remove_tree(directory));
  return added;
}

/// The size of the archive before the seal.
Result<std::int64_t> check_seal(const os::Fd& file, const std::string& path) {
  const std::int64_t size = WEIR_TRY(os::file_size(path)) - kSealSize;
  const std::string seal = size < 0 ? "" : WEIR_TRY(read_at(file, size, kSealSize));
  if (!seal.starts_with(kSealStart))
    return fail(ErrorCode::Invalid, "{} is cut short or compressed, or is not from `weir backup`", path);
  auth::Digest digest;
  for (std::int64_t offset = 0; offset < size; offset += kPart)
    digest.add(WEIR_TRY(read_at(file, offset, std::min(kPart, size - offset))));
  if (seal != seal_of(digest))
    return fail(ErrorCode::Invalid, "{} is damaged: it does not match its checksum", path);
  return size;
}

}  // namespace

Result<os::Source> open_backup(Database& database, const std::string& state_dir, Time now) {
  const ServerFiles files{state_dir};
  const auto archiver = std::make_shared<Archiver>(database.blobs(), now);
  archiver->add_text(
      kLabelName,
      manifest::to_json(Label{.format = kFormat, .version = std::string(version()), .taken_at = now}) + '\n');
  archiver->add_text("master.key", WEIR_TRY(os::read_file(files.master_key())));
  WEIR_TRY(add_database(*archiver, database, files));
  for (const std::string_view folder : kBlobFolders) {
    for (BlobEntry& blob : WEIR_TRY(database.blobs().list(std::string(folder))))
      archiver->add_blob(std::move(blob.key));
  }
  return [archiver] { return archiver->next(); };
}

Result<Time> unpack_backup(const std::string& path, const std::string& directory) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return fail(ErrorCode::Invalid, "{} is not a plain file, and a backup is read twice; save it to one",
                path);
  const os::Fd file = WEIR_TRY(os::open_file(path, O_RDONLY));
  const std::int64_t size = WEIR_TRY(check_seal(file, path));
  std::int64_t offset = 0;
  const auto source = [&]() -> Result<std::string> {
    std::string part = WEIR_TRY(read_at(file, offset, std::min(kPart, size - offset)));
    offset += std::ssize(part);
    return part;
  };
  WEIR_TRY(os::unpack(directory, source, [&](const os::Entry& entry) -> Result<bool> {
    if (entry.kind != os::Entry::Kind::File) return false;
    if (entry.size == 0) WEIR_TRY(os::remove_file(fmt::format("{}/{}", directory, entry.path)));
    return entry.size > 0;
  }));

  const std::string label_path = fmt::format("{}/{}", directory, kLabelName);
  const auto label = WEIR_TRY(manifest::from_json<Label>(WEIR_TRY(os::read_file(label_path)), kLabelName));
  if (label.format > kFormat)
    return fail(ErrorCode::Invalid,
                "{} is from Weir {}, in a format that this one does not know; run a newer Weir", path,
                label.version);
  WEIR_TRY(os::remove_file(label_path));
  if (::syncfs(WEIR_TRY(os::open_file(directory, O_RDONLY)).get()) < 0)
    return os::fail_errno("write", directory);
  return label.taken_at;
}

}  // namespace weir::store
