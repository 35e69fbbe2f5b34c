#include "agent/container/berth.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "agent/own_program.hpp"
#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/local_socket.hpp"

namespace weir::agent::container {
namespace {

constexpr os::Mode kOpenProgram = 0755;
constexpr os::Mode kOpenFile = 0644;

/// With exactly this mode. One that exists already may be a stranger's, and is an error.
Result<> make_directory(const std::string& path, os::Mode mode) {
  if (::mkdir(path.c_str(), S_IRWXU) < 0 || ::chmod(path.c_str(), mode) < 0)
    return os::fail_errno("create", path);
  return {};
}

}  // namespace

Result<Berth> Berth::create(const std::string& path, Tool tool, const std::string& mark) {
  Record record{.tool = tool.kind, .mark = mark, .kit = WEIR_TRY(os::absolute_path(path + "/kit"))};
  if (!tool.is_engine()) {
    record.kit =
        fmt::format("{}/weir-{}", os::environment_variable("TMPDIR").value_or("/tmp"), auth::random_hex(16));
  }
  WEIR_TRY(make_directory(path, S_IRWXU));
  WEIR_TRY(os::replace_file(path + "/record", manifest::to_json(record), {.durable = false}));
  WEIR_TRY(make_directory(path + "/pins", S_IRWXU));
  WEIR_TRY(make_directory(record.kit, kOpenProgram));
  return Berth(WEIR_TRY(os::absolute_path(path)), std::move(record));
}

std::optional<Berth> Berth::find(const std::string& path) {
  if (!os::exists(path)) return std::nullopt;
  // Without a record, no tool was run.
  return Berth(path,
               manifest::from_json<Record>(os::read_file(path + "/record").value_or("")).value_or(Record{}));
}

Result<os::Fd> Berth::pack_kit(const std::string& script, const std::optional<os::Account>& account) const {
  const auto path_of = [this](const char* name) { return fmt::format("{}/{}", kit(), name); };
  const os::Fd program = WEIR_TRY(os::open_file(path_of(kKitProgram), O_WRONLY | O_CREAT | O_EXCL));
  WEIR_TRY(copy_own_program(program));
  if (::fchmod(program.get(), kOpenProgram) < 0) return os::fail_errno("open to the job", kit());
  if (!script.empty())
    WEIR_TRY(os::replace_file(path_of(kKitScript), script, {.mode = kOpenFile, .durable = false}));

  const os::Fd directory = WEIR_TRY(os::open_file(kit(), O_RDONLY | O_DIRECTORY));
  // Whatever the umask, nobody else may connect even for a moment.
  const os::Mode before = ::umask(S_IRWXG | S_IRWXO);
  Result<os::Fd> listener = os::listen_at(directory, kKitSocket, os::Framing::Messages);
  ::umask(before);
  if (listener && account &&
      ::fchownat(directory.get(), kKitSocket, static_cast<uid_t>(account->uid), -1, 0) < 0)
    return os::fail_errno("open to the job", kit());
  return listener;
}

Result<std::string> Berth::pin(const Binding& binding) {
  std::string path = fmt::format("{}/pins/{}", path_, pins_++);
  struct stat status{};
  if (::fstat(binding.handle.get(), &status) == 0 && S_ISDIR(status.st_mode)) {
    WEIR_TRY(make_directory(path, S_IRWXU));
  } else {
    WEIR_TRY(os::open_file(path, O_WRONLY | O_CREAT));
  }
  // As a slave it can be unmounted without the mounts below its source going too.
  const std::string source = fmt::format("/proc/self/fd/{}", binding.handle.get());
  if (::mount(source.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) < 0 ||
      ::mount(nullptr, path.c_str(), nullptr, MS_SLAVE | MS_REC, nullptr) < 0) {
    return os::fail_errno("mount", binding.mount.source);
  }
  return path;
}

bool Berth::unpin() const {
  const std::string pins = path_ + "/pins";
  for (const std::string& name : os::list_directory(pins).value_or(std::vector<std::string>())) {
    const std::string pin = fmt::format("{}/{}", pins, name);
    ::mount(nullptr, pin.c_str(), nullptr, MS_SLAVE | MS_REC, nullptr);
    ::umount2(pin.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    // Never recursively: if it is still mounted, what lies in it is the user's.
    std::ignore = std::remove(pin.c_str());
  }
  return ::rmdir(pins.c_str()) == 0 || errno == ENOENT;
}

Result<> Berth::remove_container() const {
  const Tool tool{.kind = record_.tool};
  return tool.is_engine() ? tool.remove(record_.mark) : Result<>();
}

Result<> Berth::clear() const {
  if (!unpin()) return fail(ErrorCode::Unavailable, "cannot unmount what is in {}/pins", path_);
  if (!kit().empty()) WEIR_TRY(os::remove_tree(kit()));
  return os::remove_tree(path_);
}

}  // namespace weir::agent::container
