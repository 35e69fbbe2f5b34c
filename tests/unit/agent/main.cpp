// The test program also stands in for `weir supervise`, and for `weir agent STATE_DIR URL TOKEN_FILE`.

#include <gmock/gmock.h>

#include "agent/agent.hpp"
#include "os/log.hpp"

int main(int count, char** words) {
  const std::span<char* const> arguments(words, count);
  const std::string_view role = count > 1 ? arguments[1] : "";
  if (role == weir::agent::kSuperviseCommand) return weir::agent::supervise(arguments.subspan(2));
  if (role == "agent") {
    const weir::Result<weir::agent::Dismissal> ran = weir::agent::run(
        {.state_dir = arguments[2], .server_url = arguments[3], .join_token_file = arguments[4]});
    const weir::agent::Dismissal problem = ran ? *ran : ran.error();
    if (problem) weir::os::log_warning("{}", problem->message);
    return problem ? 1 : 0;
  }
  testing::InitGoogleMock(&count, words);
  return RUN_ALL_TESTS();
}
