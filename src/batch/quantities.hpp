#pragma once

// Times, sizes and GPUs, as Slurm writes them.

#include "model/hardware.hpp"

namespace weir::batch {

/// Minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S. 0 and UNLIMITED are no limit.
Result<Timeout> parse_time(std::string_view text);

/// With K, M, G or T, or else in mebibytes.
Result<Bytes> parse_size(std::string_view text);

/// "gpu", "gpu:4", "gpu:a100" or "gpu:a100:4". Nothing for a resource that is not a GPU.
Result<std::optional<Gpus>> parse_gres(std::string_view text);

/// The names that "gpu[01-03,7],login" stands for.
Result<std::vector<std::string>> expand_hosts(std::string_view list);

}  // namespace weir::batch
