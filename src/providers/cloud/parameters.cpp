#include "providers/cloud/parameters.hpp"

#include "model/text.hpp"
#include "net/url.hpp"

namespace weir::providers {

std::string form_encoded(const Parameters& parameters) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : parameters)
    pairs.push_back(net::percent_encode(name) + '=' + net::percent_encode(value));
  return join(pairs, "&");
}

Parameters form_decoded(std::string_view text) {
  const net::Query query = net::Query::parse(text).value_or(net::Query{});
  return {query.parameters.begin(), query.parameters.end()};
}

std::string value_of(const Labels& labels, const std::string& key) {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : found->second;
}

void put(Parameters& into, const std::string& name, std::string value) {
  if (!value.empty()) into[name] = std::move(value);
}

void lay_over(Parameters& into, const Parameters& upper, const std::string& prefix) {
  for (const auto& [name, value] : upper) into[prefix + name] = value;
}

void put_list(Parameters& into, std::string_view name, const std::vector<std::string>& items) {
  for (int number = 0; const std::string& item : items) into[fmt::format("{}.{}", name, ++number)] = item;
}

void put_records(Parameters& into, std::string_view name, const std::vector<Parameters>& records) {
  for (int number = 0; const Parameters& record : records)
    lay_over(into, record, fmt::format("{}.{}.", name, ++number));
}

void put_tags(Parameters& into, std::string_view name, const Labels& tags) {
  std::vector<Parameters> records;
  for (const auto& [key, value] : tags) records.push_back({{"Key", key}, {"Value", value}});
  put_records(into, name, records);
}

std::vector<std::string> take_list(Parameters& from, std::string_view name) {
  std::vector<std::string> items;
  for (const Parameters& record : take_records(from, name)) items.push_back(value_of(record, ""));
  return items;
}

std::vector<Parameters> take_records(Parameters& from, std::string_view name) {
  const std::string prefix = fmt::format("{}.", name);
  std::map<std::int64_t, Parameters> by_number;
  for (auto each = from.lower_bound(prefix); each != from.end() && each->first.starts_with(prefix);
       each = from.erase(each)) {
    const std::string rest = each->first.substr(prefix.size());
    const std::size_t point = rest.find('.');
    const std::string member = point == std::string::npos ? "" : rest.substr(point + 1);
    by_number[parse_integer(rest.substr(0, point)).value_or(0)][member] = each->second;
  }
  std::vector<Parameters> records;
  for (auto& [number, record] : by_number) records.push_back(std::move(record));
  return records;
}

}  // namespace weir::providers
