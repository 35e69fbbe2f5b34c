#include "store/postgres/blobs.hpp"

#include "os/clock.hpp"

namespace weir::store::postgres {
namespace {

using sql::Connection;

std::int64_t milliseconds_now() {
  return os::now().time_since_epoch().count();
}

Result<> append_to(Connection& connection, const std::string& key, std::int64_t offset,
                   std::string_view data) {
  const std::int64_t size = WEIR_TRY(
      connection.integer("INSERT INTO blobs (key, size, touched_at) VALUES (?, 0, ?) "
                         "ON CONFLICT (key) DO UPDATE SET touched_at = excluded.touched_at RETURNING size",
                         {key, milliseconds_now()}));
  if (offset < 0 || offset > size)
    return fail(ErrorCode::Invalid, "writing at {} would leave a gap in {}", offset, key);
  if (size - offset >= std::ssize(data)) return {};
  return connection.run(
      "WITH grown AS (UPDATE blobs SET size = ? WHERE key = ? RETURNING id, size) "
      "INSERT INTO blob_parts (blob, stop, data) SELECT id, size, ? FROM grown",
      {offset + std::ssize(data), key, sql::Binary{data.substr(size - offset)}});
}

class PostgresBlobs final : public Blobs {
 public:
  explicit PostgresBlobs(sql::ConnectionPool::Connect connect) : pool_(std::move(connect)) {}

  Result<std::int64_t> size(const std::string& key) override {
    return pool_.use([&](Connection& connection) {
      return connection.integer("SELECT size FROM blobs WHERE key = ?", {key});
    });
  }

  Result<std::string> read(const std::string& key, std::int64_t offset, std::size_t length) override {
    const auto end = offset + static_cast<std::int64_t>(std::min<std::size_t>(length, INT64_MAX - offset));
    std::string bytes;
    WEIR_TRY(
        query("SELECT stop, data FROM blobs JOIN blob_parts ON blob = id WHERE key = ? AND stop > ? "
              "AND stop <= coalesce((SELECT min(stop) FROM blob_parts WHERE blob = id AND stop >= ?), size) "
              "ORDER BY stop",
              {key, offset, end}, [&](const sql::Row& row) -> Result<> {
                const std::string_view part = row.text(1);
                const std::int64_t skipped =
                    std::max<std::int64_t>(offset - (row.integer(0) - std::ssize(part)), 0);
                bytes += part.substr(skipped, length - bytes.size());
                return {};
              }));
    return bytes;
  }

  Result<> append(const std::string& key, std::int64_t offset, std::string_view data) override {
    return transact([&](Connection& connection) { return append_to(connection, key, offset, data); });
  }

  Result<> sync(std::span<const std::string> /*keys*/) override { return {}; }

  Result<> rename(const std::string& from, const std::string& to) override {
    return transact([&](Connection& connection) -> Result<> {
      WEIR_TRY(connection.run("DELETE FROM blobs WHERE key = ?", {to}));
      if (WEIR_TRY(connection.integer("UPDATE blobs SET key = ? WHERE key = ? RETURNING 1", {to, from})) == 0)
        return fail(ErrorCode::NotFound, "there is no {}", from);
      return {};
    });
  }

  Result<> remove(const std::string& key) override {
    return query("DELETE FROM blobs WHERE key = ?", {key}, {});
  }

  Result<> touch(const std::string& key) override {
    return query("UPDATE blobs SET touched_at = ? WHERE key = ?", {milliseconds_now(), key}, {});
  }

  Result<std::vector<BlobEntry>> list(const std::string& folder) override {
    std::vector<BlobEntry> entries;
    // A zero is the character after a slash.
    WEIR_TRY(query("SELECT key, touched_at FROM blobs WHERE key > ? AND key < ? ORDER BY key",
                   {folder + '/', folder + '0'}, [&](const sql::Row& row) -> Result<> {
                     entries.push_back(
                         {.key = std::string(row.text(0)), .touched_at = Time(Duration(row.integer(1)))});
                     return {};
                   }));
    return entries;
  }

 private:
  Result<> query(std::string_view sql, const sql::Values& parameters, const Connection::OnRow& on_row) {
    return pool_.use([&](Connection& connection) { return connection.query(sql, parameters, on_row); });
  }

  Result<> transact(const std::function<Result<>(Connection&)>& body) {
    return pool_.use([&](Connection& connection) {
      return connection.transaction(Connection::Intent::Write, [&] { return body(connection); });
    });
  }

  sql::ConnectionPool pool_;
};

}  // namespace

std::unique_ptr<Blobs> open_blobs(sql::ConnectionPool::Connect connect) {
  return std::make_unique<PostgresBlobs>(std::move(connect));
}

}  // namespace weir::store::postgres
