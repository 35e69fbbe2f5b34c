#include <fcntl.h>

#include <gmock/gmock.h>

#include "agent/capped_log.hpp"
#include "agent/record.hpp"
#include "os/scratch.hpp"

namespace weir::agent {
namespace {

using os::must;

std::string numbered(std::size_t size) {
  std::string text;
  for (int number = 0; text.size() < size; ++number) text += fmt::format("{} ", number);
  return text.substr(0, size);
}

std::string logged(std::string_view output, std::int64_t limit, std::size_t piece) {
  const os::Scratch scratch;
  CappedLog log(scratch / "log", Bytes(limit));
  for (std::size_t offset = 0; offset < output.size(); offset += piece)
    log.append(output.substr(offset, piece));
  log.finish();
  return os::read_file(scratch / "log", mebibytes(16)).value_or("");
}

TEST(CappedLog, KeepsOutputWholeRightUpToTheLimit) {
  for (const std::size_t size : {0, 1, 700, 999, 1000}) {
    for (const std::size_t piece : {1, 64, 5000})
      EXPECT_EQ(logged(numbered(size), 1000, piece), numbered(size));
  }
}

TEST(CappedLog, OfMoreItKeepsTheStartAndTheEndAndCountsTheRest) {
  for (const std::size_t size : {1001, 1500, 50'000}) {
    const std::string output = numbered(size);
    const std::string expected =
        fmt::format("{}\n[weir: {} bytes of output left out here]\n{}", output.substr(0, 670),
                    size - 670 - 250, output.substr(size - 250));
    for (const std::size_t piece : {1, 64, 5000}) EXPECT_EQ(logged(output, 1000, piece), expected);
  }
}

TEST(CappedLog, KeepsAtMostAMebibyteOfTheEnd) {
  const std::string log = logged(std::string(12 << 20, 'x'), 8 << 20, 64 << 10);
  EXPECT_EQ(log.size() - log.rfind('\n') - 1, 1 << 20);
}

TEST(CappedLog, NeverExceedsEvenATinyLimit) {
  for (std::int64_t limit = 0; limit < 200; ++limit)
    EXPECT_LE(std::ssize(logged(numbered(900), limit, 7)), limit);
}

TEST(CappedLog, SaysWhatTheDiskRefusedAndCarriesOn) {
  const os::Scratch scratch;
  CappedLog log(scratch / "later/log", Bytes(1000));
  EXPECT_FALSE(log.append(std::string(5000, 'x')));
  must(os::make_private_directories(scratch / "later"));
  EXPECT_TRUE(log.append("end"));
  log.finish();
  EXPECT_EQ(must(os::read_file(scratch / "later/log")),
            "\n[weir: 4670 bytes of output left out here]\n" + std::string(330, 'x') + "end");
}

TEST(Record, ATornWriteHidesNeitherTheVersionBeforeNorTheOneAfter) {
  const os::Scratch scratch;
  const std::string path = scratch / "record";
  must(write_record(path, {.boot = "first"}));
  must(os::write_all(must(os::open_file(path, O_WRONLY | O_APPEND)).get(), "\n{\"boot\":\"sec", path));
  EXPECT_EQ(must(read_record(path)).value().boot, "first");
  must(write_record(path, {.boot = "third"}));
  EXPECT_EQ(must(read_record(path)).value().boot, "third");
}

}  // namespace
}  // namespace weir::agent
