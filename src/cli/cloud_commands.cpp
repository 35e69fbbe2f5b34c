#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/api_types.hpp"
#include "model/checkup.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

Table tabulate(const std::vector<AuditEntry>& entries) {
  Table table{.columns = {"site", "node", "instance", "result", "message"}};
  for (const AuditEntry& entry : entries)
    table.rows.push_back({entry.site, entry.node, entry.instance_id, to_text(entry.result), entry.message});
  return table;
}

Exit audit(const Arguments& arguments) {
  const Format format = WEIR_TRY(format_of(arguments));
  const manifest::Value reply = WEIR_TRY(WEIR_TRY(Client::create()).fetch({.path = "/cloud/audit"}));
  const std::vector<AuditEntry> entries = WEIR_TRY(Client::decode<ListOf<AuditEntry>>(reply)).items;
  WEIR_TRY(show(format, reply, [&] { return tabulate(entries); }));
  const auto mismatches = std::ranges::count_if(entries, is_mismatch, &AuditEntry::result);
  if (mismatches == 0) return kDone;
  return fail(ErrorCode::Conflict, "found {}; if one outlasts a few minutes, look in the provider's console",
              counted(mismatches, "problem"));
}

}  // namespace

Commands cloud_commands() {
  return {
      {.name = "cloud audit",
       .summary = "Compare each provider's instances with Weir's nodes",
       .details =
           "It lists the instances with this installation's tag afresh, and changes nothing. It exits with "
           "1 if a node is unlisted, an instance is unknown or stopped, or a listing fails.",
       .parameters = {kOutputFlag},
       .examples = {"weir cloud audit", "weir cloud audit -o csv"},
       .run = audit}};
}

}  // namespace weir::cli
