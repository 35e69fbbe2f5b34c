#include <gmock/gmock.h>

#include "model/service.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

/// The command on two GPUs, or the field at fault.
std::string command_of(Preset preset, ReplicaSpec each = {}) {
  ServiceSpec spec{std::move(each)};
  spec.gpus.count = whole_gpus(2);
  spec.preset = std::move(preset);
  const Result<> sound = complete(spec);
  return sound ? join(job_of(spec).command, " ") : sound.error().field;
}

TEST(Presets, EachEngineIsToldInItsOwnWords) {
  EXPECT_EQ(
      command_of(
          {.engine = PresetEngine::Vllm, .model = "a/b", .trust_remote_code = true, .arguments = {"-x"}}),
      "vllm serve a/b --host 127.0.0.1 --port $(PORT) --tensor-parallel-size 2 --trust-remote-code -x");
  EXPECT_EQ(command_of({.engine = PresetEngine::Tgi, .model = "a/b", .quantization = "awq"}),
            "text-generation-launcher --model-id a/b --hostname 127.0.0.1 --port $(PORT) --num-shard 2 "
            "--quantize awq");
  EXPECT_EQ(command_of({.engine = PresetEngine::Sglang, .model = "a/b"}),
            "python3 -m sglang.launch_server --model-path a/b --host 127.0.0.1 --port $(PORT) --tp-size 2");
  EXPECT_EQ(
      command_of({.engine = PresetEngine::LlamaCpp, .model = "a/b", .file = "q4.gguf"}),
      "llama-server --hf-repo a/b --host 127.0.0.1 --port $(PORT) --n-gpu-layers 999 --hf-file q4.gguf");
  EXPECT_EQ(command_of({.engine = PresetEngine::LlamaCpp, .model = "/m.gguf"}, {.image = "llama"}),
            "/app/llama-server --model /m.gguf --host 127.0.0.1 --port $(PORT) --n-gpu-layers 999");
  EXPECT_EQ(command_of({.engine = PresetEngine::Tei, .model = "a/b", .revision = "v2"}),
            "text-embeddings-router --model-id a/b --hostname 127.0.0.1 --port $(PORT) --revision v2");
  EXPECT_EQ(
      command_of({.engine = PresetEngine::Custom, .model = "a/b"}, {.command = {"serve", "--m=$(MODEL)"}}),
      "serve --m=a/b");
}

TEST(Presets, OllamaGetsItsModelAsAnArgumentAndItsSettingsAsVariables) {
  ServiceSpec spec;
  spec.preset = {.engine = PresetEngine::Ollama, .model = "$(rm x)", .context_length = 4096};
  const JobSpec job = job_of(spec);
  EXPECT_EQ(job.command.back(), "$(rm x)");
  EXPECT_EQ(job.env, (Environment{{"OLLAMA_CONTEXT_LENGTH", "4096"}, {"OLLAMA_HOST", "127.0.0.1:$(PORT)"}}));
  EXPECT_EQ(health_path(spec), "/");
}

TEST(Presets, WhatAnEngineCannotBeToldIsRefused) {
  EXPECT_EQ(command_of({.engine = PresetEngine::Ollama, .model = "m", .dtype = "half"}), "spec.preset.dtype");
  EXPECT_EQ(command_of({.engine = PresetEngine::Vllm, .model = "--help"}), "spec.preset.model");
  EXPECT_EQ(command_of({.engine = PresetEngine::Vllm, .model = "m"}, {.command = {"vllm"}}), "spec.command");
  EXPECT_EQ(command_of({.engine = PresetEngine::Custom, .model = "m"}), "spec.command");
}

}  // namespace
}  // namespace weir
