#include "model/error.hpp"

#include <stdexcept>

namespace weir {

Failure within(std::string_view context, Error error) {
  error.message = fmt::format("{}: {}", context, error.message);
  return Failure(std::move(error));
}

void broken_invariant(std::string_view what, std::source_location where) {
  // Nothing catches this: the runtime prints it and aborts, and the core stays free of I/O.
  throw std::logic_error(fmt::format("{}:{}: broken invariant: {}", where.file_name(), where.line(), what));
}

}  // namespace weir
