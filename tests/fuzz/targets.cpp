#include "targets.hpp"

#include <cstdlib>
#include <tuple>

#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::fuzz {
namespace {

struct Scratch {
  std::string path = os::environment_variable("TMPDIR").value_or("/tmp") + "/weir-fuzz-XXXXXX";

  Scratch() { ensure(::mkdtemp(path.data()) != nullptr, "a scratch directory can be made"); }
  ~Scratch() { std::ignore = os::remove_tree(path); }
};

}  // namespace

Targets all_targets() {
  Targets all;
  for (const auto some : {text_targets, document_targets, resource_targets, dialect_targets, web_targets,
                          protocol_targets, credential_targets, file_targets, batch_targets, gpu_tool_targets,
                          engine_targets, cloud_targets, trace_targets}) {
    for (const Target& target : some()) all.push_back(target);
  }
  return all;
}

std::vector<std::string_view> parts_of(std::string_view input, std::size_t count) {
  std::vector<std::string_view> parts = split(input, '\f');
  if (parts.size() < count) parts.resize(count, "");
  return parts;
}

const std::string& scratch_directory() {
  static const Scratch kScratch;
  return kScratch.path;
}

std::string write_scratch(std::string_view name, std::string_view content) {
  std::string path = fmt::format("{}/{}", scratch_directory(), name);
  ensure(os::make_private_directories(path.substr(0, path.rfind('/'))) && os::remove_file(path) &&
             os::replace_file(path, content, {.durable = false}),
         "a scratch file can be written");
  return path;
}

}  // namespace weir::fuzz
