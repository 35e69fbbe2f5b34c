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
    JobFlag{{"--template", "NAME",
             "Gives what the other flags leave out. Default: the workspace's defaultTemplate."},
            "spec.template"},
    JobFlag{{"--gpus", "[MODEL:]N",
             "Per node, such as 2 or h100:8. 0.25 is a share of one GPU, and share is the smallest that "
             "gives --gpu-memory and --tflops. Default 0, which is an auxiliary job."},
            "spec.gpus"},
    JobFlag{{"--nodes", "N", "Runs the command on this many nodes, all or nothing."}, "spec.nodes"},
    JobFlag{{"--total-gpus", "[MODEL:]N",
             "Instead of --gpus and --nodes: whole nodes, plus one for the remainder."},
            "spec.totalGpus"},
    JobFlag{{"--gpu-memory", "SIZE", "The least that each GPU, or the share, must give, such as 20Gi."},
            "spec.gpus.memory"},
    JobFlag{{"--tflops", "N", "The least dense FP16 TFLOPS that each GPU, or the share, must give."},
            "spec.gpus.tflops"},
    JobFlag{{"--cpus", "N", "Per node. Default: the node's CPUs in proportion to the GPUs."}, "spec.cpus"},
    JobFlag{
        {"--memory", "SIZE", "Per node, such as 64Gi. Default: the node's memory in proportion to the GPUs."},
        "spec.memory"},
    JobFlag{{"--arch", "NAME", "Of the nodes' CPUs: amd64 (x86_64) or arm64 (aarch64). Default: any."},
            "spec.architecture"},
    JobFlag{{"--selector", "K=V",
             "A label that its nodes must have; V may be several, joined by |. May be repeated.", Count::Any},
            "spec.nodeSelector"},
    JobFlag{{"--instance-type", "NAME", "The only type of node to use."}, "spec.instanceType"},
    JobFlag{{"--group", "NAME", "The only node group of the pool to use."}, "spec.nodeGroup"},
    JobFlag{{"--idle-timeout", "DURATION",
             "Warn, and then stop it, once all its GPUs have been idle for this long; or never."},
            "spec.idleTimeout"},
    JobFlag{{"--enforce-idle-timeout", "BOOL", "With false, an idle job is only warned. Default true."},
            "spec.enforceIdleTimeout"},
    JobFlag{{"--time", "DURATION",
             "The time limit of each attempt, or a lease's length, such as 4h. Default: the pool's."},
            "spec.timeLimit"},
    JobFlag{{"--pool", "NAME", "Default: the workspace's default pool."}, "spec.pool"},
    JobFlag{{"--workspace", "NAME", "Default: the only one where you are an editor, or else default."},
            "spec.workspace"},
    JobFlag{{"--priority", "N", "From 1 to 300; larger goes first. Default: the pool's, or 101."},
            "spec.priority"},
    JobFlag{{"--no-preempt", "", "Never stop it to make room. It then cannot borrow, and may wait longer."},
            "spec.preemptible"},
    JobFlag{{"--preemptible", "", "The opposite, for a lease or against a template."}, "spec.preemptible"},
    JobFlag{
        {"--may-preempt", "BOOL", "With false, it waits for jobs of lower priority to end. Default true."},
        "spec.mayPreempt"},
    JobFlag{
        {"--after-ok", "ID",
         "Wait until this job or array has succeeded. May be repeated, or a list such as 7,8.", Count::Any},
        "spec.afterOk"},
    JobFlag{{"--burst-after", "DURATION",
             "Use rented nodes once its wait for owned ones, so far or estimated, exceeds this; or never. "
             "Default: the pool's."},
            "spec.burstAfter"},
    JobFlag{{"--max-cost", "AMOUNT",
             "The most that rented nodes may charge it, over all attempts. It is stopped before that."},
            "spec.maxCost"},
    JobFlag{{"--name", "TEXT", "A name for people."}, "spec.displayName"},
    JobFlag{{"--env", "K=V", "Sets a variable, on top of your environment. May be repeated.", Count::Any},
            "spec.env"},
    JobFlag{{"--directory", "DIR", "Where to run, or '~' for the account's home on the node. Default: here."},
            "spec.directory"},
    JobFlag{{"--secret", "[VAR=]NAME", "Sets a variable to a secret: see `weir secret set`. May be repeated.",
             Count::Any},
            "spec.secrets"},
    JobFlag{{"--image", "NAME", "Runs it in a container of this image, without your environment."},
            "spec.image"},
    JobFlag{{"--mount", "SOURCE[:TARGET][:ro]", "For the container, if the pool allows it. May be repeated.",
             Count::Any},
            "spec.mounts"},
    JobFlag{{"--shm-size", "SIZE", "Of the container's /dev/shm. Default: the pool's."}, "spec.shmSize"},
    JobFlag{{"--upload", "", "Sends the directory, without what .gitignore names, and runs it in a copy."},
            "spec.upload"},
    JobFlag{{"--output", "PATH",
             "A file or folder in its directory to keep for `weir fetch`. May be repeated.", Count::Any},
            "spec.outputs"},
    JobFlag{{"--checkpoint", "DIR",
             "A folder in its directory to save while it runs, and to restore for the next attempt."},
            "spec.checkpoint"},
    JobFlag{{"--checkpoint-every", "DURATION", "Default 10m."}, "spec.checkpointEvery"},
    JobFlag{{"--retries", "N", "How many times to run it again if it fails. Default 0."}, "spec.retries"},
    JobFlag{{"--array", "RANGE", "One job for each index, such as 0-199, or 0-199%16 for 16 at a time."},
            "spec.array"},
    JobFlag{{"--signal", "NAME", "The warning before it is killed, such as USR1. Default TERM."},
            "spec.signal"},
    JobFlag{{"--grace", "DURATION",
             "Warn this long before the time limit, and before a preemption or cancellation kills it. The "
             "pool caps it."},
            "spec.grace"},
    JobFlag{{"--idempotency-key", "TEXT", "Submitting twice with one key makes one job."},
            "spec.idempotencyKey"}};

