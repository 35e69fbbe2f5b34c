#include "model/job_spec.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kMostRetries = 100;
constexpr std::size_t kLongestLabel = 256;
constexpr std::size_t kLongestPath = 4096;
/// Half of what Linux allows a program by default, and small enough for any escaping to fit one agent
/// message.
constexpr std::size_t kLargestCommand = 1 << 20;
/// What the kernel and JSON each spend on one string besides its bytes.
constexpr std::size_t kOverheadPerString = 16;

bool is_reserved_variable(std::string_view name) {
  static constexpr auto kSetByWeir =
      words("CUDA_VISIBLE_DEVICES", "WEIR_JOB_ID", "WEIR_ATTEMPT", "WEIR_ARRAY_INDEX", "WEIR_NODE");
  return std::ranges::count(kSetByWeir, name) > 0;
}

Result<std::size_t> check_environment(const Environment& environment, const std::string& field) {
  std::size_t size = 0;
  for (const auto& [name, value] : environment) {
    // What follows an equals sign was meant as the value, which may be a secret.
    if (const std::size_t equals = name.find('='); equals != std::string::npos) {
      return fail_at(field, "the name {} must not contain an equals sign; write NAME: value",
                     in_quotes(name.substr(0, equals) + "=..."));
    }
    if (name.empty() || name.contains('\0') || name.size() > kLongestPath) {
      return fail_at(field, "{} is not the name of a variable", in_quotes(name));
    }
    WEIR_TRY(check_text(value, kLongestArgument - name.size() - 1, fmt::format("{}.{}", field, name)));
    size += name.size() + value.size() + kOverheadPerString;
  }
  return size;
}

Result<> check_command(const JobSpec& spec) {
  if (spec.command.empty() || spec.command.front().empty())
    return fail_at("spec.command", "name a program to run");
  std::size_t size = WEIR_TRY(check_environment(spec.env, "spec.env"));
  size += WEIR_TRY(check_environment(spec.inherited_env, "spec.inheritedEnv"));
  for (const std::string& argument : spec.command) {
    WEIR_TRY(check_text(argument, kLongestArgument, "spec.command"));
    size += argument.size() + kOverheadPerString;
  }
  if (size > kLargestCommand)
    return fail_at("spec.command", "the command and its environment are larger than 1 MiB");
  for (const auto& [name, value] : spec.env) {
    if (is_reserved_variable(name)) return fail_at("spec.env." + name, "Weir sets this variable itself");
  }
  WEIR_TRY(check_text(spec.directory, kLongestPath, "spec.directory"));
  if (!spec.directory.empty() && !spec.directory.starts_with('/'))
    return fail_at("spec.directory", "must be an absolute path");
  return {};
}

}  // namespace

Result<> complete(JobSpec& spec) {
  std::erase_if(spec.inherited_env, [](const auto& variable) { return variable.first.starts_with("WEIR_"); });
  WEIR_TRY(check_command(spec));
  WEIR_TRY(check_text(spec.display_name, kLongestLabel, "spec.displayName"));
  WEIR_TRY(check_text(spec.idempotency_key, kLongestLabel, "spec.idempotencyKey"));
  WEIR_TRY(check_text(spec.gpus.model, kLongestLabel, "spec.gpus.model"));
  if (spec.priority < 1 || spec.priority > kHighestPriority)
    return fail_at("spec.priority", "must be from 1 to {}", kHighestPriority);
  if (spec.gpus.count < 0 || spec.gpus.count > kMostGpusPerNode)
    return fail_at("spec.gpus.count", "must be from 0 to {}", kMostGpusPerNode);
  if (spec.gpus.count == 0 && !spec.gpus.model.empty())
    return fail_at("spec.gpus.count", "ask for at least one GPU, or name no model");
  if (spec.retries < 0 || spec.retries > kMostRetries)
    return fail_at("spec.retries", "must be from 0 to {}", kMostRetries);
  if (spec.time_limit.length == 0ms)
    return fail_at("spec.timeLimit", "must be more than 0; for no limit, leave it out or write never");
  return {};
}

}  // namespace weir
