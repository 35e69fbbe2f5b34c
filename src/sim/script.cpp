#include "sim/script.hpp"

#include "manifest/codec.hpp"

namespace weir::sim {

std::vector<std::string> Script::as_command() const {
  return {"script", manifest::to_json(*this)};
}

Script Script::of(const std::vector<std::string>& command) {
  return manifest::from_json<Script>(command.at(1)).value();
}

}  // namespace weir::sim
