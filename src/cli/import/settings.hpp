#pragma once

#include <set>

#include "manifest/codec.hpp"

namespace weir::cli {

/// Another system's configuration file. It remembers which settings have been read, so that all others can be
/// named, and so none is lost in silence.
class Settings {
 public:
  /// `document` must outlive this, and every `Section`.
  explicit Settings(const manifest::Value& document) : document_(document) {}

  /// A part of the file, which may be missing.
  class Section {
   public:
    Section operator[](std::string_view key) const;
    explicit operator bool() const {
      return value_ != nullptr && value_->kind != manifest::Value::Kind::Null;
    }

    std::vector<Section> items() const;

    /// Nothing if it is missing. A value that is no `T` becomes the file's `error`.
    template <class T>
    std::optional<T> take() const {
      if (!*this) return std::nullopt;
      skip();
      T value{};
      Result<> read = manifest::read(*value_, value, manifest::Reading::Strict);
      if (read) return value;
      refuse(read.error().message);
      return std::nullopt;
    }
    std::string text() const { return take<std::string>().value_or(""); }

    /// Counts it as read.
    void skip() const;
    /// The same, and notes a remark on it. Nothing happens if it is missing.
    void remark(std::string_view text) const;
    /// Makes this the file's `error`, unless it has one.
    void refuse(std::string_view why) const;

    /// One that is missing.
    Section nothing() const { return {*file_, nullptr, path_}; }

   private:
    friend class Settings;
    Section(Settings& file, const manifest::Value* value, std::string path)
        : file_(&file), value_(value), path_(std::move(path)) {}

    Settings* file_;
    const manifest::Value* value_;
    std::string path_;
  };

  Section root() { return {*this, &document_, ""}; }

  /// The first, with the path of its setting as its field.
  const std::optional<Error>& error() const { return error_; }

  /// The remarks, and a line for each setting that nobody has read. None repeats a value, which may be a
  /// secret.
  std::vector<std::string> notes() const;

 private:
  void add_unread(const manifest::Value& value, const std::string& path,
                  std::vector<std::string>& notes) const;

  const manifest::Value& document_;
  std::set<const manifest::Value*> read_;
  /// Those that something has been looked for in.
  std::set<const manifest::Value*> entered_;
  std::vector<std::string> remarks_;
  std::optional<Error> error_;
};

}  // namespace weir::cli
