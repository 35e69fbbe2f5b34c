#include "agent/scripts.hpp"

#include <csignal>

#include "agent/download.hpp"
#include "agent/record.hpp"
#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "net/url.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

constexpr os::Mode kPrivateProgram = 0700;
constexpr std::int64_t kReportedOutput = 600;
/// Runs its arguments, and writes their exit code to the file that stands for its own name.
constexpr const char* kWrapper = R"("$@"; echo $? >"$0"; sync -f "$0")";

struct Run {
  std::string boot;
  Sighting wrapper;

  static void describe(auto& field) {
    field("boot", &Run::boot);
    field("wrapper", &Run::wrapper);
  }
};

std::optional<os::Process> wrapper_of(const Run& run) {
  const std::optional<os::Process> process = os::find_process(run.wrapper.pid);
  return process && run.wrapper.is_of(*process) ? process : std::nullopt;
}

}  // namespace

Scripts::Scripts(const StateDirectory& state, Environment environment, Download download)
    : state_(state), environment_(std::move(environment)), download_(std::move(download)) {
  environment_[std::string(kMarkVariable)] = state.mark_of_scripts();
}

std::optional<message::Prepared> Scripts::advance(const message::Prepare& order) const {
  message::Prepared report{.stage = order.stage};
  for (const LifecycleScript& script : order.scripts) {
    const Result<bool> has_succeeded = advance(script, order);
    if (has_succeeded == false) return std::nullopt;
    if (has_succeeded) continue;
    report.failures.push_back({.script = script.name, .reason = has_succeeded.error().message});
    if (script.on_error != OnError::Continue) break;
  }
  return report;
}

Result<bool> Scripts::advance(const LifecycleScript& script, const message::Prepare& order) const {
  const Run run =
      manifest::from_json<Run>(os::read_file(path_of(script, "run")).value_or("")).value_or(Run{});
  const bool is_of_this_boot = run.boot == state_.boot();
  // In this order: a missing status is final only once the wrapper is known to be gone.
  const std::optional<os::Process> wrapper = is_of_this_boot ? wrapper_of(run) : std::nullopt;
  const std::string status = os::read_file(path_of(script, "status")).value_or("");

  if (status.ends_with('\n') && (is_of_this_boot || script.run_on == RunOn::FirstBoot))
    return status == "0\n" ? Result<bool>(true) : failure_of(script, trim(status));
  if (!is_of_this_boot) {
    WEIR_TRY(start(script, order.caching));
  } else if (!wrapper) {
    WEIR_TRY(conclude(script, "it was killed"));
  } else if (order.timeout.length && os::uptime() > run.wrapper.at.uptime + *order.timeout.length) {
    ::kill(-wrapper->group, SIGKILL);
    WEIR_TRY(conclude(script, fmt::format("it was killed after {}", order.timeout)));
  }
  return false;
}

Result<> Scripts::start(const LifecycleScript& script, Caching caching) const {
  WEIR_TRY(os::make_private_directories(state_.scripts_path()));
  for (const char* extension : {"status", "log"}) WEIR_TRY(os::remove_file(path_of(script, extension)));
  const Result<int> pid = spawn(script, caching);
  const Run run{.boot = state_.boot(), .wrapper = {.pid = pid.value_or(0), .at = Moment::now()}};
  WEIR_TRY(os::replace_file(path_of(script, "run"), manifest::to_json(run)));
  return pid ? Result<>() : conclude(script, pid.error().message);
}

Result<int> Scripts::spawn(const LifecycleScript& script, Caching caching) const {
  std::vector<std::string> command{"/bin/sh", "-c", kWrapper, path_of(script, "status")};
  std::ranges::move(WEIR_TRY(install(script, caching)), std::back_inserter(command));
  std::ranges::copy(script.arguments, std::back_inserter(command));
  os::log_info("running the script \"{}\"", script.name);
  return os::spawn_daemon(
      {.command = command, .environment = environment_, .log_file = path_of(script, "log")});
}

/// Gives the command that runs it.
Result<std::vector<std::string>> Scripts::install(const LifecycleScript& script, Caching caching) const {
  const std::string path = path_of(script, "script");
  std::string content = script.text;
  if (!script.location.empty()) {
    const bool is_cached = caching == Caching::CacheOnce && os::exists(path);
    content = WEIR_TRY(is_cached ? os::read_file(path, kLargestDownload) : download_(script));
  }
  if (const std::string actual = auth::sha256_hex(content);
      !script.checksum.empty() && actual != lower(script.checksum))
    return fail(ErrorCode::Invalid, "its SHA-256 is {}, which is not its checksum", actual);
  WEIR_TRY(os::replace_file(path, content, {.mode = kPrivateProgram}));
  const bool runs_by_itself = content.starts_with("#!") || content.starts_with("\177ELF");
  return runs_by_itself ? std::vector{path} : std::vector<std::string>{"bash", path};
}

Result<> Scripts::conclude(const LifecycleScript& script, std::string_view why) const {
  return os::replace_file(path_of(script, "status"), fmt::format("{}\n", why));
}

Failure Scripts::failure_of(const LifecycleScript& script, std::string_view status) const {
  const std::string log = path_of(script, "log");
  const std::int64_t from = std::max<std::int64_t>(os::file_size(log).value_or(0) - kReportedOutput, 0);
  const std::string output(trim(os::read_range(log, from, kReportedOutput).value_or("")));
  return fail(ErrorCode::Internal, "{}{}{}{}", parse_integer(status) ? "exit code " : "", status,
              output.empty() ? "" : "; its last output: ", output);
}

std::string Scripts::path_of(const LifecycleScript& script, std::string_view extension) const {
  return fmt::format("{}/{}.{}", state_.scripts_path(), net::percent_encode(script.name), extension);
}

}  // namespace weir::agent
