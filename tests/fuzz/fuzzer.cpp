// What libFuzzer calls. WEIR_FUZZ names the target.

#include <algorithm>
#include <cstdint>

#include "model/error.hpp"
#include "os/environment.hpp"
#include "targets.hpp"

namespace {

weir::fuzz::Target chosen_target() {
  const weir::fuzz::Targets targets = weir::fuzz::all_targets();
  const std::string name = weir::os::environment_variable("WEIR_FUZZ").value_or("");
  const auto found = std::ranges::find(targets, name, &weir::fuzz::Target::name);
  weir::ensure(found != targets.end(), "WEIR_FUZZ names a folder of tests/fuzz/seeds");
  return *found;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const weir::fuzz::Target kTarget = chosen_target();
  kTarget.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
