#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/describe.hpp"

namespace weir {

inline constexpr std::string_view kApiVersion = "weir/v1";

/// The name of the node group, pool and workspace that a new server creates.
inline constexpr std::string_view kDefaultName = "default";

/// Looks up by `string_view` without a copy.
template <class T>
using ByName = std::map<std::string, T, std::less<>>;

struct Metadata {
  std::string name;
  std::string description;
  std::map<std::string, std::string> labels;
  std::string uid;
  std::string resource_version;

  static void describe(auto& field) {
    field("name", &Metadata::name,
          "Up to 63 letters, digits, points, hyphens, underscores and at signs. A job's name is its id: "
          "leave it "
          "out to submit one.");
    field("description", &Metadata::description, "Free text.");
    field("labels", &Metadata::labels, "Free keys and values.");
    field("uid", &Metadata::uid, "Never used twice, even if the name is.", Use::ReadOnly);
    field("resourceVersion", &Metadata::resource_version,
          "Changes when the resource does. If it is given, a change is refused unless it still matches.");
  }
};

/// What someone declared, as Weir keeps it.
template <class Spec>
struct Declared {
  Metadata metadata;
  Spec spec;

  static void describe(auto& field) {
    field("metadata", &Declared::metadata);
    field("spec", &Declared::spec);
  }
};

/// A resource as users write and read it. `Spec` names the kind.
template <class SpecType, class StatusType>
struct Resource {
  using Spec = SpecType;
  using Status = StatusType;

  std::string api_version{kApiVersion};
  std::string kind{Spec::kKind};
  Metadata metadata;
  Spec spec;
  Status status;

  static void describe(auto& field) {
    field("apiVersion", &Resource::api_version, "Always weir/v1.", Use::Required);
    field("kind", &Resource::kind, Spec::kKind, Use::Required);
    field("metadata", &Resource::metadata, "What the resource is called.");
    field("spec", &Resource::spec, "What is wanted.");
    field("status", &Resource::status, "What Weir has observed.", Use::ReadOnly);
  }
};

template <class Item>
struct ListOf {
  std::vector<Item> items;
  std::string next;

  static void describe(auto& field) {
    field("items", &ListOf::items, "", Use::Required);
    field("next", &ListOf::next, "If the list goes on, the value of `after` that fetches the rest.");
  }
};

/// Checks a name that the manifest gives in `field`.
Result<> check_name(std::string_view name, std::string field);

/// Checks free text for its length and for NUL, which no process or terminal can take.
Result<> check_text(std::string_view text, std::size_t longest, std::string field);

/// Checks labels, or a selector of them, that the manifest gives in `field`.
Result<> check_labels(const std::map<std::string, std::string>& labels, const std::string& field);

/// Checks the description and labels. The rule for the name depends on the kind.
Result<> check_annotations(const Metadata& metadata);

}  // namespace weir
