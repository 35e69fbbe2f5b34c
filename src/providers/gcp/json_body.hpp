#pragma once

#include "manifest/value.hpp"
#include "model/hardware.hpp"

namespace weir::providers::gcp {

/// A JSON object that is built by paths such as "disks[0].initializeParams.diskType". What a path leads
/// through is made as needed, and what it ends at is replaced.
class JsonBody {
 public:
  /// Sets nothing if the text is empty.
  void text(std::string_view path, std::string text);
  void flag(std::string_view path, bool value) { json(path, value ? "true" : "false"); }
  void list(std::string_view path, const std::vector<std::string>& items);
  void map(std::string_view path, const Labels& members);
  /// What `text` says in JSON, or else the text itself.
  void json(std::string_view path, std::string_view text);

  manifest::Value& at(std::string_view path);
  std::string print() const;

 private:
  void set(std::string_view path, manifest::Value value);

  manifest::Value root_{.kind = manifest::Value::Kind::Map};
};

}  // namespace weir::providers::gcp
