// Values that are one word or one line.

#include "model/text.hpp"

#include <algorithm>

#include "model/array_range.hpp"
#include "model/container.hpp"
#include "model/demand.hpp"
#include "model/ec2_shapes.hpp"
#include "model/gpu_models.hpp"
#include "model/ids.hpp"
#include "model/paths.hpp"
#include "model/process.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

template <class T>
bool reads_back(std::string_view input) {
  const Result<T> value = parse<T>(input);
  if (!value) ensure(printable(value.error().message) == value.error().message, "an error is printable");
  if (value) ensure(parse<T>(to_text(*value)) == value, "what is printed reads as the same value");
  return value.has_value();
}

template <class... T>
bool any_reads_back(std::string_view input) {
  return (static_cast<int>(reads_back<T>(input)) + ...) > 0;
}

bool times(std::string_view input) {
  const Result<Period> month = parse_month(input);
  if (month) ensure(month->from < month->to, "a month has a length");
  return any_reads_back<Duration, Timeout, Time>(input) || month;
}

bool array_range(std::string_view input) {
  if (!reads_back<ArrayRange>(input)) return false;
  const std::vector<int> indexes = parse<ArrayRange>(input)->indexes();
  ensure(!indexes.empty() && indexes.size() <= kLargestArray, "an array has from 1 to the most elements");
  ensure(indexes.front() >= 0 && indexes.back() <= kLargestIndex, "its indexes are in range");
  return true;
}

bool paths(std::string_view input) {
  if (const std::optional<std::string> path = normal_path(input)) {
    ensure(normal_path(*path) == path, "a normal path stays as it is");
    ensure(std::ranges::count(split(*path, '/'), "..") == 0, "a normal path never leads up");
  }
  return reads_back<Mount>(input);
}

/// What is asked for, and a GPU's own name.
bool gpu_names(std::string_view input) {
  const auto parts = parts_of(input, 2);
  const Result<Gpus> gpus = parse_gpus(parts[0]);
  if (gpus) ensure(parse_gpus(print_gpus(*gpus)) == gpus, "GPUs read as they are printed");
  const Result<GpuRequest> request = parse_gpu_request(parts[0]);
  if (request) ensure(parse_gpu_request(print_gpus(*request)) == request, "a request reads as it is printed");
  const bool is_known = find_gpu_model(parts[1]).has_value();
  const bool is_instance_type = ec2_type_without_gpus(std::string(parts[0])).has_value();
  return (gpu_model_matches(parts[0], parts[1]) && is_known) || request || is_instance_type;
}

bool terminal_text(std::string_view input) {
  for (const std::string& shown : {printable(input), in_quotes(input)}) {
    ensure(is_utf8(shown) && printable(shown) == shown, "what is shown needs no more escapes");
    ensure(std::ranges::none_of(shown, [](unsigned char byte) { return byte < ' '; }), "it has no controls");
  }
  return is_utf8(input);
}

}  // namespace

Targets text_targets() {
  return {{"quantities", any_reads_back<Bytes, Cpus, GpuAmount, Money, Umask, AttemptId, JobId, Signal>},
          {"times", times},
          {"array_range", array_range},
          {"paths", paths},
          {"gpu_names", gpu_names},
          {"terminal_text", terminal_text}};
}

}  // namespace weir::fuzz
