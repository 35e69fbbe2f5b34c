#include "model/catalog.hpp"

#include "model/catalog_tables.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr auto kMainRegions = words("us-east-1", "us-central1", "cn-hangzhou");

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words = split(line, ' ');
  std::erase(words, "");
  return words;
}

InstanceType read_type(std::span<const std::string_view> words, std::string_view currency) {
  return {.name = std::string(words[0]),
          .cpus = parse<Cpus>(words[2]).value(),
          .memory = parse<Bytes>(words[3]).value(),
          .gpus = parse_gpus(words[1]).value(),
          .currency = std::string(currency),
          .architecture = parse<Architecture>(words[4]).value()};
}

void read_table(const CatalogTable& table, std::vector<CatalogEntry>& entries) {
  const Time as_of = parse<Time>(fmt::format("{}T00:00:00.000Z", table.date)).value();
  InstanceType type;
  for (const std::string_view line : split(table.text, '\n')) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.empty()) continue;
    if (!line.starts_with(' ')) {
      type = read_type(words, table.currency);
      continue;
    }
    for (const std::string_view word : words) {
      const std::vector<std::string_view> parts = split(word, ':');
      const auto price = [&](std::size_t index) {
        return index < parts.size() ? std::optional(parse<Money>(parts[index]).value()) : std::nullopt;
      };
      type.price_per_hour = price(1);
      type.spot_price_per_hour = price(2);
      entries.push_back(
          {.provider = table.provider, .type = type, .region = std::string(parts[0]), .as_of = as_of});
    }
  }
}

}  // namespace

std::span<const CatalogEntry> catalog() {
  static const std::vector<CatalogEntry> kEntries = [] {
    std::vector<CatalogEntry> entries;
    for (const CatalogTable& table : catalog_tables()) read_table(table, entries);
    return entries;
  }();
  return kEntries;
}

const CatalogEntry* find_in_catalog(ProviderKind provider, std::string_view type, std::string_view region) {
  if (provider == ProviderKind::Eks) provider = ProviderKind::Aws;
  const CatalogEntry* first = nullptr;
  for (const CatalogEntry& entry : catalog()) {
    if (entry.type.name != type || (entry.provider != provider && provider != ProviderKind::Local)) continue;
    if (region.empty() ? std::ranges::count(kMainRegions, entry.region) > 0 : entry.region == region)
      return &entry;
    if (first == nullptr && region.empty()) first = &entry;
  }
  return first;
}

}  // namespace weir
