#include "sim/script.hpp"

#include "manifest/codec.hpp"

namespace weir::sim {

Script Script::for_rank(std::string_view rank) const {
  if (!only_rank || std::to_string(*only_rank) == rank) return *this;
  return {.runs_for = 24h, .ignores_signal = ignores_signal};
}

std::vector<std::string> Script::as_command() const {
  return {"script", manifest::to_json(*this)};
}

Script Script::of(const std::vector<std::string>& command) {
  return manifest::from_json<Script>(command.at(1)).value();
}

}  // namespace weir::sim
