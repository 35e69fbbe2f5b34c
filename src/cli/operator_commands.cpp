#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "model/certificate_status.hpp"
#include "model/text.hpp"
#include "model/webhook.hpp"

namespace weir::cli {
namespace {

Exit show_certificate(const Arguments& arguments, const ApiRequest& request) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create()).fetch(request));
  const auto status = WEIR_TRY(Client::decode<CertificateStatus>(reply));
  return show(format, reply, [&] {
    return Table{.columns = {"pin", "expires_at", "names"},
                 .rows = {{status.pin, to_text(status.expires_at), join(status.names, ",")}}};
  });
}

Exit rotate_certificate(const Arguments& arguments) {
  return show_certificate(arguments,
                          {.method = "POST",
                           .path = "/certificate/rotate",
                           .body = manifest::to_json(CertificateRotation{.ca = arguments.has("--ca")})});
}

Exit show_webhook_key(const Arguments& arguments) {
  const ApiRequest request{.path = path_of("webhooks", arguments.text("NAME")) + "/key"};
  WEIR_TRY(print_line(WEIR_TRY(WEIR_TRY(Client::create()).fetch_as<WebhookKey>(request)).key));
  return kDone;
}

}  // namespace

Commands operator_commands() {
  return {
      {.name = "certificate show",
       .summary = "Describe the server's certificate",
       .parameters = {kOutputFlag},
       .examples = {"weir certificate show"},
       .run =
           [](const Arguments& arguments) { return show_certificate(arguments, {.path = "/certificate"}); }},
      {.name = "certificate rotate",
       .summary = "Give the server a new key and certificate, without a restart",
       .parameters =
           {{"--ca", "",
             "Also replace the CA. The old one vouches for the new, so keys and nodes keep working."},
            kOutputFlag},
       .examples = {"weir certificate rotate", "weir certificate rotate --ca"},
       .run = rotate_certificate},
      {.name = "webhook key",
       .summary = "Print the key that a webhook's requests are signed with",
       .parameters = {{"NAME", "", "The webhook.", Count::Required}},
       .examples = {"weir webhook key chat"},
       .run = show_webhook_key}};
}

}  // namespace weir::cli
