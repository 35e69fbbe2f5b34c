#pragma once

#include "cli/attachment.hpp"
#include "protocol/session.hpp"

namespace weir::cli {

/// Runs `words` in the job, or its shell if there are none, on this process's standard input and output. With
/// a terminal, keys go to the job as typed; without, signals are passed on.
Checked<protocol::Exit> run_remotely(Attachment& attachment, net::EventLoop& loop,
                                     std::vector<std::string> words, bool with_terminal);

}  // namespace weir::cli
