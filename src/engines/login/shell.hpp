#pragma once

// Runs many commands through one login.
//
// The script goes to `sh` on its standard input. So it means the same behind any prefix, whether that quotes
// its arguments as `sudo` does or not, as `ssh` does, and nothing of it shows in a list of processes.

#include <map>
#include <vector>

#include "model/time.hpp"

namespace weir::engines::login {

struct Output {
  int exit_code = 0;
  std::string text;
};

class Script {
 public:
  Script();

  /// A line whose output is of no interest.
  void add(std::string_view line);
  /// What `command` prints, and its exit code, come back under `key`.
  void ask(const std::string& key, std::string_view command);
  /// The same, but that the script fails if it does.
  void require(const std::string& key, std::string_view command);

  bool empty() const { return body_.empty(); }

  /// Fails unless it ran to its end, with what it wrote to standard error.
  Result<std::map<std::string, Output>> run(std::vector<std::string> prefix, Duration timeout) const;

 private:
  /// Sets the parts of the output apart. No job can know it, so no log can pass for a part.
  std::string mark_;
  std::string body_;
};

}  // namespace weir::engines::login
