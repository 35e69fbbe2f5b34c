#include "batch/step.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include <gmock/gmock.h>

#include "batch/task.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

/// The node of each task, or the error.
std::string places_of(std::string_view line, const Environment& variables = {}) {
  const std::vector<Peer> nodes{{"a", "10.0.0.1"}, {"b", "10.0.0.2"}, {"c", "10.0.0.3"}};
  const std::vector<std::string_view> parts = split(line, ' ');
  const Result<Step> step = plan_step(std::vector<std::string>(parts.begin(), parts.end()), nodes, variables);
  if (!step) return step.error().message;
  std::string places;
  for (const Step::Placed& task : step->tasks) places += task.node.name;
  return places;
}

TEST(Step, TasksGoInBlocksOverTheNodesThatAreAskedFor) {
  EXPECT_EQ(places_of("train -n 9"), "abc");
  EXPECT_EQ(places_of("-n4 train"), "aabc");
  EXPECT_EQ(places_of("-n 1 train", {{"SLURM_NTASKS", "6"}}), "a");
  EXPECT_EQ(places_of("train", {{"SLURM_NTASKS", "6"}}), "aabbcc");
  EXPECT_EQ(places_of("-N2 --ntasks-per-node 3 train"), "aaabbb");
  EXPECT_EQ(places_of("--nodes=1 --ntasks=1 -w 10.0.0.2 train"), "b");
  EXPECT_EQ(places_of("-lK1 -x a train"), "bc");
  EXPECT_EQ(places_of("-r2 train"), "c");
  EXPECT_EQ(places_of("-N4 train"), "this asks for 4 nodes, and there are 3");
  EXPECT_EQ(places_of("-w d train"), "the job has no node \"d\"");
}

TEST(Task, AnyBytesSurviveTheWire) {
  const Task sent{
      .command = {"vi", "", "i\xff"}, .environment = {{"A", "=\n"}}, .directory = ".", .input = {"w\0v", 3}};
  const Task got = Task::decode(sent.encode()).value();
  EXPECT_EQ(std::tie(got.command, got.environment, got.directory, got.input),
            std::tie(sent.command, sent.environment, sent.directory, sent.input));
}

TEST(Channel, OnlyWhoHasTheKeyIsHeard) {
  const auth::Sealer key = auth::Sealer::from_hex(std::string(64, 'a')).value();
  const auth::Sealer other = auth::Sealer::from_hex(std::string(64, 'b')).value();
  const os::Fd listener = listen_as({.host = "127.0.0.1"}).value();
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ASSERT_EQ(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const Peer node{.name = "a", .host = "127.0.0.1", .port = ntohs(address.sin_port)};

  const std::jthread caller([&] {
    EXPECT_FALSE(Channel::connect(node, other));
    EXPECT_TRUE(Channel::connect(node, key).value().send(Channel::Kind::Signal, "15"));
  });
  const auto accept = [&] {
    return Channel::accept(os::Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)), key);
  };
  EXPECT_FALSE(accept());
  EXPECT_EQ(accept().value().receive().value().body, "15");
}

}  // namespace
}  // namespace weir::batch
