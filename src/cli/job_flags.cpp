#include "cli/job_flags.hpp"

#include <sys/stat.h>

#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

struct JobFlag {
  Parameter parameter;
  std::string_view field;
};

constexpr std::array kFlags{
    JobFlag{
        {"--gpus", "[MODEL:]N", "How many GPUs, such as 2 or h100:8. Default 0, which is an auxiliary job."},
        "spec.gpus"},
    JobFlag{{"--cpus", "N", "Default: the node's CPUs in proportion to the GPUs."}, "spec.cpus"},
    JobFlag{{"--memory", "SIZE", "Such as 64Gi. Default: the node's memory in proportion to the GPUs."},
            "spec.memory"},
    JobFlag{{"--time", "DURATION", "The time limit, such as 4h. Default: none."}, "spec.timeLimit"},
    JobFlag{{"--pool", "NAME", "Default: the workspace's default pool."}, "spec.pool"},
    JobFlag{{"--workspace", "NAME", "Default: the only one where you are an editor, or else default."},
            "spec.workspace"},
    JobFlag{{"--priority", "N", "From 1 to 300; larger goes first. Default 101."}, "spec.priority"},
    JobFlag{{"--name", "TEXT", "A name for people."}, "spec.displayName"},
    JobFlag{{"--env", "K=V", "Sets a variable, on top of your environment. May be repeated.", Count::Any},
            "spec.env"},
    JobFlag{{"--directory", "DIR", "Where to run. Default: here."}, "spec.directory"},
    JobFlag{{"--retries", "N", "How many times to run it again if it fails. Default 0."}, "spec.retries"},
    JobFlag{{"--array", "RANGE", "One job for each index, such as 0-199, or 0-199%16 for 16 at a time."},
            "spec.array"},
    JobFlag{{"--signal", "NAME", "The warning before it is killed, such as USR1. Default TERM."},
            "spec.signal"},
    JobFlag{{"--grace", "DURATION",
             "Warn this long before the time limit, and before a cancellation kills it. The pool caps it."},
            "spec.grace"},
    JobFlag{{"--idempotency-key", "TEXT", "Submitting twice with one key makes one job."},
            "spec.idempotencyKey"}};

Result<Signal> parse_signal(std::string_view text) {
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return parse<Signal>(name.starts_with("SIG") ? name.substr(3) : name);
}

Checked<Environment> explicit_variables(const Arguments& arguments) {
  Environment variables;
  for (const std::string& assignment : arguments.texts("--env")) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos)
      return wrong_usage("--env: write NAME=VALUE; your environment is passed on already");
    variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return variables;
}

Umask own_umask() {
  // It can be read only by setting it.
  const mode_t bits = ::umask(0);
  ::umask(bits);
  return {.bits = bits};
}

Environment inherited_variables() {
  Environment variables = os::environment();
  std::erase_if(variables, [](const auto& variable) {
    const auto& [name, value] = variable;
    if (name.empty() || name.starts_with("WEIR_")) return true;
    if (is_utf8(name) && is_utf8(value)) return false;
    notify(fmt::format("the job does not get the variable {}, since that is not UTF-8", in_quotes(name)));
    return true;
  });
  return variables;
}

/// JSON cannot carry other bytes, and a job must never run a changed command.
Checked<> check_utf8(const Arguments& arguments, const JobSpec& spec) {
  for (const std::string& word : spec.command) {
    if (!is_utf8(word))
      return wrong_usage("the argument {} is not UTF-8; put it in a script", in_quotes(word));
  }
  if (!is_utf8(spec.directory))
    return wrong_usage("the directory {} is not UTF-8", in_quotes(spec.directory));
  for (const JobFlag& flag : kFlags) {
    if (!std::ranges::all_of(arguments.texts(flag.parameter.names), is_utf8))
      return wrong_usage("{}: this is not UTF-8", flag.parameter.names);
  }
  return {};
}

}  // namespace

std::vector<Parameter> job_flags() {
  std::vector<Parameter> parameters;
  for (const JobFlag& flag : kFlags) parameters.push_back(flag.parameter);
  return parameters;
}

Checked<JobSpec> job_from(const Arguments& arguments) {
  JobSpec spec{.command = arguments.command(),
               .display_name = arguments.text("--name"),
               .pool = arguments.text("--pool"),
               .workspace = arguments.text("--workspace"),
               .idempotency_key = arguments.text("--idempotency-key")};
  spec.priority = WEIR_TRY(arguments.get("--priority", parse_count)).value_or(spec.priority);
  spec.gpus = WEIR_TRY(arguments.get("--gpus", parse_gpus)).value_or(spec.gpus);
  spec.cpus = WEIR_TRY(arguments.get<Cpus>("--cpus"));
  spec.memory = WEIR_TRY(arguments.get<Bytes>("--memory"));
  spec.time_limit = WEIR_TRY(arguments.get<Timeout>("--time")).value_or(spec.time_limit);
  spec.signal = WEIR_TRY(arguments.get("--signal", parse_signal)).value_or(spec.signal);
  spec.grace = WEIR_TRY(arguments.get<Duration>("--grace"));
  spec.retries = WEIR_TRY(arguments.get("--retries", parse_count)).value_or(spec.retries);
  spec.array = WEIR_TRY(arguments.get<ArrayRange>("--array"));
  spec.directory =
      WEIR_TRY(os::absolute_path(arguments.has("--directory") ? arguments.text("--directory") : "."));
  spec.umask = own_umask();
  spec.env = WEIR_TRY(explicit_variables(arguments));
  WEIR_TRY(check_utf8(arguments, spec));
  spec.inherited_env = inherited_variables();
  return spec;
}

Error in_terms_of_flags(Error error) {
  constexpr std::string_view kLocation = "request:1: ";
  if (error.message.starts_with(kLocation)) error.message.erase(0, kLocation.size());
  const auto* flag = std::ranges::find_if(kFlags, [&](const JobFlag& each) {
    return error.field == each.field || error.field.starts_with(fmt::format("{}.", each.field));
  });
  if (flag != kFlags.end() && error.message.starts_with(error.field))
    error.message.replace(0, error.field.size(), flag->parameter.names);
  return error;
}

}  // namespace weir::cli
