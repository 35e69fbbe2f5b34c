// AWS JSON 1.0: every operation is a POST to the root, named by a header.

#include "api/dialects/pcs/group_settings.hpp"
#include "api/dialects/pcs/signature.hpp"
#include "api/route.hpp"
#include "auth/crypto.hpp"
#include "control/receipts.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

constexpr std::string_view kTargetPrefix = "AWSParallelComputingService.";

enum class Manner : std::uint8_t {
  Reads,
  ReadsSecret,  ///< This and the later ones are for admins.
  Writes,
  WritesOnce,  ///< It takes a clientToken.
};

struct Operation {
  std::string_view name;
  Manner manner;
  Result<Json> (*run)(Exchange&);
};

constexpr auto kOperations = std::to_array<Operation>({
    {"CreateCluster", Manner::WritesOnce, create_cluster},
    {"GetCluster", Manner::Reads, get_cluster},
    {"UpdateCluster", Manner::WritesOnce, update_cluster},
    {"DeleteCluster", Manner::WritesOnce, delete_cluster},
    {"ListClusters", Manner::Reads, list_clusters},
    {"CreateComputeNodeGroup", Manner::WritesOnce, create_group},
    {"GetComputeNodeGroup", Manner::Reads, get_group},
    {"UpdateComputeNodeGroup", Manner::WritesOnce, update_group},
    {"DeleteComputeNodeGroup", Manner::WritesOnce, delete_group},
    {"ListComputeNodeGroups", Manner::Reads, list_groups},
    {"RegisterComputeNodeGroupInstance", Manner::ReadsSecret, register_instance},
    {"CreateQueue", Manner::WritesOnce, create_queue},
    {"GetQueue", Manner::Reads, get_queue},
    {"UpdateQueue", Manner::WritesOnce, update_queue},
    {"DeleteQueue", Manner::WritesOnce, delete_queue},
    {"ListQueues", Manner::Reads, list_queues},
    {"TagResource", Manner::Writes, tag_resource},
    {"UntagResource", Manner::Writes, untag_resource},
    {"ListTagsForResource", Manner::Reads, list_tags},
});

net::Response response_of(int status, std::string body) {
  net::Response response{.status = status, .body = std::move(body)};
  response.headers.add("Content-Type", "application/x-amz-json-1.0");
  return response;
}

net::Response exception(int status, std::string_view type, std::string_view message,
                        const Json& more = Json::map()) {
  return response_of(status, Json::map({{"__type", type}, {"message", message}}).add_all(more).text());
}

net::Response invalid(std::string_view reason, const Error& error) {
  Json more = Json::map({{"reason", reason}});
  if (!error.field.empty())
    more.add("fieldList", std::vector{Json::map({{"name", error.field}, {"message", error.message}})});
  return exception(400, "ValidationException", sentence_of(error), more);
}

net::Response exception_for(Error error, const Exchange::Subject& subject) {
  Json about = Json::map({{"resourceId", subject.id}, {"resourceType", subject.type}});
  error.field = setting_behind(error.field);
  switch (error.code) {
    case ErrorCode::Invalid:
      if (error.field == kExpiredToken) return exception(400, "InvalidToken", error.message);
      return invalid(error.field.empty() ? "other" : "fieldValidationFailed", error);
    case ErrorCode::Unauthenticated:
    case ErrorCode::Forbidden: return exception(403, "AccessDeniedException", error.message);
    case ErrorCode::NotFound: return exception(404, "ResourceNotFoundException", error.message, about);
    case ErrorCode::Conflict: return exception(409, "ConflictException", error.message, about);
    case ErrorCode::TooLarge:
      return exception(402, "ServiceQuotaExceededException", error.message, about.add("serviceCode", "pcs"));
    case ErrorCode::Unavailable:
    case ErrorCode::Internal: break;
  }
  return exception(500, "InternalServerException", error.message);
}

net::Response response_for(const Result<std::string>& reply, const Exchange& exchange) {
  return reply ? response_of(200, *reply) : exception_for(reply.error(), exchange.subject);
}

/// The same for any order of the keys.
std::string canonical(const manifest::Value& value) {
  std::vector<std::string> parts;
  for (const manifest::Value& child : value.children)
    parts.push_back(Json(child.key).text() + canonical(child));
  if (value.kind == manifest::Value::Kind::Map) std::ranges::sort(parts);
  return fmt::format("{}({})", Json(value.text).text(), join(parts, ","));
}

/// Takes the clientToken out of `request`, and gives what its receipt would say of it.
Result<std::optional<Receipt>> take_token(const Call& call, const Operation& operation,
                                          manifest::Value& request) {
  const manifest::Value* token = request.find("clientToken");
  if (operation.manner != Manner::WritesOnce || token == nullptr) return std::nullopt;
  WEIR_TRY(check_length(token->text, 8, 100, "clientToken"));
  Receipt receipt{.key =
                      auth::sha256_hex(fmt::format("{} {} {}", call.actor(), operation.name, token->text))};
  std::erase_if(request.children, [](const manifest::Value& member) { return member.key == "clientToken"; });
  receipt.request_digest = auth::sha256_hex(canonical(request));
  return receipt;
}

Result<std::string> run_once(const Operation& operation, Exchange& exchange, std::optional<Receipt> receipt) {
  if (const Receipt* first = receipt ? control::find_receipt(exchange.state, receipt->key) : nullptr) {
    if (first->request_digest == receipt->request_digest) return first->reply;
    exchange.subject = {.type = "ClientToken", .id = first->key};
    return fail(ErrorCode::Conflict, "this clientToken came with a different request before; use a new one");
  }
  std::string reply = WEIR_TRY(operation.run(exchange)).text();
  if (receipt) {
    receipt->reply = reply;
    exchange.controller->keep(*std::move(receipt));
  }
  return reply;
}

Result<> handle(Call& call) {
  const std::string_view target = call.request.headers.find("X-Amz-Target").value_or("");
  const auto* operation = std::ranges::find(kOperations, target, [](const Operation& each) {
    return fmt::format("{}{}", kTargetPrefix, each.name);
  });
  if (operation == kOperations.end())
    return call.respond(invalid(
        "unknownOperation", fail(ErrorCode::Invalid, "there is no operation {}", in_quotes(target)).error()));
  if (operation->manner != Manner::Reads) WEIR_TRY(authorize(call.caller, Right::admin()));
  Result<manifest::Value> request = call.document();
  if (!request) return call.respond(invalid("cannotParse", request.error()));
  std::optional<Receipt> receipt = WEIR_TRY(take_token(call, *operation, *request));

  if (operation->manner < Manner::Writes) {
    return call.read([operation, request = *std::move(request)](Call& call, const control::State& state) {
      Exchange exchange(call, request, state, nullptr);
      return call.respond(response_for(run_once(*operation, exchange, std::nullopt), exchange));
    });
  }
  return call.write([operation, request = *std::move(request), receipt = std::move(receipt)](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    Exchange exchange(call, request, controller.state(), &controller);
    return [response = response_for(run_once(*operation, exchange, receipt), exchange)](
               Call& call, const control::State&) { return call.respond(response); };
  });
}

constexpr Dialect kPcs{.authenticate = authenticate_signature,
                       .refuse = [](const Call&, const Error& error) { return exception_for(error, {}); }};

}  // namespace
}  // namespace weir::api::pcs

void weir::api::add_pcs_routes(Routes& routes) {
  routes.push_back(
      {.method = "POST", .path = "/", .gate = Gate::User, .handle = pcs::handle, .dialect = &pcs::kPcs});
}
