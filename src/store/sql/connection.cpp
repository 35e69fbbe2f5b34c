#include "store/sql/connection.hpp"

#include "model/text.hpp"

namespace weir::store::sql {

std::int64_t Row::integer(int column) const {
  const auto* number = std::get_if<std::int64_t>(&values.at(column));
  return number == nullptr ? 0 : *number;
}

std::string_view Row::text(int column) const {
  if (const auto* binary = std::get_if<Binary>(&values.at(column))) return binary->bytes;
  const auto* text = std::get_if<std::string_view>(&values.at(column));
  return text == nullptr ? std::string_view() : *text;
}

Result<std::int64_t> Connection::integer(std::string_view sql, const Values& parameters) {
  std::int64_t value = 0;
  WEIR_TRY(query(sql, parameters, [&](const Row& row) -> Result<> {
    value = row.integer(0);
    return {};
  }));
  return value;
}

std::string placeholders(std::size_t count) {
  return join(std::vector<std::string_view>(count, "?"), ", ");
}

}  // namespace weir::store::sql
