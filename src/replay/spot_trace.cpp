#include "replay/spot_trace.hpp"

#include "manifest/codec.hpp"
#include "manifest/file.hpp"
#include "model/units.hpp"
#include "os/file.hpp"

namespace weir::replay {
namespace {

struct Sampling {
  int gap_seconds = 0;

  static void describe(auto& field) { field("gap_seconds", &Sampling::gap_seconds, "", Use::Required); }
};

struct Samples {
  Sampling metadata;
  std::vector<int> data;

  static void describe(auto& field) {
    field("metadata", &Samples::metadata, "", Use::Required);
    field("data", &Samples::data, "", Use::Required);
  }
};

}  // namespace

std::optional<Duration> SpotTrace::next_shortage(Duration elapsed) const {
  for (std::size_t step = 0; step < has_capacity.size(); ++step, elapsed = (elapsed / tick + 1) * tick) {
    if (!has_capacity_at(elapsed)) return elapsed;
  }
  return std::nullopt;
}

Result<SpotTrace> read_spot_trace(const std::string& path) {
  const std::string text = WEIR_TRY(manifest::to_utf8(path, WEIR_TRY(os::read_file(path, mebibytes(16)))));
  const Samples samples = WEIR_TRY(manifest::from_json<Samples>(text, path));
  if (samples.metadata.gap_seconds < 1 || samples.data.empty())
    return fail(ErrorCode::Invalid, "{}: a spot trace needs a gap_seconds of 1 or more, and some data", path);
  const std::string name = path.substr(path.rfind('/') + 1);
  SpotTrace trace{.zone = name.substr(0, name.find_first_of("_.")),
                  .tick = std::chrono::seconds(samples.metadata.gap_seconds)};
  for (const int instances : samples.data) trace.has_capacity.push_back(instances > 0);
  return trace;
}

}  // namespace weir::replay
