#include "model/resource.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kLongestDescription = 4096;
constexpr std::size_t kLongestLabel = 256;
constexpr std::size_t kMostLabels = 64;
constexpr std::size_t kLargestAnnotations = 256 << 10;

}  // namespace

Result<> check_name(std::string_view name, std::string field) {
  if (name.empty()) return fail_at(std::move(field), "a name is required");
  if (name.size() <= kLongestName && is_made_of(name.substr(0, 1), "") && is_made_of(name, "._-@")) return {};
  return fail_at(
      std::move(field),
      "{} is not a valid name; use up to {} letters, digits, points, hyphens, underscores and at signs, "
      "starting with a letter or digit",
      in_quotes(name), kLongestName);
}

Result<> check_text(std::string_view text, std::size_t longest, std::string field) {
  if (text.size() > longest)
    return fail_at(std::move(field), "this is {} bytes long, and the limit is {}", text.size(), longest);
  if (text.contains('\0')) return fail_at(std::move(field), "this must not contain a NUL character");
  return {};
}

Result<> check_labels(const std::map<std::string, std::string>& labels, const std::string& field) {
  if (labels.size() > kMostLabels) return fail_at(field, "at most {} labels are allowed", kMostLabels);
  for (const auto& [key, value] : labels) {
    WEIR_TRY(check_text(key, kLongestLabel, field));
    WEIR_TRY(check_text(value, kLongestLabel, fmt::format("{}.{}", field, key)));
  }
  return {};
}

Result<> check_annotations(const Metadata& metadata) {
  WEIR_TRY(check_text(metadata.description, kLongestDescription, "metadata.description"));
  std::size_t size = 0;
  for (const auto& [key, value] : metadata.annotations) {
    WEIR_TRY(check_text(key, kLongestLabel, "metadata.annotations"));
    size += key.size() + value.size();
  }
  if (metadata.annotations.size() > kMostLabels || size > kLargestAnnotations)
    return fail_at("metadata.annotations", "at most {} are allowed, of 256 KiB in all", kMostLabels);
  return check_labels(metadata.labels, "metadata.labels");
}

std::vector<std::string> not_acted_on(const Metadata& metadata) {
  std::vector<std::string> settings;
  for (const auto& [key, lines] : metadata.annotations) {
    if (!key.ends_with(kNotActedOnSuffix)) continue;
    for (const std::string_view line : split(lines, '\n')) settings.emplace_back(line);
  }
  return settings;
}

}  // namespace weir
