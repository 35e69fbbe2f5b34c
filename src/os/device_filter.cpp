#include "os/device_filter.hpp"

#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <vector>

namespace weir::os {
namespace {

/// BPF's registers, by what they hold here.
enum Register : std::uint8_t { Verdict = 0, Access = 1, Type = 2, Major = 3, Minor = 4 };

template <Register Into>
bpf_insn load(std::int16_t offset) {
  return {.code = BPF_LDX | BPF_MEM | BPF_W, .dst_reg = Into, .src_reg = Access, .off = offset};
}

template <Register Held>
bpf_insn skip_unless(unsigned value, std::int16_t instructions) {
  return {.code = BPF_JMP | BPF_JNE | BPF_K,
          .dst_reg = Held,
          .off = instructions,
          .imm = static_cast<int>(value)};
}

void give_verdict(std::vector<bpf_insn>& program, bool allows) {
  program.push_back({.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = Verdict, .imm = allows ? 1 : 0});
  program.push_back({.code = BPF_JMP | BPF_EXIT});
}

std::vector<bpf_insn> program_against(std::span<const DeviceNumber> devices) {
  // The type is the lower half of its word.
  std::vector program{load<Type>(offsetof(bpf_cgroup_dev_ctx, access_type)),
                      bpf_insn{.code = BPF_ALU64 | BPF_AND | BPF_K, .dst_reg = Type, .imm = 0xffff},
                      load<Major>(offsetof(bpf_cgroup_dev_ctx, major)),
                      load<Minor>(offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const DeviceNumber& device : devices) {
    program.push_back(skip_unless<Type>(device.is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4));
    program.push_back(skip_unless<Major>(device.major, 3));
    program.push_back(skip_unless<Minor>(device.minor, 2));
    give_verdict(program, /*allows=*/false);
  }
  give_verdict(program, /*allows=*/true);
  return program;
}

/// The kernel insists on zeros in all that a command does not use.
int bpf(bpf_cmd command, const auto& fill) {
  bpf_attr attributes;
  std::memset(&attributes, 0, sizeof attributes);
  fill(attributes);
  return static_cast<int>(::syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

}  // namespace

std::optional<DeviceNumber> device_at(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) < 0 || (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)))
    return std::nullopt;
  return DeviceNumber{
      .is_block = S_ISBLK(status.st_mode), .major = major(status.st_rdev), .minor = minor(status.st_rdev)};
}

Result<> deny_by_rules(const Cgroup& cgroup, std::span<const DeviceNumber> devices) {
  for (const DeviceNumber& each : devices)
    WEIR_TRY(cgroup.write("devices.deny",
                          fmt::format("{} {}:{} rwm", each.is_block ? 'b' : 'c', each.major, each.minor)));
  return {};
}

Result<> deny_by_program(const Cgroup& cgroup, std::span<const DeviceNumber> devices) {
  const Fd directory = WEIR_TRY(cgroup.open());
  const std::vector<bpf_insn> instructions = program_against(devices);
  const Fd program(bpf(BPF_PROG_LOAD, [&](bpf_attr& request) {
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insn_cnt = static_cast<std::uint32_t>(instructions.size());
    request.insns = reinterpret_cast<std::uintptr_t>(instructions.data());
    request.license = reinterpret_cast<std::uintptr_t>("");
  }));
  const auto to_cgroup = [&](bpf_attr& attach) {
    attach.target_fd = directory.get();
    attach.attach_bpf_fd = program.get();
    attach.attach_type = BPF_CGROUP_DEVICE;
    // Programs below it may deny more, but never less.
    attach.attach_flags = BPF_F_ALLOW_MULTI;
  };
  if (!program || bpf(BPF_PROG_ATTACH, to_cgroup) < 0)
    return fail_errno("filter the devices of", cgroup.path());
  return {};
}

}  // namespace weir::os
