#include "cli/choices.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "cli/tables.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::cli {
namespace {

/// Among a job's flags, --output names a file.
constexpr Parameter kFormatFlag{"-o", kOutputFlag.value, kOutputFlag.help};

Table as_records(const Quote& quote) {
  Table table{.columns = {"choice", "pool", "start", "nodes", "cost_per_hour", "cost", "overhead", "currency",
                          "note"}};
  table.rows.push_back({"wait", quote.pool, quote.estimated_start ? to_text(*quote.estimated_start) : "", "",
                        "", "", "", "", quote.estimate_note});
  if (const std::optional<RentChoice>& rent = quote.rent) {
    table.rows.push_back({"rent", quote.pool, to_text(os::now() + rent->starts_in), summary(*rent),
                          to_text(rent->cost_per_hour.amount), rent->cost ? to_text(rent->cost->amount) : "",
                          to_text(rent->overhead.amount), rent->overhead.currency, quote.rent_note});
  }
  return table;
}

Exit quote(const Arguments& arguments) {
  const Format format = WEIR_TRY(arguments.get<Format>(kFormatFlag.names)).value_or(Format::Table);
  JobOrder order = WEIR_TRY(job_from(arguments));
  JobSpec& spec = order.spec;
  // Without a directory it may go wherever an upload could, and nothing need be sent.
  if (order.wants_upload) spec.directory.clear();
  if (spec.command.empty()) spec.command = {"true"};
  spec.inherited_env.clear();
  Client client = WEIR_TRY(Client::create());
  const manifest::Value reply = WEIR_TRY(post_job(client, "/quote", order));
  const auto quote = WEIR_TRY(Client::decode<Quote>(reply));
  if (format != Format::Table) return show(format, reply, [&] { return as_records(quote); });
  const std::string start =
      quote.estimated_start ? "start " + when(*quote.estimated_start, os::now()) : "no start is known";
  WEIR_TRY(print(fmt::format("Pool: {}\nWait: {}\n{}{}", printable(quote.pool), start,
                             wrapped(printable(quote.estimate_note), 2),
                             rent_in_prose(quote.rent, quote.rents_at, quote.rent_note))));
  if (spec.array) notify("this is for the first element of the array; each costs as much");
  return kDone;
}

Checked<RentingStatus> post(std::string_view action) {
  return WEIR_TRY(Client::create())
      .fetch_as<RentingStatus>({.method = "POST", .path = fmt::format("/cloud/{}", action)});
}

Exit stop(const Arguments& /*arguments*/) {
  const RentingStatus status = WEIR_TRY(post("stop"));
  WEIR_TRY(print_line(fmt::format("all launches are stopped until `weir cloud resume`; {} still {} money",
                                  counted(status.rented_nodes, "rented node"),
                                  status.rented_nodes == 1 ? "costs" : "cost")));
  return kDone;
}

Exit resume(const Arguments& /*arguments*/) {
  WEIR_TRY(post("resume"));
  WEIR_TRY(print_line("launches are allowed"));
  return kDone;
}

Exit refresh(const Arguments& /*arguments*/) {
  WEIR_TRY(post("refresh"));
  WEIR_TRY(
      print_line("each cloud is being asked for its offers; `weir get offers` shows when each was priced"));
  return kDone;
}

Exit suspend(const Arguments& arguments) {
  const auto group = WEIR_TRY(
      WEIR_TRY(Client::create())
          .fetch_as<NodeGroupResource>(
              {.method = "POST", .path = path_of("nodegroups", arguments.text("--group")) + "/suspend"}));
  WEIR_TRY(print_line(fmt::format("group {} is {}", group.metadata.name, group.status.state)));
  return kDone;
}

}  // namespace

Commands money_commands() {
  std::vector<Parameter> quote_flags = job_flags();
  quote_flags.push_back(kFormatFlag);
  return {{.name = "quote",
           .summary = "Say when a job would start if it waited, and what starting now would cost",
           .details = "It takes the flags of submit, with or without a command, and submits nothing. Prices "
                      "leave out storage, "
                      "transfer, tax and discounts.",
           .parameters = std::move(quote_flags),
           .examples = {"weir quote --gpus h100:8 --time 12h"},
           .allows_command = true,
           .run = quote},
          {.name = "suspend",
           .summary = "Have a rented group launch nothing, and give its nodes back as their jobs end",
           .details = "It lasts until `weir resume --group`, also if the group is applied again.",
           .parameters = {{"--group", "NAME", "A rented group.", Count::Required}},
           .examples = {"weir suspend --group burst"},
           .run = suspend},
          {.name = "cloud stop",
           .summary = "Halt all launches",
           .details = "No job is stopped. Rented nodes still take jobs, and go when they are idle.",
           .examples = {"weir cloud stop"},
           .run = stop},
          {.name = "cloud resume",
           .summary = "Allow launches again",
           .examples = {"weir cloud resume"},
           .run = resume},
          {.name = "cloud refresh",
           .summary = "Ask each cloud for its offers and prices now, and not within the hour",
           .examples = {"weir cloud refresh"},
           .run = refresh}};
}

}  // namespace weir::cli
