#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/time.hpp"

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
  std::map<std::string, std::string> annotations;
  std::string uid;
  std::string resource_version;
  std::optional<Time> created_at;
  std::string created_by;
  std::optional<Time> modified_at;

  /// Whether all that its author writes, besides the name, is the same.
  bool says_the_same(const Metadata& other) const {
    return description == other.description && labels == other.labels && annotations == other.annotations;
  }
  static void describe(auto& field) {
    field("name", &Metadata::name,
          "Up to 63 letters, digits, points, hyphens, underscores and at signs. A job's name is its id: "
          "leave it out to submit one.");
    field("description", &Metadata::description, "Free text.");
    field("labels", &Metadata::labels, "Free keys and values.");
    field("annotations", &Metadata::annotations,
          "The same, for programs. Those under weir/ keep what another system's client wrote.");
    field("uid", &Metadata::uid, "Never used twice, even if the name is.", Use::ReadOnly);
    field("resourceVersion", &Metadata::resource_version,
          "Changes when the resource does. If it is given, a change is refused unless it still matches.");
    field("createdAt", &Metadata::created_at, "When it was first declared.", Use::ReadOnly);
    field("createdBy", &Metadata::created_by, "By whom.", Use::ReadOnly);
    field("modifiedAt", &Metadata::modified_at, "When a declaration last changed it.", Use::ReadOnly);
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

/// Checks the description, labels and annotations. The rule for the name depends on the kind.
Result<> check_annotations(const Metadata& metadata);

/// An annotation whose key ends so has a line for each setting that is stored and has no effect.
inline constexpr std::string_view kNotActedOnSuffix = "/not-acted-on";
inline constexpr std::string_view kNotActedOnDoc =
    "Settings from another system's client that Weir keeps, and cannot act on.";

std::vector<std::string> not_acted_on(const Metadata& metadata);

}  // namespace weir
