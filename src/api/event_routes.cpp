#include "api/job_lookup.hpp"
#include "api/route.hpp"

namespace weir::api {
namespace {

constexpr std::int64_t kMostEvents = 10'000;

Result<store::EventQuery> query_of(const Call& call) {
  const auto after = WEIR_TRY(call.parameter<std::int64_t>("after"));
  store::EventQuery query{.after = after.value_or(0), .scope = scope_of(call.caller), .newest = !after};
  query.limit = WEIR_TRY(call.parameter<std::int64_t>("limit")).value_or(kMostEvents);
  if (query.limit < 1 || query.limit > kMostEvents)
    return fail(ErrorCode::Invalid, "the parameter limit must be from 1 to {}", kMostEvents);
  query.name = call.request.query.find("name");
  query.actor = call.request.query.find("actor");
  query.action = call.request.query.find("action");
  query.kind = call.request.query.find("kind");
  query.text = call.request.query.find("search");
  query.since = WEIR_TRY(call.parameter<Time>("since"));
  query.until = WEIR_TRY(call.parameter<Time>("until"));
  if (const auto workspace = call.request.query.find("workspace")) {
    WEIR_TRY(authorize(call.caller, Right::view(*workspace)));
    query.scope = std::vector{std::string(*workspace)};
  }
  return query;
}

ListOf<EventResource> list_of(std::vector<store::NumberedEvent> events) {
  ListOf<EventResource> list;
  for (store::NumberedEvent& each : events) {
    const std::string number = std::to_string(each.number);
    list.items.push_back({.metadata = {.name = number, .uid = "event-" + number, .resource_version = "1"},
                          .spec = std::move(each.event)});
  }
  return list;
}

Result<> reply_with_page(Call& call, const store::EventQuery& query) {
  ListOf<EventResource> list = list_of(WEIR_TRY(call.services.history.events(query)));
  if (!query.newest && std::ssize(list.items) == query.limit) list.next = list.items.back().metadata.name;
  return call.reply(list);
}

/// The query moves past all that it has looked at, so that one which seldom matches does not read those
/// again.
Result<> reply_with_news(Call& call, store::EventQuery& query, Polls::Ticket& ticket) {
  const auto newest = WEIR_TRY(call.services.history.events({.limit = 1, .newest = true}));
  std::vector<store::NumberedEvent> events = WEIR_TRY(call.services.history.events(query));
  if (!events.empty()) query.after = events.back().number;
  if (std::ssize(events) < query.limit && !newest.empty())
    query.after = std::max(query.after, newest.front().number);
  if (events.empty() && ticket.may_wait()) {
    query.newest = false;
    ticket.wait();
    return {};
  }
  ListOf<EventResource> list = list_of(std::move(events));
  list.next = std::to_string(query.after);
  return call.reply(list);
}

Result<> events(Call& call) {
  const auto query = std::make_shared<store::EventQuery>(WEIR_TRY(query_of(call)));
  if (!call.request.query.find("wait"))
    return call.offload([query](Call& call) { return reply_with_page(call, *query); });
  call.services.polls.start(
      std::nullopt, WEIR_TRY(patience_of(call)),
      [query, waiting = call.shared_from_this()](Polls::Ticket ticket) {
        waiting->conclude(waiting->offload([query, ticket = std::move(ticket)](Call& call) mutable {
          return reply_with_news(call, *query, ticket);
        }));
      });
  return {};
}

}  // namespace

void add_event_routes(Routes& routes) {
  routes.push_back(
      {.method = "GET",
       .path = native("/events"),
       .gate = Gate::User,
       .summary = "Lists the events of the caller's workspaces, or for an admin all, oldest first.",
       .parameters = {{"after", "Start after this number; 0 is the beginning. Default: give the newest."},
                      {"name", "Only events about the resource with this name."},
                      {"kind", "Only those about this kind."},
                      {"actor", "Only what this user did."},
                      {"action", "Only those with this action."},
                      {"workspace", "Only this workspace's."},
                      {"search", "Only those with this text in their name or message, in any case."},
                      {"since", "Only from this time on."},
                      {"until", "Only before this time."},
                      {"wait",
                       "If there is none yet, wait up to this long for one, at most 1m. The reply then "
                       "always has `next`."},
                      {"limit", "At most this many, up to 10000."}},
       .response = body_type<ListOf<EventResource>>("EventList"),
       .handle = events});
}

}  // namespace weir::api
