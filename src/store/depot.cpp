#include "store/depot.hpp"

#include <array>
#include <mutex>

#include "auth/digest.hpp"
#include "model/text.hpp"

namespace weir::store {
namespace {

constexpr Duration kLifeOfDrafts = 24h;
constexpr Duration kLifeUnneeded = 7 * 24h;

/// Two clients may send one upload at once, and a part may overtake its own repeat.
std::unique_lock<std::mutex> lock_for(const std::string& name) {
  static std::array<std::mutex, 64> mutexes;
  return std::unique_lock(mutexes.at(std::hash<std::string>()(name) % mutexes.size()));
}

std::string drafts_of(const Transfer& transfer) {
  return fmt::format("drafts/{}-{}-", transfer.cargo, transfer.attempt);
}

std::string draft_key(const Transfer& transfer) {
  return drafts_of(transfer) + transfer.id;
}

/// In it each is called ATTEMPT_WRITTEN_TRANSFER.tar, so that the later attempt's comes last.
std::string checkpoints_of(JobId job, int rank) {
  return fmt::format("checkpoints/{}/{}", job, rank);
}

Result<std::string> sha256_of(Blobs& blobs, const std::string& key, std::int64_t size) {
  auth::Digest digest;
  for (std::int64_t offset = 0; offset < size; offset += kLargestCargoPart)
    digest.add(WEIR_TRY(blobs.read(key, offset, kLargestCargoPart)));
  return digest.hex();
}

}  // namespace

std::string upload_key(const UploadName& name) {
  return fmt::format("uploads/{}/{}.tar", name.workspace, name.sha256);
}

std::string outputs_key(AttemptId attempt) {
  return fmt::format("outputs/{}/{}.tar", attempt.value / 1000, attempt);
}

Result<UploadProgress> Depot::add_to_upload(const UploadName& name, std::int64_t size, Part part) {
  const std::string key = upload_key(name);
  const auto lock = lock_for(key);
  if (const std::int64_t whole = WEIR_TRY(blobs_.size(key)); whole > 0) {
    WEIR_TRY(blobs_.touch(key));
    return UploadProgress{.received = whole, .is_whole = true};
  }
  const std::string draft = fmt::format("drafts/upload-{}-{}-{}", name.workspace, name.sha256, size);
  if (part.offset > WEIR_TRY(blobs_.size(draft)))
    return fail(ErrorCode::Conflict, "the server lacks what comes before this part; send the upload again");
  WEIR_TRY(blobs_.append(draft, part.offset, part.data));
  const std::int64_t received = WEIR_TRY(blobs_.size(draft));
  if (received < size) return UploadProgress{.received = received};

  if (WEIR_TRY(sha256_of(blobs_, draft, size)) != name.sha256) {
    WEIR_TRY(blobs_.remove(draft));
    return fail(ErrorCode::Conflict,
                "the upload does not have its SHA-256; did a file change while it was sent?");
  }
  WEIR_TRY(blobs_.rename(draft, key));
  return UploadProgress{.received = size, .is_whole = true};
}

Result<> Depot::add(const Transfer& transfer, Part part) {
  const std::string draft = draft_key(transfer);
  const auto lock = lock_for(drafts_of(transfer));
  if (part.offset > WEIR_TRY(blobs_.size(draft)))
    return fail(ErrorCode::Conflict, "the server lacks what comes before this part");
  for (const BlobEntry& old : part.offset == 0 ? WEIR_TRY(blobs_.list("drafts")) : std::vector<BlobEntry>()) {
    if (old.key.starts_with(drafts_of(transfer)) && old.key != draft) WEIR_TRY(blobs_.remove(old.key));
  }
  WEIR_TRY(blobs_.append(draft, part.offset, part.data));
  // Or the last part of a large one would wait for all of it to reach the disk.
  constexpr std::int64_t kMostUnsynced = 64 << 20;
  const bool is_due = part.offset / kMostUnsynced != (part.offset + std::ssize(part.data)) / kMostUnsynced;
  return is_due ? blobs_.sync(std::array{draft}) : Result<>();
}

Result<> Depot::keep_as_outputs(const Transfer& transfer) {
  return blobs_.rename(draft_key(transfer), outputs_key(transfer.attempt));
}

Result<> Depot::keep_as_checkpoint(const Transfer& transfer, JobId job, int rank, Time written_at) {
  const std::string folder = checkpoints_of(job, rank);
  const std::string attempt = fmt::format("{}/{:018}_", folder, transfer.attempt.value);
  const std::string key =
      fmt::format("{}{:018}_{}.tar", attempt, written_at.time_since_epoch().count(), transfer.id);
  const auto lock = lock_for(folder);
  const std::vector<BlobEntry> others = WEIR_TRY(blobs_.list(folder));
  if (!others.empty() && others.back().key.substr(0, attempt.size()) > attempt) {
    WEIR_TRY(blobs_.remove(draft_key(transfer)));
    return fail(ErrorCode::Forbidden, "a later attempt has stored its checkpoint");
  }
  WEIR_TRY(blobs_.rename(draft_key(transfer), key));
  for (const BlobEntry& old : others) {
    if (old.key != key) WEIR_TRY(blobs_.remove(old.key));
  }
  return {};
}

Result<std::optional<Checkpoint>> Depot::find_checkpoint(JobId job, int rank) {
  const std::vector<BlobEntry> all = WEIR_TRY(blobs_.list(checkpoints_of(job, rank)));
  if (all.empty()) return std::nullopt;
  const std::vector<std::string_view> parts = split(all.back().key, '_');
  const std::int64_t written_at = parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0;
  return Checkpoint{.key = all.back().key, .written_at = Time(Duration(written_at))};
}

Result<> Depot::sweep(const Needed& needed, Time now) {
  for (const BlobEntry& draft : WEIR_TRY(blobs_.list("drafts"))) {
    if (draft.touched_at + kLifeOfDrafts < now) WEIR_TRY(blobs_.remove(draft.key));
  }
  const auto tend = [&](const BlobEntry& blob, bool is_needed) {
    if (is_needed) return blobs_.touch(blob.key);
    return blob.touched_at + kLifeUnneeded < now ? blobs_.remove(blob.key) : Result<>();
  };
  for (const BlobEntry& upload : WEIR_TRY(blobs_.list("uploads")))
    WEIR_TRY(tend(upload, needed.upload_keys.contains(upload.key)));
  for (const BlobEntry& checkpoint : WEIR_TRY(blobs_.list("checkpoints"))) {
    const Result<JobId> job = parse<JobId>(split(checkpoint.key, '/').at(1));
    WEIR_TRY(tend(checkpoint, !job || needed.jobs.contains(*job)));
  }
  return {};
}

}  // namespace weir::store
