#pragma once

// The variables by which the server tells a batch job's nodes what to run, and how to find each other.

namespace weir {

inline constexpr const char* kBatchScript = "WEIR_BATCH_SCRIPT";
inline constexpr const char* kBatchOutput = "WEIR_BATCH_OUTPUT";
inline constexpr const char* kBatchError = "WEIR_BATCH_ERROR";
/// Set if those two are not to be emptied first.
inline constexpr const char* kBatchAppend = "WEIR_BATCH_APPEND";
/// What the nodes prove themselves and encrypt with.
inline constexpr const char* kBatchKey = "WEIR_BATCH_KEY";
/// Where each listens, as "ADDRESS:PORT", joined by commas in the order of their ranks.
inline constexpr const char* kBatchPeers = "WEIR_BATCH_PEERS";

}  // namespace weir
