#pragma once

// What a job's processes are started with, and stopped by.

#include <map>
#include <string>

#include "model/describe.hpp"

namespace weir {

using Environment = std::map<std::string, std::string>;

/// The permissions that a job's new files do not get.
struct Umask {
  unsigned bits = 022;

  bool operator==(const Umask&) const = default;
};

template <>
struct TextForm<Umask> {
  static constexpr std::string_view kName = "octal";
  static constexpr std::string_view kExample = "0077";
  static Result<Umask> parse(std::string_view text);
  static std::string print(Umask umask) { return fmt::format("{:04o}", umask.bits); }
};

/// The signals that can warn a job. They go by name, since their numbers differ between architectures.
enum class Signal : std::uint8_t { Term, Int, Hup, Quit, Usr1, Usr2 };
constexpr auto names(Signal /*tag*/) {
  return words("TERM", "INT", "HUP", "QUIT", "USR1", "USR2");
}

}  // namespace weir