Result<Gpus> parse_total(std::string_view text) {
  const Result<GpuRequest> total = parse_gpu_request(text);
  if (!total || total->share || total->count != whole_gpus(devices_of(total->count)))
    return fail(ErrorCode::Invalid, "{} is not a whole number of GPUs; write it like 20 or h100:20",
                in_quotes(text));
  return Gpus{.model = total->model, .count = devices_of(total->count)};
}

Result<Signal> parse_signal(std::string_view text) {
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return parse<Signal>(name.starts_with("SIG") ? name.substr(3) : name);
}

Result<Architecture> parse_architecture(std::string_view text) {
  const std::string name = lower(text);
  if (name == "x86_64" || name == "x86-64") return Architecture::Amd64;
  if (name == "aarch64") return Architecture::Arm64;
  return parse<Architecture>(name);
}

Result<bool> parse_bool(std::string_view text) {
  constexpr auto kWords = words("false", "true", "no", "yes");
  return WEIR_TRY(choose(lower(text), kWords)) % 2 == 1;
}

Checked<> read_gpus(const Arguments& arguments, JobSpec& spec) {
  spec.gpus = WEIR_TRY(arguments.get("--gpus", parse_gpu_request)).value_or(GpuRequest{});
  spec.nodes = WEIR_TRY(arguments.get("--nodes", parse_count));
  if (const auto total = WEIR_TRY(arguments.get("--total-gpus", parse_total))) {
    if (arguments.has("--gpus") || spec.nodes)
      return wrong_usage("--total-gpus takes the place of --gpus and --nodes; give one or the other");
    spec.total_gpus = total->count;
    spec.gpus.model = total->model;
  }
  spec.gpus.memory = WEIR_TRY(arguments.get<Bytes>("--gpu-memory"));
  spec.gpus.tflops = WEIR_TRY(arguments.get("--tflops", parse_count));
  const bool has_least = spec.gpus.memory || spec.gpus.tflops;
  // A template may give the rest.
  if (arguments.has("--template")) return {};
  if (spec.gpus.share && !has_least) return wrong_usage("--gpus share needs --gpu-memory or --tflops");
  if (has_least && spec.request().is_auxiliary())
    return wrong_usage("--gpu-memory and --tflops say what a GPU must give; add --gpus 1, or --gpus share");
  return {};
}

