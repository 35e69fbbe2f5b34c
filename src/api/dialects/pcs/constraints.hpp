#pragma once

// The patterns, lengths and ranges of PCS's API model, which its clients leave to the server.

#include "api/dialects/pcs/shapes.hpp"

namespace weir::api::pcs {

inline constexpr std::size_t kLongestClusterName = 40;
inline constexpr std::size_t kLongestMemberName = 25;
inline constexpr std::size_t kMostTags = 200;
inline constexpr int kLongestIdleSeconds = 10'000'000;

/// In characters.
Result<> check_length(std::string_view text, std::size_t least, std::size_t most, std::string field);
Result<> check_count(std::size_t count, std::size_t least, std::size_t most, std::string field);
Result<> require(bool is_given, std::string field);

Result<> check_resource_name(std::string_view name, std::size_t longest, std::string field);
/// A name or an id.
Result<> check_identifier(std::string_view identifier, std::size_t longest, std::string field);
Result<> check_arn(std::string_view arn);
Result<> check_tags(const std::optional<Labels>& tags);

Result<> check(const Networking& networking);
/// These two check what is given, and `check_whole` that a resource has all that it needs.
Result<> check(const ClusterSettings& settings);
Result<> check(const GroupSettings& settings);
Result<> check_whole(const ClusterSettings& settings);
Result<> check_whole(const GroupSettings& settings);

}  // namespace weir::api::pcs
