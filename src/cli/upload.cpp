#include "cli/upload.hpp"

#include <filesystem>
#include <thread>

#include "auth/digest.hpp"
#include "cli/gitignore.hpp"
#include "model/api_types.hpp"
#include "model/cargo.hpp"
#include "model/text.hpp"
#include "os/tar.hpp"

namespace weir::cli {
namespace {

/// "data (1.5Gi), runs (20Mi)".
std::string largest_of(std::span<const os::Entry> entries) {
  constexpr std::size_t kShown = 3;
  std::map<std::string_view, Bytes> by_name;
  for (const os::Entry& entry : entries) by_name[split(entry.path, '/').front()] += Bytes(entry.size);
  std::vector<std::pair<std::string_view, Bytes>> sizes(by_name.begin(), by_name.end());
  std::ranges::sort(sizes, std::greater(), &std::pair<std::string_view, Bytes>::second);
  sizes.resize(std::min(sizes.size(), kShown));
  std::vector<std::string> parts;
  for (const auto& [name, size] : sizes)
    parts.push_back(fmt::format("{} ({})", printable(name), rounded(size)));
  return join(parts, ", ");
}

/// Which pool a job that names none goes to is the server's to say, and it checks again then.
Checked<> check_size(Client& client, const JobSpec& spec, std::span<const os::Entry> entries) {
  std::optional<Bytes> limit;
  const auto pools = WEIR_TRY(client.fetch_as<ListOf<PoolResource>>({.path = "/pools"}));
  for (const PoolResource& pool : pools.items) {
    if (spec.pool.empty() || spec.pool == pool.metadata.name)
      limit = std::max(limit.value_or(Bytes()), pool.spec.max_upload_size);
  }
  const Bytes size = os::packed_size(entries);
  if (!limit || size <= *limit) return {};
  return fail(
      ErrorCode::TooLarge,
      "the upload would be {}, and the pool's maxUploadSize is {}; the largest parts are {}; list what the "
      "job does not need in .gitignore",
      rounded(size), *limit, largest_of(entries));
}

/// Sends what the server lacks of one archive.
class Sender {
 public:
  Sender(Client& client, ApiRequest request) : client_(client), request_(std::move(request)) {}

  Checked<> send(const std::string& root, std::span<const os::Entry> entries) {
    WEIR_TRY(flush());
    if (progress_.is_whole) return {};
    Checked<> sent;
    const Result<> packed = os::pack(root, entries, [&](std::string_view piece) -> Result<> {
      const std::int64_t known = std::clamp<std::int64_t>(progress_.received - packed_, 0, std::ssize(piece));
      packed_ += std::ssize(piece);
      part_ += piece.substr(known);
      if (part_.size() >= kLargestCargoPart) sent = flush();
      return sent ? Result<>() : Failure(sent.error().error);
    });
    WEIR_TRY(sent);
    WEIR_TRY(packed);
    return flush();
  }

 private:
  Checked<> flush() {
    constexpr int kTries = 8;
    ApiRequest request = request_;
    request.query.add("offset", std::to_string(packed_ - std::ssize(part_)));
    request.body = std::exchange(part_, {});
    for (int tries = 1;; ++tries) {
      const Checked<UploadProgress> progress = client_.fetch_as<UploadProgress>(request);
      if (progress || tries == kTries || progress.error().exit_code != kServerNotReached) {
        progress_ = WEIR_TRY(progress);
        return {};
      }
      std::this_thread::sleep_for(backoff(tries, 250ms, 8s));
    }
  }

  Client& client_;
  ApiRequest request_;
  UploadProgress progress_;
  std::int64_t packed_ = 0;
  std::string part_;
};

}  // namespace

Checked<> upload_directory(Client& client, JobSpec& spec) {
  std::error_code error;
  const std::string root = std::filesystem::canonical(spec.directory.empty() ? "." : spec.directory, error);
  if (error) return os::fail_errno("upload", spec.directory, error.value());
  std::vector<os::Entry> entries = WEIR_TRY(list_unignored(root));
  if (entries.empty() || entries.front().kind != os::Entry::Kind::Directory)
    return fail(ErrorCode::Invalid, "{} is not a directory", in_quotes(root));
  // So that equal contents are stored once, wherever and whenever they were written.
  entries.erase(entries.begin());
  for (os::Entry& entry : entries) entry.modified = {};
  WEIR_TRY(check_size(client, spec, entries));

  auth::Digest digest;
  WEIR_TRY(os::pack(root, entries, [&](std::string_view piece) -> Result<> {
    digest.add(piece);
    return {};
  }));
  spec.upload = digest.hex();
  spec.directory.clear();

  ApiRequest request{.method = "PUT", .path = path_of("uploads", spec.upload)};
  request.query.add("size", std::to_string(os::packed_size(entries).units()));
  if (!spec.workspace.empty()) request.query.add("workspace", spec.workspace);
  return Sender(client, std::move(request)).send(root, entries);
}

}  // namespace weir::cli
