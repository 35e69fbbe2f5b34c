// What a request proves itself with, and what is stored encrypted.

#include "api/dialects/pcs/signed_request.hpp"
#include "auth/crypto.hpp"
#include "auth/sealer.hpp"
#include "auth/token.hpp"
#include "gateway/proof.hpp"
#include "model/text.hpp"
#include "protocol/wire.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

const auth::Sealer& sealer() {
  static const auth::Sealer kSealer =
      auth::Sealer::from_hex(std::string(2 * auth::Sealer::kMasterKeyBytes, '1')).value();
  return kSealer;
}

/// An agent's two headers.
bool tokens(std::string_view input) {
  const auto parts = parts_of(input, 2);
  if (const Result<auth::Token> token = auth::Token::parse(parts[1]))
    ensure(parts[1].contains(token->print()), "a token is printed as it was written");
  net::Request request;
  request.headers.add("Authorization", std::string(parts[0]));
  request.headers.add(std::string(protocol::kJoinTokenHeader), std::string(parts[1]));
  const Result<AgentProof> proof = gateway::read_proof(sealer(), request);
  ensure(!proof || !proof->launch_token, "a launch's token cannot be made up");
  return proof.has_value();
}

bool sealed_text(std::string_view input) {
  ensure(!sealer().open(input), "sealed text cannot be made up");
  ensure(sealer().open(sealer().seal(input)) == input, "what is sealed can be opened");
  const std::optional<std::string> bytes = auth::from_hex(input);
  if (bytes) ensure(auth::to_hex(*bytes) == lower(input), "hex is printed as it was written");
  return auth::Sealer::from_hex(input).has_value();
}

/// Authorization, X-Amz-Date and X-Amz-Target.
bool sigv4(std::string_view input) {
  const auto parts = parts_of(input, 3);
  net::Request request{.method = "POST"};
  request.headers.add("X-Amz-Date", std::string(parts[1]));
  request.headers.add("X-Amz-Target", std::string(parts[2]));
  const Result<Time> time = api::pcs::signing_time(request, parse<Time>(TextForm<Time>::kExample).value());
  const auto claim = api::pcs::read_claim(parts[0]);
  return claim && api::pcs::digest_of(request, claim->header_names) && time;
}

}  // namespace

Targets credential_targets() {
  return {{"tokens", tokens}, {"sealed_text", sealed_text}, {"sigv4", sigv4}};
}

}  // namespace weir::fuzz
