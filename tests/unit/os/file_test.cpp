#include "os/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <gmock/gmock.h>

#include "os/local_socket.hpp"
#include "os/scratch.hpp"

namespace weir::os {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

Mode mode_of(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return status.st_mode & 0777;
}

TEST(File, AnErrorNamesThePathAndTheCause) {
  const Scratch scratch;
  const auto read = read_file(scratch / "absent");
  EXPECT_EQ(complaint(read), fmt::format("cannot open {}: no such file or directory", scratch / "absent"));
  EXPECT_EQ(read.error().code, ErrorCode::NotFound);
}

TEST(File, ReadingStopsAtTheLimit) {
  const Scratch scratch;
  const std::string path = scratch.write("file", "12345");
  EXPECT_EQ(must(read_file(path, Bytes(5))), "12345");
  EXPECT_EQ(read_file(path, Bytes(4)).error().code, ErrorCode::TooLarge);
  EXPECT_EQ(read_file("/dev/zero").error().code, ErrorCode::TooLarge);
}

TEST(File, ARangeIsShortOnlyWhereTheFileEnds) {
  const Scratch scratch;
  const std::string path = scratch.write("file", "0123456789");
  EXPECT_EQ(must(read_range(path, 2, 3)), "234");
  EXPECT_EQ(must(read_range(path, 8, 5)), "89");
  EXPECT_EQ(must(read_range(path, 20, 5)), "");
}

TEST(File, ReplacingSetsContentAndModeAndLeavesNoDraft) {
  const Scratch scratch;
  const std::string path = scratch.write("file", "the old content");
  must(replace_file(path, "new", {.mode = 0666}));
  EXPECT_EQ(must(read_file(path)), "new");
  EXPECT_EQ(mode_of(path), 0666);
  EXPECT_THAT(must(list_directory(scratch.path())), ElementsAre("file"));
}

TEST(File, AFailedReplacementLeavesNoDraft) {
  const Scratch scratch;
  must(make_private_directories(scratch / "taken"));
  EXPECT_THAT(complaint(replace_file(scratch / "taken", "text")), EndsWith("is a directory"));
  EXPECT_THAT(must(list_directory(scratch.path())), ElementsAre("taken"));
}

TEST(File, AFullDiskIsWorthTryingAgain) {
  const Fd full = must(open_file("/dev/full", O_WRONLY));
  EXPECT_EQ(write_all(full.get(), "text", "the disk").error().code, ErrorCode::Unavailable);
}

TEST(File, NewDirectoriesArePrivateAllTheWayDown) {
  const Scratch scratch;
  must(make_private_directories(scratch / "a/b/"));
  must(make_private_directories(scratch / "a/b"));
  EXPECT_EQ(mode_of(scratch / "a"), 0700);
  EXPECT_EQ(mode_of(scratch / "a/b"), 0700);
  EXPECT_FALSE(make_private_directories(scratch.write("file", "")));
}

TEST(File, RemovingWhatIsNotThereSucceeds) {
  const Scratch scratch;
  EXPECT_TRUE(remove_file(scratch / "absent"));
  EXPECT_TRUE(remove_tree(scratch / "absent"));
}

TEST(File, AnAbsolutePathLosesDotsAndFinalSlashesButKeepsParents) {
  EXPECT_EQ(must(absolute_path("/a/./b/../c/")), "/a/b/../c");
  EXPECT_EQ(must(absolute_path("/")), "/");
  EXPECT_THAT(must(absolute_path("./state")), testing::MatchesRegex("(/.+)?/state"));
}

TEST(LocalSocket, ABytePostedBeforeAcceptingOutlivesItsSenderHoweverLongThePath) {
  const Scratch scratch;
  const std::string deep = scratch / std::string(200, 'x');
  must(make_private_directories(deep));
  const Fd directory = must(open_file(deep, O_RDONLY));

  Fd listener = must(listen_at(directory, "socket"));
  send_byte(must(connect_at(directory, "socket")).value(), 's');
  const Received received = receive_bytes(accept_from(listener));
  EXPECT_EQ(received.bytes, "s");
  EXPECT_TRUE(received.peer_is_gone);

  listener = Fd();
  EXPECT_FALSE(must(connect_at(directory, "socket")));
}

}  // namespace
}  // namespace weir::os
