#include "gateway/proof.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "protocol/wire.hpp"

namespace weir::gateway {
namespace {

constexpr std::string_view kLaunchPurpose = "launch";

Result<auth::Token> parse_token(std::string_view text) {
  Result<auth::Token> token = auth::Token::parse(text);
  if (!token) token.error().code = ErrorCode::Unauthenticated;
  return token;
}

bool is_signed_launch(const auth::Sealer& sealer, const auth::Token& token) {
  return token.kind == auth::TokenKind::Launch &&
         auth::constant_time_equal(token.secret, sealer.sign(kLaunchPurpose, token.id));
}

}  // namespace

Result<auth::Token> bearer_token(const net::Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view header = request.headers.find("Authorization").value_or("");
  if (lower(header.substr(0, kScheme.size())) != kScheme) {
    return fail(ErrorCode::Unauthenticated, "this needs a credential, sent as `Authorization: Bearer KEY`");
  }
  return parse_token(header.substr(kScheme.size()));
}

auth::Token launch_token(const auth::Sealer& sealer, const LaunchRequest& launch, std::string pin) {
  return {.kind = auth::TokenKind::Launch,
          .id = launch.token,
          .secret = sealer.sign(kLaunchPurpose, launch.token),
          .pin = std::move(pin)};
}

Result<std::string> read_launch_token(const auth::Sealer& sealer, const net::Request& request) {
  const auth::Token token = WEIR_TRY(bearer_token(request));
  if (is_signed_launch(sealer, token)) return token.id;
  return fail(ErrorCode::Unauthenticated, "this route is for a rented node, with the token of its launch");
}

Result<AgentProof> read_proof(const auth::Sealer& sealer, const net::Request& request) {
  const auth::Token credential = WEIR_TRY(bearer_token(request));
  if (credential.kind != auth::TokenKind::Node)
    return fail(ErrorCode::Unauthenticated, "this route is for agents, with a node's credential");
  AgentProof proof{.credential_hash = auth::sha256_hex(credential.secret)};

  const auto header = request.headers.find(protocol::kJoinTokenHeader);
  if (!header) return proof;
  const auth::Token join = WEIR_TRY(parse_token(*header));
  if (join.kind == auth::TokenKind::Join) {
    proof.join_token_hash = auth::sha256_hex(join.secret);
  } else if (is_signed_launch(sealer, join)) {
    proof.launch_token = join.id;
  }
  return proof;
}

}  // namespace weir::gateway
