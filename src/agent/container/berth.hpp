#pragma once

// What a container has on its node. It exists from before the container does until after that is gone, so
// whoever finds it after a supervisor's death knows what to remove.
//
//   attempts/ID.container/record     the tool and the mark
//   attempts/ID.container/kit/       mounted inside: this program, the start-up script, the supervisor's
//   socket attempts/ID.container/pins/N     the job's mounts, until the container has them
//
// Apptainer runs as the job's account, to which the state directory is closed, so its kit is in TMPDIR.

#include <optional>
#include <string>

#include "agent/container/layout.hpp"
#include "agent/container/tool.hpp"

namespace weir::agent::container {

/// The files of a kit.
inline constexpr const char* kKitProgram = "weir";
inline constexpr const char* kKitScript = "startup.sh";
inline constexpr const char* kKitSocket = "socket";

class Berth {
 public:
  /// Even after an error, `clear` what `find` then finds.
  static Result<Berth> create(const std::string& path, Tool tool, const std::string& mark);
  static std::optional<Berth> find(const std::string& path);

  const std::string& kit() const { return record_.kit; }
  /// Returns the listening socket, which only `account` may reach.
  Result<os::Fd> pack_kit(const std::string& script, const std::optional<os::Account>& account) const;

  /// An engine follows a mount's path again, with root's rights, and by then a part of it may be a link. So
  /// this mounts the file that was checked where only root can go, and returns that path.
  Result<std::string> pin(const Binding& binding);
  /// False if a pin remains.
  bool unpin() const;

  /// Asks the engine, if the tool is one. It can take seconds.
  Result<> remove_container() const;
  /// Removes the files.
  Result<> clear() const;

 private:
  struct Record {
    ContainerTool tool = ContainerTool::Apptainer;
    std::string mark;
    std::string kit;

    static void describe(auto& field) {
      field("tool", &Record::tool);
      field("mark", &Record::mark);
      field("kit", &Record::kit);
    }
  };

  Berth(std::string path, Record record) : path_(std::move(path)), record_(std::move(record)) {}

  std::string path_;
  Record record_;
  int pins_ = 0;
};

}  // namespace weir::agent::container
