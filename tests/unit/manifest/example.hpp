#pragma once

#include "manifest/codec.hpp"
#include "model/messages.hpp"
#include "model/units.hpp"

namespace weir::manifest {

struct Part {
  std::string name;
  int count = 1;

  static void describe(auto& field) {
    field("name", &Part::name, "What it is called.", Use::Required);
    field("count", &Part::count);
  }
};

/// A record with a field of each kind.
struct Example {
  std::vector<Part> parts;
  std::optional<Money> price;
  std::optional<Signal> signal;
  std::optional<bool> shared;
  std::map<std::string, std::string> env;
  std::string uid;

  static void describe(auto& field) {
    field("parts", &Example::parts);
    field("pricePerHour", &Example::price);
    field("signal", &Example::signal);
    field("shared", &Example::shared);
    field("env", &Example::env);
    field("uid", &Example::uid, "", Use::ReadOnly);
  }
};

}  // namespace weir::manifest
