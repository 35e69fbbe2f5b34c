#include "providers/aws/api.hpp"

#include "providers/aws/credentials.hpp"

namespace weir::providers::aws {
namespace {

constexpr auto kCodesOfSpentKeys =
    words("AuthFailure", "ExpiredToken", "ExpiredTokenException", "RequestExpired");

Keyring::Sources sources_for(const Site& site) {
  return {.find_key = [site](Deadline deadline) { return find_key(site, deadline); },
          .identify = [site](const AccessKey& key, Deadline deadline) -> Outcome<Identity> {
            const Document caller = WEIR_TRY(call_sts(site, key, {"GetCallerIdentity"}, deadline));
            return Identity{.account = caller["Account"].text(), .name = caller["Arn"].text()};
          }};
}

}  // namespace

Api::Api(Site site) : site_(std::move(site)), keyring_(site_.account, sources_for(site_)) {}

Outcome<Identity> Api::identity(Deadline deadline) {
  return WEIR_TRY(keyring_.caller(deadline)).identity;
}

Outcome<Document> Api::call(const Action& action, Deadline deadline) {
  return checked(call_ec2(site_, WEIR_TRY(keyring_.caller(deadline)), action, deadline));
}

Outcome<Document> Api::auto_scaling(const Action& action, Deadline deadline) {
  return checked(call_auto_scaling(site_, WEIR_TRY(keyring_.caller(deadline)), action, deadline));
}

Outcome<Document> Api::eks(RestCall call, Deadline deadline) {
  const Caller caller = WEIR_TRY(keyring_.caller(deadline));
  return checked(call_eks(site_, caller, std::move(call), deadline));
}

Outcome<Document> Api::checked(Outcome<Document> reply) {
  if (!reply && std::ranges::count(kCodesOfSpentKeys, reply.error().code) > 0) keyring_.forget();
  return reply;
}

Outcome<std::vector<Document>> Api::describe(Action action, std::string_view set, Deadline deadline) {
  std::vector<Document> items;
  while (true) {
    const Document page = WEIR_TRY(call(action, deadline));
    if (!page[set]) return unknown("the reply to {} has no {}", action.name, set);
    std::ranges::move(page[set].children(), std::back_inserter(items));
    if (page["nextToken"].text().empty()) return items;
    action.parameters["NextToken"] = page["nextToken"].text();
  }
}

Outcome<> Api::dry_run(Action action, Deadline deadline) {
  action.parameters["DryRun"] = "true";
  const Outcome<Document> reply = call(action, deadline);
  if (reply || reply.error().code == "DryRunOperation") return {};
  return Failed(reply.error());
}

Outcome<Document> Api::products(std::string json, Deadline deadline) {
  const Caller caller = WEIR_TRY(keyring_.caller(deadline));
  return get_products(site_, caller, std::move(json), deadline);
}

Parameters filters(const std::map<std::string, std::vector<std::string>>& values_by_name) {
  std::vector<Parameters> records;
  for (const auto& [name, values] : values_by_name) {
    records.push_back({{"Name", name}});
    put_list(records.back(), "Value", values);
  }
  Parameters parameters;
  put_records(parameters, "Filter", records);
  return parameters;
}

}  // namespace weir::providers::aws
