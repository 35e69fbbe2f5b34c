// The clouds' replies, and their tools' files.

#include <cstdlib>

#include "providers/aws/instances.hpp"
#include "providers/aws/profiles.hpp"
#include "providers/cloud/document.hpp"
#include "providers/cloud/parameters.hpp"
#include "providers/cloud/timestamp.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

using providers::Document;

void read_every_way(const Document& part) {
  part.integer();
  if (const std::optional<Money> price = part.price()) ensure(*price > Money(), "a price is above zero");
  if (const std::optional<Time> time = part.time())
    ensure(providers::parse_timestamp(providers::timestamp(*time)) == time, "a time reads as it is printed");
  for (const Document& child : part.children()) read_every_way(child);
}

bool cloud_reply(std::string_view input) {
  const Document reply = input.starts_with('<') ? Document::from_xml(input) : Document::from_json(input);
  read_every_way(reply);
  providers::aws::read_instance(reply);
  return static_cast<bool>(reply);
}

bool cloud_parameters(std::string_view input) {
  providers::Parameters parameters = providers::form_decoded(input);
  ensure(providers::form_decoded(providers::form_encoded(parameters)) == parameters,
         "a form reads as it is printed");
  const bool has_list = !providers::take_list(parameters, "Id").empty();
  return !providers::take_records(parameters, "Tag").empty() || has_list;
}

bool aws_profiles(std::string_view input) {
  const std::string path = write_scratch("profiles", input);
  for (const char* variable : {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"})
    ::setenv(variable, path.c_str(), /*replace=*/1);
  const auto profiles = providers::aws::read_profiles();
  return profiles && !profiles->empty();
}

}  // namespace

Targets cloud_targets() {
  return {
      {"cloud_reply", cloud_reply}, {"cloud_parameters", cloud_parameters}, {"aws_profiles", aws_profiles}};
}

}  // namespace weir::fuzz
