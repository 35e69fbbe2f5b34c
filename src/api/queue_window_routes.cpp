#include "api/route.hpp"
#include "api/window.hpp"
#include "control/queue_views.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

/// It refers to the call.
control::JobFilter filter_of(const Call& call) {
  const net::Query& query = call.request.query;
  const std::string text = lower(query.find("search").value_or(""));
  const Result<JobId> id = parse<JobId>(text);
  const auto is_found = [text, id](const Job& job) {
    if (text.empty() || (id && *id <= job.id && job.id <= last_under(*id))) return true;
    // A job without a name is shown by its command.
    const JobSpec& spec = job.spec();
    return lower(spec.display_name.empty() ? join(spec.command, " ") : spec.display_name).contains(text);
  };
  return [&call, is_found, pool = query.find("pool"), workspace = query.find("workspace"),
          user = query.find("user")](const Job& job) {
    return (!pool || *pool == job.spec().pool) && (!workspace || *workspace == job.spec().workspace) &&
           (!user || *user == job.submission->user) &&
           (call.caller.rights.admin || may(call.caller, Right::view(job.spec().workspace))) && is_found(job);
  };
}

Result<> reply_with_entries(Call& call, const control::State& state, std::span<const control::Place> places,
                            std::int64_t total) {
  return call.offload([window = QueueWindow{.items = control::entries_at(state, places), .total = total}](
                          Call& call) { return call.reply(window); });
}

Result<> sort_and_reply(Call& call, Window window, const control::Roll& roll) {
  const std::vector<control::Place> all = control::waiting_in_order(roll);
  return call.read(
      [places = window.cut(all), total = std::ssize(all)](Call& call, const control::State& state) {
        return reply_with_entries(call, state, places, total);
      });
}

Result<> list_waiting(Call& call) {
  const Window window = WEIR_TRY(Window::of(call));
  return call.read([window](Call& call, const control::State& state) {
    return call.offload([window, roll = control::take_roll(state, filter_of(call))](Call& call) {
      return sort_and_reply(call, window, roll);
    });
  });
}

template <auto Find>
Result<> list(Call& call) {
  const Window window = WEIR_TRY(Window::of(call));
  return call.read([window](Call& call, const control::State& state) {
    const std::vector<control::Place> all = Find(state, filter_of(call));
    return reply_with_entries(call, state, window.cut(all), std::ssize(all));
  });
}

}  // namespace

void add_queue_window_routes(Routes& routes) {
  const auto add = [&](std::string_view path, std::string summary, Result<> (*handle)(Call&)) {
    routes.push_back(
        {.method = "GET",
         .path = native(path),
         .gate = Gate::User,
         .summary = std::move(summary),
         .parameters =
             {{"pool", "Only this pool's."},
              {"workspace", "Only this workspace's."},
              {"user", "Only this user's."},
              {"search",
               "Only those with this id, or this text in their displayName, or else their command."},
              {"offset", Window::kOffsetDoc},
              {"limit", Window::kLimitDoc}},
         .response = body_type<QueueWindow>("QueueWindow"),
         .handle = handle});
  };
  add("/queue/waiting",
      "Counts the waiting jobs of the caller's workspaces, and gives some in the order of the queue, each "
      "with what renting for it would cost.",
      list_waiting);
  add("/queue/running",
      "Counts the jobs of the caller's workspaces that have nodes, and gives some, by their expected end.",
      list<control::running_in_order>);
  add("/queue/reservations",
      "Counts the waiting jobs of the caller's workspaces that nodes are kept for, and gives some.",
      list<control::reserving>);
}

}  // namespace weir::api
