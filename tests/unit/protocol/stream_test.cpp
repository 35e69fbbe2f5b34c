#include "protocol/stream.hpp"

#include <deque>

#include <gmock/gmock.h>

#include "protocol/numbers.hpp"

namespace weir::protocol {
namespace {

/// Two multiplexers, whose frames travel only when the test says so.
class Streams : public testing::Test {
 protected:
  struct Ends {
    std::unique_ptr<Stream> near;
    std::unique_ptr<Stream> far;
  };

  Ends open(std::int64_t attempt = 1) {
    Ends ends{.near = opener_.open({.attempt = {attempt}, .port = 80}).value()};
    deliver();
    ends.far = std::move(arrived_);
    return ends;
  }

  void deliver() {
    for (; !travelling_.empty(); travelling_.pop_front()) {
      const auto& [to, frame] = travelling_.front();
      EXPECT_TRUE(is_stream_frame(frame));
      EXPECT_TRUE(to->receive(frame));
    }
  }

  std::deque<std::pair<Multiplexer*, std::string>> travelling_;
  Multiplexer opener_{[this](std::string_view frame) { travelling_.emplace_back(&acceptor_, frame); }};
  Multiplexer acceptor_{
      [this](std::string_view frame) { travelling_.emplace_back(&opener_, frame); },
      [this](const Target&, std::unique_ptr<Stream> stream) { arrived_ = std::move(stream); }};
  std::unique_ptr<Stream> arrived_;
};

TEST_F(Streams, AStalledReaderGetsOneWindowAndHoldsUpNoOther) {
  const auto [stalled_writer, stalled] = open();
  const auto [writer, reader] = open();
  const std::string data(3 * kStreamWindow + 1, 'x');
  for (Stream* each : {stalled_writer.get(), writer.get()}) {
    each->write(data);
    each->end();
  }
  std::string got;
  for (int turn = 0; turn < 4; ++turn) {
    deliver();
    got += reader->input();
    reader->consume(reader->input().size());
  }
  EXPECT_TRUE(reader->is_at_end());
  EXPECT_EQ(got, data);
  EXPECT_EQ(stalled->input().size(), kStreamWindow);
  EXPECT_EQ(stalled_writer->room(), 0U);
}

TEST_F(Streams, AnEndLeavesTheOtherDirectionOpenAndInputOutlastsAClose) {
  auto [near, far] = open();
  far->accept();
  near->end();
  deliver();
  EXPECT_TRUE(far->is_at_end());
  far->write("reply");
  far.reset();
  deliver();
  EXPECT_TRUE(near->is_closed());
  EXPECT_EQ(near->input(), "reply");
  EXPECT_EQ(near->failure(), std::nullopt);
}

TEST_F(Streams, ARefusalCarriesItsReason) {
  const auto [near, far] = open();
  const Error reason{.code = ErrorCode::Forbidden, .message = "not yours"};
  far->close(reason);
  deliver();
  EXPECT_FALSE(near->has_opened());
  EXPECT_EQ(near->failure(), reason);
}

TEST_F(Streams, ClosingWithDataQueuedIsABreak) {
  auto [near, far] = open();
  far->accept();
  far->write(std::string(kStreamWindow + 1, 'x'));
  far.reset();
  deliver();
  EXPECT_TRUE(near->failure());
}

TEST_F(Streams, ALostConnectionTellsEachWatcherWhichMayDestroyItsStream) {
  std::array all{open(), open()};
  for (Ends& ends : all) ends.near->watch([&ends] { ends.near.reset(); });
  opener_.lose({.code = ErrorCode::Unavailable, .message = "gone"});
  for (const Ends& ends : all) EXPECT_EQ(ends.near, nullptr);
}

TEST_F(Streams, OneAttemptCannotTakeAllOfThem) {
  std::vector<Ends> held;
  while (held.size() < kMostStreamsPerAttempt) held.push_back(open(1));
  EXPECT_FALSE(opener_.open({.attempt = {1}}));
  while (held.size() < kMostStreams) held.push_back(open(2));
  EXPECT_FALSE(opener_.open({.attempt = {3}}));
  held.pop_back();
  EXPECT_TRUE(opener_.open({.attempt = {3}}));
}

TEST_F(Streams, APeerThatBreaksTheRulesIsAnError) {
  const Ends ends = open();
  const auto frame = [](char kind, const std::string& payload) { return kind + bytes_of(1) + payload; };
  EXPECT_FALSE(acceptor_.receive("\x82"));
  EXPECT_FALSE(acceptor_.receive(frame('\x80', "{}")));
  EXPECT_FALSE(opener_.receive(frame('\x80', "{}")));
  EXPECT_FALSE(acceptor_.receive(frame('\x82', std::string(kStreamWindow + 1, 'x'))));
  EXPECT_FALSE(acceptor_.receive(frame('\x83', bytes_of(1))));
  EXPECT_TRUE(acceptor_.receive(frame('\xf0', "of a later version")));
}

}  // namespace
}  // namespace weir::protocol
