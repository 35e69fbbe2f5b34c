#pragma once

// PostgreSQL's text holds only valid UTF-8 without NUL, and Weir's may hold any bytes. Each other byte is
// stored as a private-use character and two hex digits, and so are the bytes of that character itself.

#include <string>
#include <string_view>

namespace weir::store::postgres {

std::string to_stored(std::string_view text);
std::string from_stored(std::string_view stored);

}  // namespace weir::store::postgres
