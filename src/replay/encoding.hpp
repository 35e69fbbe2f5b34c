#pragma once

#include <string>

#include "model/error.hpp"

namespace weir::replay {

/// The text of a file, with UTF-16 turned into UTF-8 and no byte order mark. Other bytes are left as they
/// are. Fails for what is not text, saying how to get the text out.
Result<std::string> decode_text(std::string bytes);

}  // namespace weir::replay
