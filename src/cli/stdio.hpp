#pragma once

#include <functional>
#include <string>

#include "net/event_loop.hpp"
#include "os/fd.hpp"
#include "os/workers.hpp"

namespace weir::cli {

/// Standard input and output for an event loop. They may be regular files, and are shared with other
/// programs, which would not expect them to be made non-blocking, so threads do the waiting.
class Stdio {
 public:
  /// The loop must not run again once this is destroyed. `leaving` is any new pipe.
  Stdio(net::EventLoop& loop, os::Pipe leaving) : loop_(loop), leaving_(std::move(leaving)) {}
  Stdio(const Stdio&) = delete;
  Stdio& operator=(const Stdio&) = delete;
  ~Stdio() { leaving_.writer = os::Fd(); }

  /// Reads some input, unless a read is under way. `then` gets nothing at the end, which ends all reading.
  void read(std::move_only_function<void(std::string)> then);

  /// `then` is told whether all of it was written.
  void write(int descriptor, std::string data, std::move_only_function<void(Result<>)> then);
  bool is_writing() const { return is_writing_; }

 private:
  /// False if this object is being destroyed.
  bool await(int descriptor, short event) const;
  std::string read_some() const;
  Result<> write_all(int descriptor, std::string_view data) const;

  net::EventLoop& loop_;
  /// Closing it calls the threads back.
  os::Pipe leaving_;
  bool may_read_ = true;
  bool is_writing_ = false;
  os::Workers threads_{2};
};

}  // namespace weir::cli
