#pragma once

#include "os/scratch.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::store {

using os::must;

/// A new database, with its store and history.
class SqliteTest : public testing::Test {
 protected:
  static Result<std::unique_ptr<Store>> open(const std::string& path, std::string installation = "first") {
    return sqlite::open_store({.path = path, .installation = std::move(installation), .fsync = false});
  }

  static std::shared_ptr<Submission> submission(int id, std::string workspace = "vision") {
    return std::make_shared<Submission>(Submission{
        .id = {id}, .user = "ada", .spec = {.command = {"train"}, .workspace = std::move(workspace)}});
  }

  static std::vector<std::string> ids_of(const std::vector<Job>& jobs) {
    std::vector<std::string> ids;
    for (const Job& job : jobs) {
      EXPECT_EQ(job.submission->id, job.id.submission);
      ids.push_back(to_text(job.id));
    }
    return ids;
  }

  os::Scratch scratch_;
  std::string path_ = scratch_ / "weir.db";
  std::unique_ptr<Store> store_ = must(open(path_));
  std::unique_ptr<History> history_ = sqlite::open_history(path_);
};

}  // namespace weir::store
