#pragma once

#include "store/sql/connection.hpp"

namespace weir::store::sqlite {

enum class Access : std::uint8_t { ReadOnly, ReadWrite };

/// The file must exist.
Result<std::unique_ptr<sql::Connection>> connect(const std::string& path, Access access);

}  // namespace weir::store::sqlite
