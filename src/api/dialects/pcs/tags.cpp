#include "api/dialects/pcs/exchange.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

struct OfResource {
  std::string arn;

  static void describe(auto& field) { field("resourceArn", &OfResource::arn, "", Use::Required); }
};

struct Tagging : OfResource {
  std::optional<Labels> tags;

  static void describe(auto& field) {
    OfResource::describe(field);
    field("tags", &Tagging::tags, "", Use::Required);
  }
};

struct Untagging : OfResource {
  std::vector<std::string> keys;

  static void describe(auto& field) {
    OfResource::describe(field);
    field("tagKeys", &Untagging::keys, "", Use::Required);
  }
};

using Tagged = std::variant<Cluster, Group, Queue>;

Result<Tagged> find_tagged(Exchange& exchange, const std::string& arn) {
  WEIR_TRY(check_arn(arn));
  // The region is left out of the comparison, so that an ARN outlasts a change of the server's.
  const auto is_meant = [&](const std::string& own) {
    return split(own, ':').back() == split(arn, ':').back();
  };
  const Result<Cluster> cluster = exchange.find_cluster(std::string(split(arn, '/').at(1)));
  if (!cluster && cluster.error().code == ErrorCode::Forbidden) return Failure(cluster.error());
  exchange.subject = {.type = "Resource", .id = arn};
  if (cluster && split(arn, ':').at(4) == account_number(exchange.state)) {
    if (is_meant(exchange.arn_of(*cluster))) return *cluster;
    for (const Group& group : exchange.groups_of(*cluster)) {
      if (is_meant(exchange.arn_of(*cluster, group))) return group;
    }
    for (const Queue& queue : exchange.queues_of(*cluster)) {
      if (is_meant(exchange.arn_of(*cluster, queue))) return queue;
    }
  }
  return fail(ErrorCode::NotFound, "there is no resource {}", printable(arn));
}

Labels& tags_of(Tagged& tagged) {
  return std::visit([](auto& each) -> Labels& { return each.record.tags; }, tagged);
}

Declared<NodeGroupSpec> declaration_of(const NodeGroup& group) {
  return {.metadata = group.metadata, .spec = group.as_declared()};
}

template <class Spec>
Declared<Spec> declaration_of(const Declared<Spec>& resource) {
  return resource;
}

Result<Json> save(const Exchange& exchange, const Tagged& tagged) {
  WEIR_TRY(std::visit(
      [&](const auto& each) {
        auto declared = declaration_of(*each.native);
        declared.metadata.annotations[std::string(decltype(each.record)::kAnnotation)] =
            manifest::to_json(each.record);
        return apply(*exchange.controller, exchange.call.caller, std::move(declared));
      },
      tagged));
  return Json::map();
}

}  // namespace

Result<Json> tag_resource(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Tagging>());
  WEIR_TRY(check_tags(request.tags));
  Tagged tagged = WEIR_TRY(find_tagged(exchange, request.arn));
  Labels& tags = tags_of(tagged);
  for (const auto& [key, value] : request.tags.value()) tags[key] = value;
  if (tags.size() > kMostTags)
    return fail(ErrorCode::TooLarge, "a resource may have {} tags at most", kMostTags);
  return save(exchange, tagged);
}

Result<Json> untag_resource(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Untagging>());
  WEIR_TRY(check_count(request.keys.size(), 1, kMostTags, "tagKeys"));
  Tagged tagged = WEIR_TRY(find_tagged(exchange, request.arn));
  for (const std::string& key : request.keys) {
    WEIR_TRY(check_length(key, 1, 128, "tagKeys"));
    tags_of(tagged).erase(key);
  }
  return save(exchange, tagged);
}

Result<Json> list_tags(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<OfResource>());
  Tagged tagged = WEIR_TRY(find_tagged(exchange, request.arn));
  return Json::map({{"tags", tags_of(tagged)}});
}

}  // namespace weir::api::pcs
