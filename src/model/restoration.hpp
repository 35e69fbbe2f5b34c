#pragma once

// A store that comes from a backup knows nothing of what has happened since. See `control/restoration.hpp`.

#include "model/ids.hpp"
#include "model/time.hpp"

namespace weir {

/// What becomes of the jobs that may have run since the backup.
enum class Doubted : std::uint8_t { Hold, Run, Cancel };
constexpr auto names(Doubted /*tag*/) {
  return words("hold", "run", "cancel");
}

/// The latest restore.
struct Restoration {
  Time backup_at;
  Time restored_at;
  /// The newest that the backup has.
  SubmissionId last_submission;
  AttemptId last_attempt;
  /// Nothing until an admin has accepted it.
  std::optional<Doubted> jobs;

  static void describe(auto& field) {
    field("backupAt", &Restoration::backup_at);
    field("restoredAt", &Restoration::restored_at);
    field("lastSubmission", &Restoration::last_submission);
    field("lastAttempt", &Restoration::last_attempt);
    field("jobs", &Restoration::jobs);
  }
};

/// How many numbers a restored store leaves out, since they may have been used after the backup.
struct Gap {
  std::int64_t epochs = 0;
  std::int64_t events = 0;
};

struct ReviewItem {
  static constexpr bool kPrintsEmptyFields = true;

  enum class Subject : std::uint8_t { Instance, Attempt, Site, Node, Pool, Job, Key, JoinToken };

  Subject subject = Subject::Instance;
  std::string name;
  std::string message;
  bool blocks = false;

  static void describe(auto& field) {
    field("subject", &ReviewItem::subject, "What it is about.");
    field("name", &ReviewItem::name, "Which one.");
    field("message", &ReviewItem::message, "What is known, and what accepting does to it.");
    field("blocks", &ReviewItem::blocks, "Whether accepting could end work, and so needs endUnknown.");
  }
};
constexpr auto names(ReviewItem::Subject /*tag*/) {
  return words("instance", "attempt", "site", "node", "pool", "job", "key", "joinToken");
}

struct Review {
  static constexpr bool kPrintsEmptyFields = true;

  bool held = false;
  std::optional<Time> backup_at;
  std::vector<ReviewItem> items;

  static void describe(auto& field) {
    field("held", &Review::held, "Whether the server waits for an admin to accept a restore.");
    field("backupAt", &Review::backup_at, "When the backup of the latest restore was taken.");
    field("items", &Review::items, "What may have changed since. Empty unless it is held.");
  }
};

struct Acceptance {
  Doubted jobs = Doubted::Hold;
  bool end_unknown = false;

  static void describe(auto& field) {
    field("jobs", &Acceptance::jobs, "For those that waited in the backup, and may have run since.");
    field("endUnknown", &Acceptance::end_unknown,
          "Go ahead although instances and attempts that the backup lacks are then ended.");
  }
};

}  // namespace weir
