#include "agent/smi_log.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::agent {
namespace {

constexpr std::size_t kDeepest = 32;

/// The parts that are open, outermost first. Adding to the last moves none of the others.
using Path = std::vector<SmiLog*>;

void open(Path& path, std::string name, std::string_view text) {
  if (path.size() == kDeepest) path.pop_back();
  path.push_back(&path.back()->children.emplace_back(std::move(name), std::string(trim(text))));
}

void read_xml(std::string_view xml, Path& path) {
  for (const std::string_view piece : split(xml, '<')) {
    const std::size_t end = piece.find('>');
    if (end == std::string_view::npos || piece.starts_with('?') || piece.starts_with('!')) continue;
    const std::string_view tag = piece.substr(0, end);
    if (tag.starts_with('/')) {
      const auto opened = std::ranges::find(path.rbegin(), path.rend() - 1, tag.substr(1), &SmiLog::name);
      if (opened != path.rend() - 1) path.erase(std::prev(opened.base()), path.end());
      continue;
    }
    open(path, std::string(tag.substr(0, tag.find_first_of(" /"))), piece.substr(end + 1));
    if (tag.ends_with('/')) path.pop_back();
  }
}

void read_text(std::string_view text, Path& path) {
  constexpr std::size_t kIndent = 4;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    const std::size_t colon = line.find(" :");
    std::string name = lower(trim(line.substr(0, colon)));
    std::ranges::replace(name, ' ', '_');
    // A GPU is headed by its address on the bus.
    if (line.starts_with("GPU ") && colon == std::string_view::npos) name = "gpu";
    path.resize(std::min(path.size(), 1 + line.find_first_not_of(' ') / kIndent));
    open(path, std::move(name), colon == std::string_view::npos ? "" : line.substr(colon + 2));
  }
}

}  // namespace

SmiLog SmiLog::read(std::string_view output) {
  SmiLog root;
  Path path{&root};
  if (!output.contains("<nvidia_smi_log")) {
    read_text(output, path);
    return root;
  }
  read_xml(output, path);
  // One that was cut short must not pass for that of a node with fewer GPUs.
  return output.contains("</nvidia_smi_log>") ? root["nvidia_smi_log"] : SmiLog{};
}

const SmiLog& SmiLog::operator[](std::string_view names) const {
  static const SmiLog kNothing;
  const std::vector<std::string_view> wanted = split(names, '|');
  const auto found = std::ranges::find_first_of(children, wanted, {}, &SmiLog::name);
  return found == children.end() ? kNothing : *found;
}

std::vector<const SmiLog*> SmiLog::all(std::string_view wanted) const {
  std::vector<const SmiLog*> found;
  for (const SmiLog& child : children) {
    if (child.name == wanted) {
      found.push_back(&child);
    } else {
      std::ranges::copy(child.all(wanted), std::back_inserter(found));
    }
  }
  return found;
}

std::optional<std::int64_t> SmiLog::number() const {
  const std::optional<std::int64_t> value = parse_integer(split(text, ' ').front());
  return value >= 0 && value <= INT32_MAX ? value : std::nullopt;
}

}  // namespace weir::agent
