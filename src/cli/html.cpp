#include "cli/html.hpp"

#include "model/text.hpp"

namespace weir::cli {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #dde2e8;
  --colour0: #0b66c3; --colour1: #c8500a }
@media (prefers-color-scheme: dark) {
  :root { --paper: #11151a; --ink: #e3e8ee; --faint: #98a3b0; --rule: #2c343e; --colour0: #5aa9f7; --colour1: #f5a04f }
}
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { font-size: 1.5rem }
h2, figcaption { font-size: 1.1rem; font-weight: 600 }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem 0 .15rem 2rem; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap }
th { color: var(--faint); font-weight: 500 }
th:first-child, td:first-child { padding-left: 0; text-align: left }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(30rem, 100%), 1fr)); gap: 2rem; margin: 2rem 0 }
figure { margin: 0 }
svg text { fill: var(--faint); font-size: 12px }
svg line { stroke: var(--rule) }
svg polyline { fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round }
svg .dashed { stroke-dasharray: 5 4 }
.key { display: inline-block; margin-right: 1.2rem; font-size: 13px }
.key::before { content: ""; display: inline-block; width: 1.4rem; margin-right: .4rem; border-top: 2px solid; vertical-align: middle }
.key.dashed::before { border-top-style: dashed }
.colour0 { color: var(--colour0) }
.colour1 { color: var(--colour1) }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape_html(text));
}

std::string to_html(const Table& table) {
  std::string header;
  for (const std::string& column : table.columns) header += element("th", join(split(column, '_'), " "));
  std::string rows = header.empty() ? "" : "<tr>" + header + "</tr>\n";
  for (const auto& row : table.rows) {
    rows += "<tr>";
    for (const std::string& cell : row) rows += element("td", cell.empty() ? "-" : cell);
    rows += "</tr>\n";
  }
  return "<table>\n" + rows + "</table>\n";
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}
</body>
</html>
)",
                     escape_html(title), kStyle, body);
}

}  // namespace weir::cli
