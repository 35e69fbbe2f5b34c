#include "cli/import/settings.hpp"

namespace weir::cli {
namespace {

using Kind = manifest::Value::Kind;

std::string path_to(const std::string& parent, std::string_view key) {
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key);
}

}  // namespace

Settings::Section Settings::Section::operator[](std::string_view key) const {
  if (*this && value_->kind != Kind::Map) refuse("expected a map of settings");
  file_->entered_.insert(value_);
  return {*file_, *this ? value_->find(key) : nullptr, path_to(path_, key)};
}

std::vector<Settings::Section> Settings::Section::items() const {
  std::vector<Section> items;
  if (!*this) return items;
  if (value_->kind != Kind::List) refuse("expected a list");
  file_->entered_.insert(value_);
  for (const manifest::Value& item : value_->children)
    items.push_back({*file_, &item, fmt::format("{}[{}]", path_, items.size())});
  return items;
}

void Settings::Section::skip() const {
  file_->read_.insert(value_);
}

void Settings::Section::remark(std::string_view text) const {
  if (!*this) return;
  skip();
  std::string line = fmt::format("{}: {}", path_, text);
  if (std::ranges::count(file_->remarks_, line) == 0) file_->remarks_.push_back(std::move(line));
}

void Settings::Section::refuse(std::string_view why) const {
  if (!file_->error_) file_->error_ = fail_at(path_, "{}", why).error();
}

std::vector<std::string> Settings::notes() const {
  std::vector<std::string> notes = remarks_;
  add_unread(document_, "", notes);
  return notes;
}

void Settings::add_unread(const manifest::Value& value, const std::string& path,
                          std::vector<std::string>& notes) const {
  if (read_.contains(&value) || value.kind == Kind::Null) return;
  if (!entered_.contains(&value)) return notes.push_back(path + ": not carried over");
  for (std::size_t index = 0; const manifest::Value& child : value.children)
    add_unread(child,
               value.kind == Kind::List ? fmt::format("{}[{}]", path, index++) : path_to(path, child.key),
               notes);
}

}  // namespace weir::cli
