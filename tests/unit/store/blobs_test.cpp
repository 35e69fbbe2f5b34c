#include <gtest/gtest.h>

#include "os/scratch.hpp"
#include "store/files/file_blobs.hpp"

namespace weir::store {
namespace {

class FileBlobs : public testing::Test {
 protected:
  os::Scratch scratch_;
  std::unique_ptr<Blobs> blobs_ = file_blobs(scratch_ / "blobs");
  std::string key_ = log_key({12'345});
};

TEST_F(FileBlobs, AreEmptyUntilWritten) {
  EXPECT_EQ(blobs_->size(key_), 0);
  EXPECT_EQ(blobs_->read(key_, 0, 10), "");
  EXPECT_TRUE(blobs_->sync({&key_, 1}));
}

TEST_F(FileBlobs, KeepOnlyWhatLiesPastTheEnd) {
  ASSERT_TRUE(blobs_->append(key_, 0, "abcd"));
  ASSERT_TRUE(blobs_->append(key_, 0, "xx"));
  ASSERT_TRUE(blobs_->append(key_, 2, "xxef"));
  ASSERT_TRUE(blobs_->append(key_, 6, "g"));
  ASSERT_TRUE(blobs_->sync({&key_, 1}));
  EXPECT_EQ(os::read_file(scratch_ / "blobs/logs/12/12345.log"), "abcdefg");
}

TEST_F(FileBlobs, RefuseToLeaveAGap) {
  ASSERT_TRUE(blobs_->append(key_, 0, "abcd"));
  EXPECT_FALSE(blobs_->append(key_, 5, "f"));
  EXPECT_FALSE(blobs_->append(key_, -1, "xabcde"));
  EXPECT_EQ(blobs_->size(key_), 4);
}

TEST_F(FileBlobs, AreReadUpToTheirEnd) {
  ASSERT_TRUE(blobs_->append(key_, 0, "abcd"));
  EXPECT_EQ(blobs_->read(key_, 1, 2), "bc");
  EXPECT_EQ(blobs_->read(key_, 3, SIZE_MAX), "d");
  EXPECT_EQ(blobs_->read(key_, 9, 1), "");
}

}  // namespace
}  // namespace weir::store
