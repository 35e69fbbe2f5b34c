#include "providers/alibaba/api.hpp"

#include "providers/alibaba/credentials.hpp"

namespace weir::providers::alibaba {
namespace {

Keyring::Sources sources_for(const Site& site) {
  return {.find_key = [site](Deadline deadline) { return find_key(site, deadline); },
          .identify = [site](const AccessKey& key, Deadline deadline) -> Outcome<Identity> {
            const Document caller =
                WEIR_TRY(post_action(site, key, {"GetCallerIdentity", {}, kSts}, deadline));
            return Identity{.account = caller["AccountId"].text(), .name = caller["Arn"].text()};
          }};
}

bool is_key_spent(const Fault& fault) {
  return fault.code.starts_with("InvalidAccessKey") || fault.code.starts_with("InvalidSecurityToken");
}

}  // namespace

Api::Api(Site site) : site_(std::move(site)), keyring_(site_.account, sources_for(site_)) {}

Outcome<Identity> Api::identity(Deadline deadline) {
  return WEIR_TRY(keyring_.caller(deadline)).identity;
}

Outcome<Document> Api::call(const Action& action, Deadline deadline) {
  Outcome<Document> reply = post_action(site_, WEIR_TRY(keyring_.caller(deadline)), action, deadline);
  if (!reply && is_key_spent(reply.error())) keyring_.forget();
  return reply;
}

Outcome<> Api::dry_run(Action action, Deadline deadline) {
  action.parameters["DryRun"] = "true";
  const Outcome<Document> reply = call(action, deadline);
  if (reply || reply.error().code == "DryRunOperation") return {};
  return Failed(reply.error());
}

}  // namespace weir::providers::alibaba