Checked<Labels> selector(const Arguments& arguments) {
  Labels labels;
  for (const std::string& pair : arguments.texts("--selector")) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos)
      return wrong_usage("--selector: write KEY=VALUE, not {}", in_quotes(pair));
    const std::string key = pair.substr(0, equals);
    if (!labels.emplace(key, pair.substr(equals + 1)).second)
      return wrong_usage("--selector: {} is given twice; for either value, write 'KEY=A|B'", in_quotes(key));
  }
  return labels;
}

Checked<std::vector<JobId>> dependencies(const Arguments& arguments) {
  std::vector<JobId> ids;
  for (const std::string& list : arguments.texts("--after-ok")) {
    for (const std::string_view text : split(list, ',')) {
      const Result<JobId> id = parse<JobId>(trim(text));
      if (!id) return wrong_usage("--after-ok: {}", id.error().message);
      ids.push_back(*id);
    }
  }
  return ids;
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

Checked<SecretNames> secrets(const Arguments& arguments) {
  SecretNames names;
  for (const std::string& word : arguments.texts("--secret")) {
    const std::size_t equals = word.find('=');
    const std::string variable = word.substr(0, equals);
    if (!names.emplace(variable, word.substr(equals + 1)).second)
      return wrong_usage("--secret: {} is given twice", in_quotes(variable));
  }
  return names;
}

Checked<> read_policy(const Arguments& arguments, JobOrder& order) {
  JobSpec& spec = order.spec;
  if (arguments.has("--no-preempt") && arguments.has("--preemptible"))
    return wrong_usage("--no-preempt and --preemptible are opposites; give one");
  spec.preemptible = !arguments.has("--no-preempt");
  spec.may_preempt = WEIR_TRY(arguments.get("--may-preempt", parse_bool)).value_or(spec.may_preempt);
  spec.retries = WEIR_TRY(arguments.get("--retries", parse_count)).value_or(spec.retries);
  spec.idle_timeout = WEIR_TRY(arguments.get<Timeout>("--idle-timeout"));
  spec.enforce_idle_timeout = WEIR_TRY(arguments.get("--enforce-idle-timeout", parse_bool));
  for (const auto& [flag, field] : {std::pair("--preemptible", "preemptible"),
                                    {"--may-preempt", "mayPreempt"},
                                    {"--retries", "retries"},
                                    {"--gpus", "gpus.count"}}) {
    if (arguments.has(flag)) order.stated.emplace(field);
  }
  return {};
}

Checked<> read_files(const Arguments& arguments, JobSpec& spec) {
  if (const std::string directory = arguments.text("--directory"); directory != "~") {
    spec.directory = WEIR_TRY(os::absolute_path(arguments.has("--directory") ? directory : "."));
  } else if (arguments.has("--upload")) {
    return wrong_usage("--upload sends a directory of this machine, and --directory '~' is one on the node");
  }
  spec.outputs = arguments.texts("--output");
  spec.checkpoint = arguments.text("--checkpoint");
  spec.checkpoint_every = WEIR_TRY(arguments.get<Duration>("--checkpoint-every"));
  spec.image = arguments.text("--image");
  spec.shm_size = WEIR_TRY(arguments.get<Bytes>("--shm-size"));
  for (const std::string& text : arguments.texts("--mount")) {
    const Result<Mount> mount = parse<Mount>(text);
    if (!mount) return wrong_usage("--mount: {}", mount.error().message);
    spec.mounts.push_back(*mount);
  }
  return {};
}

/// Only what is stated, or differs from its default: the rest is a template's to give.
template <class Record>
void write_stated(manifest::JsonWriter& out, const Record& record, const Stated& stated,
                  std::string_view prefix) {
  const Record defaults{};
  out.begin_map();
  manifest::for_each_field<Record>([&]<class Member>(const manifest::Field& field, Member Record::* member) {
    if constexpr (std::same_as<Member, GpuRequest>) {
      out.key(field.name);
      write_stated(out, record.*member, stated, "gpus.");
    } else if (record.*member != defaults.*member ||
               stated.contains(fmt::format("{}{}", prefix, field.name))) {
      out.key(field.name);
      manifest::write(out, record.*member);
    }
  });
  out.end_map();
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

/// How much of the path `field` the flag stands for.
std::size_t covered(const JobFlag& flag, std::string_view field) {
  if (!field.starts_with(flag.field)) return 0;
  const std::string_view rest = field.substr(flag.field.size());
  return rest.empty() || rest.starts_with('.') || rest.starts_with('[') ? flag.field.size() : 0;
}

}  // namespace

std::vector<Parameter> job_flags() {
  std::vector<Parameter> parameters;
  for (const JobFlag& flag : kFlags) parameters.push_back(flag.parameter);
  return parameters;
}

Checked<JobOrder> job_from(const Arguments& arguments) {
  JobOrder order{.wants_upload = arguments.has("--upload")};
  JobSpec& spec = order.spec = {.command = arguments.command(),
                                .display_name = arguments.text("--name"),
                                .pool = arguments.text("--pool"),
                                .workspace = arguments.text("--workspace"),
                                .idempotency_key = arguments.text("--idempotency-key"),
                                .template_name = arguments.text("--template"),
                                .node_group = arguments.text("--group"),
                                .instance_type = arguments.text("--instance-type")};
  spec.priority = WEIR_TRY(arguments.get("--priority", parse_count));
  WEIR_TRY(read_gpus(arguments, spec));
  spec.cpus = WEIR_TRY(arguments.get<Cpus>("--cpus"));
  spec.memory = WEIR_TRY(arguments.get<Bytes>("--memory"));
  spec.time_limit = WEIR_TRY(arguments.get<Timeout>("--time"));
  spec.burst_after = WEIR_TRY(arguments.get<Timeout>("--burst-after"));
  spec.max_cost = WEIR_TRY(arguments.get<Money>("--max-cost"));
  spec.architecture = WEIR_TRY(arguments.get("--arch", parse_architecture));
  spec.node_selector = WEIR_TRY(selector(arguments));
  WEIR_TRY(read_policy(arguments, order));
  spec.after_ok = WEIR_TRY(dependencies(arguments));
  spec.signal = WEIR_TRY(arguments.get("--signal", parse_signal)).value_or(spec.signal);
  spec.grace = WEIR_TRY(arguments.get<Duration>("--grace"));
  spec.array = WEIR_TRY(arguments.get<ArrayRange>("--array"));
  WEIR_TRY(read_files(arguments, spec));
  spec.secrets = WEIR_TRY(secrets(arguments));
  spec.umask = own_umask();
  spec.env = WEIR_TRY(explicit_variables(arguments));
  WEIR_TRY(check_utf8(arguments, spec));
  spec.inherited_env = inherited_variables();
  return order;
}

Checked<manifest::Value> post_job(Client& client, std::string path, const JobOrder& order) {
  manifest::JsonWriter spec;
  write_stated(spec, order.spec, order.stated, "");
  const std::string body =
      fmt::format(R"({{"apiVersion":"{}","kind":"{}","spec":{}}})", kApiVersion, JobSpec::kKind, spec.take());
  Checked<manifest::Value> reply = client.fetch({.method = "POST", .path = std::move(path), .body = body});
  if (!reply) reply.error().error = in_terms_of_flags(std::move(reply.error().error));
  return reply;
}

Error in_terms_of_flags(Error error) {
  constexpr std::string_view kLocation = "request:1: ";
  if (error.message.starts_with(kLocation)) error.message.erase(0, kLocation.size());
  // The fields of a JobUpdate are those of the spec.
  const std::string field = error.field.starts_with("spec.") ? error.field : "spec." + error.field;
  const auto* flag =
      std::ranges::max_element(kFlags, {}, [&](const JobFlag& each) { return covered(each, field); });
  if (covered(*flag, field) == 0) return error;
  if (const std::string blame = error.field + ": "; error.message.starts_with(blame))
    error.message.erase(0, blame.size());
  error.message = fmt::format("{}: {}", flag->parameter.names, error.message);
  return error;
}

}  // namespace weir::cli
