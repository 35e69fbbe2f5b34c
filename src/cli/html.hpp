#pragma once

// Pages that are one file, with no script.

#include "cli/output.hpp"

namespace weir::cli {

/// Users' text, unable to become markup in an element or a quoted attribute.
std::string escape_html(std::string_view text);

/// `<tag>text</tag>`, with the text escaped.
std::string element(std::string_view tag, std::string_view text);

std::string to_html(const Table& table);

/// A whole page, light or dark as its reader prefers. `body` is markup, and `title` is text.
std::string html_page(std::string_view title, std::string_view body);

}  // namespace weir::cli
