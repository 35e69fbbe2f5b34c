#pragma once

#include <string>

#include "os/fd.hpp"

namespace weir::agent {

/// The running program, for a job to execute under another account.
class OwnProgram {
 public:
  /// Copies it into memory if its file is closed to others. The file's directory never matters.
  static Result<OwnProgram> for_anyone();

  /// Good in this process's children until they execute, for as long as this object lives.
  std::string path() const;

 private:
  os::Fd copy_;
};

/// Writes the running program to `file`, even if it has been replaced on disk.
Result<> copy_own_program(const os::Fd& file);

}  // namespace weir::agent
