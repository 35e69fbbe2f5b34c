#include "store/sql/tables.hpp"

#include <algorithm>
#include <array>

namespace weir::store::sql {
namespace {

struct Table {
  std::string_view name;
  std::string_view columns;
};

constexpr std::array kTables{
    Table{"installation", "id, epoch, counters"},
    Table{"resources", "kind, name, body"},
    Table{"nodes", "id, name, gone, gone_at, body"},
    Table{"submissions", R"(id, "user", workspace, idempotency_key, is_lease, finished_at, has_files, body)"},
    Table{"environments", "submission, sealed"},
    Table{"jobs", "submission, element, finished, succeeded, body"},
    Table{"events", "number, time, actor, action, kind, name, workspace, message"},
    Table{
        "ledger",
        R"(number, period_from, period_to, expense, basis, amount, currency, node, node_group, job, "user", )"
        "workspace, gpu_time"}};

Result<> copy_table(const Table& table, Connection& from, Connection& to) {
  const std::string insert = fmt::format("INSERT INTO {} ({}) VALUES ({})", table.name, table.columns,
                                         placeholders(std::ranges::count(table.columns, ',') + 1));
  return from.query(fmt::format("SELECT {} FROM {}", table.columns, table.name), {},
                    [&](const Row& row) { return to.run(insert, row.values); });
}

}  // namespace

Result<> migrate(Connection& connection, std::span<const Migration> migrations, std::int64_t version) {
  for (const Migration& migration : migrations) {
    if (migration.version > version) WEIR_TRY(connection.run_script(migration.script));
  }
  return {};
}

Result<> check_not_newer(std::string_view name, std::span<const Migration> migrations, std::int64_t version) {
  if (version <= migrations.back().version) return {};
  return fail(ErrorCode::Invalid,
              "{} has schema version {}, and this Weir knows only up to {}; run a newer Weir", name, version,
              migrations.back().version);
}

Result<> copy_tables(Connection& from, Connection& to) {
  return from.transaction(Connection::Intent::Read, [&] {
    return to.transaction(Connection::Intent::Write, [&]() -> Result<> {
      if (WEIR_TRY(to.integer("SELECT count(*) FROM installation")) > 0)
        return fail(ErrorCode::Conflict, "the database holds an installation already; give an empty one");
      for (const Table& table : kTables) WEIR_TRY(copy_table(table, from, to));
      return {};
    });
  });
}

}  // namespace weir::store::sql
