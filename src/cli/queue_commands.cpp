#include "cli/choices.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/tables.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

Exit queue(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  Client client = WEIR_TRY(Client::create());
  // A mistyped name must not pass for an empty queue.
  if (arguments.has("--pool")) WEIR_TRY(client.send({.path = path_of("pools", arguments.text("--pool"))}));
  if (arguments.has("--workspace"))
    WEIR_TRY(client.send({.path = path_of("workspaces", arguments.text("--workspace"))}));
  ApiRequest request{.path = format == Format::Table ? "/queue/brief" : "/queue"};
  for (const std::string filter : {"pool", "workspace", "user"}) {
    if (arguments.has("--" + filter)) request.query.add(filter, arguments.text("--" + filter));
  }
  if (format == Format::Table) {
    // The reply is gone before the table is made, which then needs no fresh memory.
    const auto briefs = WEIR_TRY(Client::decode<ListOf<JobBrief>>(WEIR_TRY(client.fetch_all(request))));
    WEIR_TRY(print(to_terminal(tabulate_queue(briefs.items))));
    return kDone;
  }
  const manifest::Value list = WEIR_TRY(client.fetch_all(request));
  return show(format, list, [&]() -> Result<Table> {
    return job_records(WEIR_TRY(Client::decode<ListOf<JobResource>>(list)).items);
  });
}

Table tabulate_holders(std::span<const Holder> holders, Time now) {
  Table table{.columns = {"job", "user", "workspace", "gpus", "expected_end"}};
  for (const Holder& holder : holders) {
    table.rows.push_back({holder.job ? to_text(*holder.job) : "(several)", holder.user, holder.workspace,
                          to_text(holder.gpus),
                          holder.expected_end ? from_now(*holder.expected_end, now) : ""});
  }
  return table;
}

std::string_view verb_before(JobState state) {
  if (state == JobState::Cancelled) return "was ";
  return is_finished(state) ? "has " : "is ";
}

std::string in_prose(const Explanation& why) {
  constexpr std::size_t kMostHolders = 10;
  const Time now = os::now();
  std::string text = fmt::format("Job {} {}{}{}{}{}\n", why.job, verb_before(why.state), why.state,
                                 why.reason ? fmt::format(" ({})", printable(*why.reason)) : "",
                                 why.message.empty() ? "" : ": ", printable(why.message));
  if (why.state != JobState::Queued) return text;

  text += fmt::format("\nEstimated start: {}\n",
                      why.estimated_start ? when(*why.estimated_start, now) : "unknown");
  if (!why.estimate_note.empty()) text += wrapped(printable(why.estimate_note), 2);
  if (!why.rent_note.empty()) text += '\n' + rent_in_prose(why.rent, why.rents_at, why.rent_note);
  if (!why.holders.empty()) {
    const std::size_t shown = std::min(why.holders.size(), kMostHolders);
    text += "\nThe GPUs that it could use are held by:\n";
    const std::string table = to_terminal(tabulate_holders(std::span(why.holders).first(shown), now));
    for (const std::string_view line : split(trim(table), '\n')) text += fmt::format("  {}\n", line);
    if (shown < why.holders.size())
      text += fmt::format("  and {} more, which -o json lists\n", why.holders.size() - shown);
  }
  if (!why.remedies.empty()) text += "\nTo start it sooner:\n";
  for (const Remedy& remedy : why.remedies)
    text += fmt::format("  {}: it would start {}\n", printable(remedy.change),
                        from_now(remedy.estimated_start, now));
  return text;
}

/// A row for the job, one for renting, and one for each holder and remedy.
Table as_records(const Explanation& why) {
  const auto time_if = [](const std::optional<Time>& time) { return time ? to_text(*time) : ""; };
  Table table{.columns = {"record", "job", "state", "reason", "user", "workspace", "gpus", "time", "message",
                          "note"}};
  table.rows.push_back({"job", to_text(why.job), to_text(why.state), why.reason.value_or(""), "", "", "",
                        time_if(why.estimated_start), why.message, why.estimate_note});
  if (why.rent) {
    table.rows.push_back(
        {"rent", to_text(why.job), "", "", "", "", "", to_text(os::now() + why.rent->starts_in),
         fmt::format("{}, for {} an hour", summary(*why.rent), in_cents(why.rent->cost_per_hour)),
         why.rent_note});
  }
  for (const Holder& holder : why.holders) {
    table.rows.push_back({"holder", holder.job ? to_text(*holder.job) : "", "", "", holder.user,
                          holder.workspace, to_text(holder.gpus), time_if(holder.expected_end), "", ""});
  }
  for (const Remedy& remedy : why.remedies)
    table.rows.push_back(
        {"remedy", to_text(why.job), "", "", "", "", "", to_text(remedy.estimated_start), remedy.change, ""});
  return table;
}

Exit why(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const JobId id = WEIR_TRY(arguments.get<JobId>("ID")).value();
  const manifest::Value reply =
      WEIR_TRY(WEIR_TRY(Client::create()).fetch({.path = path_of("jobs", to_text(id)) + "/why"}));
  const auto explanation = WEIR_TRY(Client::decode<Explanation>(reply));
  if (format != Format::Table) return show(format, reply, [&] { return as_records(explanation); });
  WEIR_TRY(print(in_prose(explanation)));
  return kDone;
}

}  // namespace

Commands queue_commands() {
  return {
      {.name = "queue",
       .summary = "Show running jobs, then waiting ones in order, with their reasons and estimated starts",
       .parameters = {{"--pool", "NAME", "Only this pool's."},
                      {"--workspace", "NAME", "Only this workspace's."},
                      {"--user", "NAME", "Only this user's."},
                      kOutputFlag},
       .examples = {"weir queue", "weir queue --pool training -o json"},
       .run = queue},
      {.name = "why",
       .summary = "Say why a job waits, when it should start, and what would start it sooner",
       .details = "Estimates come from running the scheduler forward with no new arrivals.",
       .parameters = {{"ID", "", "A job, an array or an element.", Count::Required}, kOutputFlag},
       .examples = {"weir why 42"},
       .run = why}};
}

}  // namespace weir::cli
