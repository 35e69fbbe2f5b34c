#include "api/route.hpp"

namespace weir::api {
namespace {

Result<> show(Call& call) {
  return call.reply(call.services.certificates.status());
}

Result<> rotate(Call& call) {
  return call.offload([rotation = WEIR_TRY(call.body<CertificateRotation>())](Call& call) -> Result<> {
    WEIR_TRY(call.services.certificates.rotate(rotation));
    return call.write(
        [rotation](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
          controller.record({.actor = call.actor(),
                             .action = "rotated",
                             .kind = "Certificate",
                             .name = rotation.ca ? "ca" : "server",
                             .message = "the CA's pin is " + call.services.certificates.pin()});
          return [](Call& call, const control::State&) { return show(call); };
        });
  });
}

}  // namespace

void add_certificate_routes(Routes& routes) {
  const BodyType status = body_type<CertificateStatus>("Certificate");
  routes.push_back({.method = "GET",
                    .path = native("/certificate"),
                    .gate = Gate::User,
                    .summary = "Describes the server's certificate, and gives its CA.",
                    .response = status,
                    .handle = show});
  routes.push_back({.method = "POST",
                    .path = native("/certificate/rotate"),
                    .gate = Gate::Admin,
                    .summary = "Gives the server a new key and certificate. Open connections stay.",
                    .request = body_type<CertificateRotation>("CertificateRotation"),
                    .response = status,
                    .is_relief = true,
                    .handle = rotate});
}

}  // namespace weir::api
