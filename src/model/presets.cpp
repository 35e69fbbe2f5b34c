#include "model/presets.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

/// An engine's flags, each empty if it has none for the purpose. One without hyphens is a variable.
struct Engine {
  /// Words, as on the PATH of a node and as in the engine's own image if it is not on the PATH there.
  std::string_view program;
  std::string_view program_in_image;
  std::string_view health_path = "/health";
  std::string_view host;
  std::string_view port;
  /// For a model that is a name, and for one that is a path. Empty if it follows the program.
  std::string_view model;
  std::string_view model_path;
  std::string_view gpus;
  std::string_view revision;
  std::string_view file;
  std::string_view served_name;
  std::string_view context_length;
  std::string_view dtype;
  std::string_view quantization;
  std::string_view concurrency;
  std::string_view trust_remote_code;
};

constexpr std::array kEngines{
    Engine{.program = "vllm serve",
           .host = "--host",
           .port = "--port",
           .gpus = "--tensor-parallel-size",
           .revision = "--revision",
           .served_name = "--served-model-name",
           .context_length = "--max-model-len",
           .dtype = "--dtype",
           .quantization = "--quantization",
           .concurrency = "--max-num-seqs",
           .trust_remote_code = "--trust-remote-code"},
    Engine{.program = "text-generation-launcher",
           .program_in_image = "/tgi-entrypoint.sh",
           .host = "--hostname",
           .port = "--port",
           .model = "--model-id",
           .model_path = "--model-id",
           .gpus = "--num-shard",
           .revision = "--revision",
           .context_length = "--max-total-tokens",
           .dtype = "--dtype",
           .quantization = "--quantize",
           .concurrency = "--max-concurrent-requests",
           .trust_remote_code = "--trust-remote-code"},
    Engine{.program = "python3 -m sglang.launch_server",
           .host = "--host",
           .port = "--port",
           .model = "--model-path",
           .model_path = "--model-path",
           .gpus = "--tp-size",
           .revision = "--revision",
           .served_name = "--served-model-name",
           .context_length = "--context-length",
           .dtype = "--dtype",
           .quantization = "--quantization",
           .concurrency = "--max-running-requests",
           .trust_remote_code = "--trust-remote-code"},
    Engine{.program = "llama-server",
           .program_in_image = "/app/llama-server",
           .host = "--host",
           .port = "--port",
           .model = "--hf-repo",
           .model_path = "--model",
           .file = "--hf-file",
           .served_name = "--alias",
           .context_length = "--ctx-size",
           .concurrency = "--parallel"},
    Engine{
        .health_path = "/", .context_length = "OLLAMA_CONTEXT_LENGTH", .concurrency = "OLLAMA_NUM_PARALLEL"},
    Engine{.program = "text-embeddings-router",
           .host = "--hostname",
           .port = "--port",
           .model = "--model-id",
           .model_path = "--model-id",
           .revision = "--revision",
           .served_name = "--served-model-name",
           .dtype = "--dtype",
           .concurrency = "--max-concurrent-requests"},
    Engine{.health_path = ""}};
static_assert(kEngines.size() == names(PresetEngine{}).size());

/// Requests come from the replica's own node, and others on the network must not get past Weir's keys.
constexpr std::string_view kHost = "127.0.0.1";

/// Ollama pulls only through a server. One at another address keeps the replica from seeming healthy early.
constexpr std::string_view kOllamaScript =
    R"(address=$OLLAMA_HOST; export OLLAMA_HOST=127.0.0.2:${address##*:}
ollama serve & puller=$!
until ollama list >/dev/null 2>&1; do kill -0 $puller || exit 1; sleep 1; done
ollama pull "$1" || exit
kill $puller; wait $puller; shift
OLLAMA_HOST=$address exec ollama serve "$@")";

const Engine& engine_of(PresetEngine engine) {
  return kEngines.at(std::to_underlying(engine));
}

struct Setting {
  std::string_view field;
  std::string_view flag;
  /// Nothing if the flag takes none.
  std::optional<std::string> value;
};

