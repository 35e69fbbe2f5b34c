#include "api/dialects/pcs/signature.hpp"

#include "api/credentials.hpp"
#include "api/dialects/pcs/signed_request.hpp"
#include "auth/crypto.hpp"
#include "auth/sigv4.hpp"
#include "os/clock.hpp"

namespace weir::api::pcs {

Result<Caller> authenticate_signature(const Call& call) {
  const Time now = os::now();
  const SignatureClaim claim = WEIR_TRY(read_claim(call.request.headers.find("Authorization").value_or("")));
  const auth::sigv4::Scope scope{.time = WEIR_TRY(signing_time(call.request, now)),
                                 .region = std::string(claim.region),
                                 .service = "pcs"};
  if (claim.service != scope.service || claim.day != auth::sigv4::timestamp(scope.time).substr(0, 8))
    return fail(ErrorCode::Unauthenticated,
                "the signature must be for the service pcs, and the day of its X-Amz-Date");

  const auto directory = call.services.owner.directory();
  const auto found = std::ranges::find_if(directory->credentials, [&](const auto& each) {
    return !each.second.sealed_secret.empty() && access_key_id(each.second) == claim.key_id;
  });
  if (found == directory->credentials.end())
    return fail(ErrorCode::Unauthenticated,
                "this access key is unknown or revoked; `weir key create --aws` makes one");

  const auth::sigv4::Key key{.secret = WEIR_TRY(call.services.sealer.open(found->second.sealed_secret))};
  const std::string right = auth::sigv4::authorization(key, scope, claim.header_names,
                                                       WEIR_TRY(digest_of(call.request, claim.header_names)));
  if (!auth::constant_time_equal(claim.signature, std::string_view(right).substr(right.rfind('=') + 1)))
    return fail(ErrorCode::Unauthenticated, "the signature does not match; check the secret access key");
  return caller_with(directory->users, found->second, now);
}

}  // namespace weir::api::pcs
