#include <gmock/gmock.h>

#include "store/store_fixture.hpp"

namespace weir::store {
namespace {

class TheBlobs : public StoreTest {
 protected:
  Blobs& blobs_ = database_->blobs();
  std::string key_ = log_key({12'345});
};
INSTANTIATE_TEST_SUITE_P(Both, TheBlobs, kBothBackends, testing::PrintToStringParamName());

TEST_P(TheBlobs, AreEmptyUntilWritten) {
  EXPECT_EQ(blobs_.size(key_), 0);
  EXPECT_EQ(blobs_.read(key_, 0, 10), "");
  EXPECT_TRUE(blobs_.sync({&key_, 1}));
  EXPECT_TRUE(blobs_.remove(key_));
}

TEST_P(TheBlobs, KeepOnlyWhatLiesPastTheEnd) {
  must(blobs_.append(key_, 0, "abcd"));
  must(blobs_.append(key_, 0, "xx"));
  must(blobs_.append(key_, 2, "xxef"));
  must(blobs_.append(key_, 6, "g"));
  must(blobs_.sync({&key_, 1}));
  EXPECT_EQ(blobs_.read(key_, 0, 99), "abcdefg");
  EXPECT_EQ(os::exists(berth_.scratch() / "logs/12/12345.log"), GetParam() == Backend::Sqlite);
}

TEST_P(TheBlobs, RefuseToLeaveAGap) {
  must(blobs_.append(key_, 0, "abcd"));
  EXPECT_FALSE(blobs_.append(key_, 5, "f"));
  EXPECT_FALSE(blobs_.append(key_, -1, "xabcde"));
  EXPECT_EQ(blobs_.size(key_), 4);
}

TEST_P(TheBlobs, AreReadFromAnywhereUpToTheirEnd) {
  const std::string text = "abcdefg";
  for (const int offset : {0, 3, 6}) must(blobs_.append(key_, offset, text.substr(offset, 3)));
  for (int offset = 0; offset <= std::ssize(text); ++offset) {
    for (const std::size_t length : {0UL, 1UL, 2UL, 3UL, 4UL, SIZE_MAX})
      EXPECT_EQ(blobs_.read(key_, offset, length), text.substr(offset, length)) << offset << ' ' << length;
  }
  EXPECT_EQ(blobs_.read(key_, 9, 1), "");
}

TEST_P(TheBlobs, AreRenamedListedAndRemoved) {
  for (const char* key : {"uploads/b", "uploads/a", "uploads2/c", "drafts/d"})
    must(blobs_.append(key, 0, key));
  must(blobs_.rename("drafts/d", "uploads/a"));
  EXPECT_EQ(blobs_.read("uploads/a", 0, 99), "drafts/d");
  EXPECT_FALSE(blobs_.rename("drafts/d", "uploads/b"));
  const auto entry = [](const char* key) { return testing::Field(&BlobEntry::key, key); };
  EXPECT_THAT(must(blobs_.list("uploads")), testing::ElementsAre(entry("uploads/a"), entry("uploads/b")));
  must(blobs_.remove("uploads/a"));
  EXPECT_THAT(must(blobs_.list("uploads")), testing::ElementsAre(entry("uploads/b")));
}

}  // namespace
}  // namespace weir::store