/// Those that the preset gives.
std::vector<Setting> settings_of(const Preset& preset) {
  const Engine& engine = engine_of(preset.engine);
  const auto text_of = [](std::optional<int> number) { return number ? std::to_string(*number) : ""; };
  std::vector<Setting> settings{
      {"revision", engine.revision, preset.revision},
      {"file", engine.file, preset.file},
      {"servedName", engine.served_name, preset.served_name},
      {"contextLength", engine.context_length, text_of(preset.context_length)},
      {"dtype", engine.dtype, preset.dtype},
      {"quantization", engine.quantization, preset.quantization},
      {"maxConcurrentRequests", engine.concurrency, text_of(preset.max_concurrent_requests)}};
  std::erase_if(settings, [](const Setting& setting) { return setting.value == ""; });
  if (preset.trust_remote_code)
    settings.push_back({"trustRemoteCode", engine.trust_remote_code, std::nullopt});
  return settings;
}

void add(JobSpec& job, std::string_view flag, std::optional<std::string> value) {
  if (!flag.empty() && !flag.starts_with('-')) {
    job.env.try_emplace(std::string(flag), value.value_or(""));
    return;
  }
  if (!flag.empty()) job.command.emplace_back(flag);
  if (value) job.command.push_back(*std::move(value));
}

void start_command(const Preset& preset, JobSpec& job) {
  if (preset.engine == PresetEngine::Ollama) {
    job.command = {"sh", "-c", std::string(kOllamaScript), "ollama", preset.model};
    add(job, "OLLAMA_HOST", fmt::format("{}:{}", kHost, kPortMark));
    return;
  }
  const Engine& engine = engine_of(preset.engine);
  const bool is_elsewhere = !job.image.empty() && !engine.program_in_image.empty();
  for (const std::string_view word : split(is_elsewhere ? engine.program_in_image : engine.program, ' '))
    job.command.emplace_back(word);
  add(job, preset.model.starts_with('/') ? engine.model_path : engine.model, preset.model);
  add(job, engine.host, std::string(kHost));
  add(job, engine.port, std::string(kPortMark));
  const int gpus = devices_of(job.gpus.count);
  if (gpus > 1 && !engine.gpus.empty()) add(job, engine.gpus, std::to_string(gpus));
  if (preset.engine == PresetEngine::LlamaCpp && !job.request().is_auxiliary())
    add(job, "--n-gpu-layers", "999");
}

}  // namespace

Result<> check_preset(const ServiceSpec& spec) {
  const Preset& preset = spec.preset.value();
  const bool is_custom = preset.engine == PresetEngine::Custom;
  if (preset.model.empty() || preset.model.starts_with('-'))
    return fail_at("spec.preset.model", "{} is not the name of a model", in_quotes(preset.model));
  if (!is_custom && !spec.command.empty())
    return fail_at("spec.command",
                   "the preset gives the command; add to it with preset.arguments, or use the engine custom");
  if (preset.context_length.value_or(1) < 1)
    return fail_at("spec.preset.contextLength", "must be at least 1");
  if (preset.max_concurrent_requests.value_or(1) < 1)
    return fail_at("spec.preset.maxConcurrentRequests", "must be at least 1");
  const std::vector<std::string_view> unknown = unknown_settings(preset);
  if (unknown.empty()) return {};
  return fail_at(fmt::format("spec.preset.{}", unknown.front()), "the engine {} has no such setting",
                 preset.engine);
}

std::vector<std::string_view> unknown_settings(const Preset& preset) {
  std::vector<std::string_view> fields;
  for (const Setting& setting : settings_of(preset)) {
    if (setting.flag.empty()) fields.push_back(setting.field);
  }
  return fields;
}

void apply_preset(const Preset& preset, JobSpec& job) {
  if (preset.engine == PresetEngine::Custom) {
    for (std::string& word : job.command) word = replaced(word, "$(MODEL)", preset.model);
    add(job, "MODEL", preset.model);
  } else {
    start_command(preset, job);
  }
  for (Setting& setting : settings_of(preset)) add(job, setting.flag, std::move(setting.value));
  if (!job.command.empty())
    job.command.insert(job.command.end(), preset.arguments.begin(), preset.arguments.end());
}

std::string_view health_path(PresetEngine engine) {
  return engine_of(engine).health_path;
}

}  // namespace weir
