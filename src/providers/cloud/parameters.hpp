#pragma once

#include "model/hardware.hpp"

namespace weir::providers {

/// Of a call to EC2 or ECS, which flatten all structure into names such as "Tag.1.Key".
using Parameters = Labels;

/// "a=1&b=2", in the order and with the escapes that signatures call canonical.
std::string form_encoded(const Parameters& parameters);
Parameters form_decoded(std::string_view text);

/// Empty if there is no such key.
std::string value_of(const Labels& labels, const std::string& key);

/// Sets the parameter, unless the value is empty.
void put(Parameters& into, const std::string& name, std::string value);

/// Sets all of `upper`, each under `prefix`.
void lay_over(Parameters& into, const Parameters& upper, const std::string& prefix = {});

/// Sets "name.1", "name.2" and so on.
void put_list(Parameters& into, std::string_view name, const std::vector<std::string>& items);
void put_records(Parameters& into, std::string_view name, const std::vector<Parameters>& records);
/// Sets "name.1.Key", "name.1.Value" and so on.
void put_tags(Parameters& into, std::string_view name, const Labels& tags);

/// Each removes all that is under "name.", and gives it in the order of its numbers.
std::vector<std::string> take_list(Parameters& from, std::string_view name);
std::vector<Parameters> take_records(Parameters& from, std::string_view name);

}  // namespace weir::providers
