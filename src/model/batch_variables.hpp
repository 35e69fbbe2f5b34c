#pragma once

// The variables by which the server tells a batch job's nodes what to run, and how to find each other. The
// script sees those from kBatchAddresses on, since its `srun` needs them.

namespace weir {

inline constexpr const char* kBatchScript = "WEIR_BATCH_SCRIPT";
inline constexpr const char* kBatchOutput = "WEIR_BATCH_OUTPUT";
inline constexpr const char* kBatchError = "WEIR_BATCH_ERROR";
/// Set if those two are not to be emptied first.
inline constexpr const char* kBatchAppend = "WEIR_BATCH_APPEND";
/// Where the first node listens for the others, and what they prove themselves and encrypt with.
inline constexpr const char* kBatchPort = "WEIR_BATCH_PORT";
inline constexpr const char* kBatchKey = "WEIR_BATCH_KEY";
/// Of the nodes, joined by commas in the order of their ranks.
inline constexpr const char* kBatchAddresses = "WEIR_BATCH_ADDRESSES";

}  // namespace weir
