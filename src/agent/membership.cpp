#include "agent/membership.hpp"

#include "manifest/codec.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

std::string authority_path(const StateDirectory& state) {
  return state.path() + "/authority.json";
}

Failure damaged(const std::string& path, const Error& error) {
  return fail(ErrorCode::Internal, "{} is damaged ({}); restore it, or delete it to start afresh",
              printable(path), error.message);
}

Result<auth::Token> read_join_token(const std::string& path) {
  if (path.empty()) {
    return fail(ErrorCode::NotFound, "this node has not joined yet; give it a token with --join-token-file");
  }
  Result<auth::Token> token = auth::Token::parse(WEIR_TRY(os::read_file(path)));
  if (!token) return within(printable(path), std::move(token).error());
  if (token->kind == auth::TokenKind::Join || token->kind == auth::TokenKind::Launch) return token;
  return fail(ErrorCode::Invalid,
              "{} holds a credential, but not a join token; get one with `weir join-token create GROUP`",
              printable(path));
}

Result<std::optional<auth::Token>> read_node_token(const std::string& path) {
  if (!os::exists(path)) return std::nullopt;
  Result<auth::Token> token = auth::Token::parse(WEIR_TRY(os::read_file(path)));
  if (!token) return damaged(path, token.error());
  return *std::move(token);
}

}  // namespace

Result<Credentials> establish_credentials(const StateDirectory& state, const std::string& join_token_file) {
  const std::string path = state.path() + "/node.token";
  const std::optional<auth::Token> stored = WEIR_TRY(read_node_token(path));
  const Result<auth::Token> join = read_join_token(join_token_file);
  if (!join) {
    if (!stored) return Failure(join.error());
    if (join.error().code != ErrorCode::NotFound) {
      os::log_warning("going on without a join token: {}", join.error().message);
    }
    return Credentials{.node = *stored};
  }

  auth::Token node = stored ? *stored : auth::Token::mint(auth::TokenKind::Node);
  if (!join->pin.empty()) node.pin = join->pin;
  if (!stored || stored->pin != node.pin) WEIR_TRY(os::replace_file(path, node.print() + '\n'));
  return Credentials{.node = std::move(node), .join = *join};
}

Result<std::optional<Authority>> load_authority(const StateDirectory& state) {
  const std::string path = authority_path(state);
  if (!os::exists(path)) return std::nullopt;
  Result<Authority> authority = manifest::from_json<Authority>(WEIR_TRY(os::read_file(path)));
  if (!authority) return damaged(path, authority.error());
  return *std::move(authority);
}

Result<> store_authority(const StateDirectory& state, const Authority& authority) {
  return os::replace_file(authority_path(state), manifest::to_json(authority) + '\n');
}

Result<> note_welcome(const StateDirectory& state, const std::string& node_name) {
  return os::replace_file(state.path() + "/joined", node_name + '\n', {.durable = false});
}

}  // namespace weir::agent
