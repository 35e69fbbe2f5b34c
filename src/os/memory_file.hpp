#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "os/file.hpp"

namespace weir::os {

/// A file that is on no disk, open at its start: a way to hand a secret to another process.
inline Result<Fd> memory_file_of(std::string_view content) {
  constexpr std::string_view kName = "a file in memory";
  Fd file(::memfd_create("weir", MFD_CLOEXEC));
  if (!file) return fail_errno("create", kName);
  WEIR_TRY(write_all(file.get(), content, kName));
  if (::lseek(file.get(), 0, SEEK_SET) < 0) return fail_errno("rewind", kName);
  return file;
}

}  // namespace weir::os
