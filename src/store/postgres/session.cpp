#include "store/postgres/session.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include "model/text.hpp"
#include "os/fd.hpp"
#include "store/postgres/text.hpp"

namespace weir::store::postgres {
namespace {

constexpr Oid kUntyped = 0;
constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr Oid kInteger = 23;
constexpr Oid kText = 25;
constexpr int kTextFormat = 0;
constexpr int kBinaryFormat = 1;

/// Bounds what either end holds of a pipeline.
constexpr int kMostUnsettled = 1000;

Failure failure(std::string_view message) {
  std::vector<std::string_view> lines = split(trim(message), '\n');
  for (std::string_view& line : lines) line = trim(line);
  return fail(ErrorCode::Unavailable, "PostgreSQL: {}", printable(join(lines, " ")));
}

/// With $1, $2 and so on for the question marks.
std::string numbered(std::string_view sql) {
  std::string text;
  int count = 0;
  for (const char each : sql) text += each == '?' ? fmt::format("${}", ++count) : std::string(1, each);
  return text;
}

/// Parameters as libpq takes them.
struct Arguments {
  explicit Arguments(const sql::Values& parameters) {
    texts.reserve(parameters.size());
    const auto add = [this](Oid type, int format, const char* data, std::size_t size) {
      types.push_back(type);
      formats.push_back(format);
      values.push_back(data);
      sizes.push_back(static_cast<int>(size));
    };
    const auto add_text = [&](Oid type, std::string text) {
      add(type, kTextFormat, texts.emplace_back(std::move(text)).c_str(), 0);
    };
    for (const sql::Value& parameter : parameters) {
      std::visit(Overloaded{[&](std::nullptr_t) { add(kUntyped, kTextFormat, nullptr, 0); },
                            [&](std::int64_t number) { add_text(kBigint, std::to_string(number)); },
                            [&](std::string_view text) { add_text(kText, to_stored(text)); },
                            [&](sql::Binary data) {
                              add(kBytea, kBinaryFormat, data.bytes.data(), data.bytes.size());
                            }},
                 parameter);
    }
  }

  std::vector<std::string> texts;
  std::vector<Oid> types;
  std::vector<int> formats;
  std::vector<const char*> values;
  std::vector<int> sizes;
};

std::int64_t big_endian(std::string_view bytes) {
  std::uint64_t number = static_cast<unsigned char>(bytes.front()) < 0x80 ? 0 : UINT64_MAX;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return static_cast<std::int64_t>(number);
}

/// For a reply that has one row.
Result<> deliver(const PGresult* reply, const sql::Connection::OnRow& on_row) {
  sql::Values values(PQnfields(reply));
  std::vector<std::string> texts(values.size());
  for (int column = 0; column < std::ssize(values); ++column) {
    if (PQgetisnull(reply, 0, column) != 0) continue;
    const std::string_view bytes(PQgetvalue(reply, 0, column), PQgetlength(reply, 0, column));
    switch (PQftype(reply, column)) {
      case kBigint:
      case kInteger: values[column] = big_endian(bytes); break;
      case kBytea: values[column] = sql::Binary{bytes}; break;
      default: values[column] = std::string_view(texts[column] = from_stored(bytes));
    }
  }
  return on_row({values});
}

}  // namespace

void Session::Close::operator()(pg_conn* connection) const {
  PQfinish(connection);
}
void Session::Close::operator()(pg_result* result) const {
  PQclear(result);
}

Result<std::unique_ptr<Session>> Session::open(const Settings& settings) {
  // libpq's own complaint would quote the URL.
  PQconninfoOption* parsed = PQconninfoParse(settings.url.c_str(), nullptr);
  if (parsed == nullptr)
    return fail(ErrorCode::Invalid,
                "the database's URL cannot be read; write postgresql://USER@HOST:PORT/NAME");
  PQconninfoFree(parsed);

  // The URL overrides what comes before it.
  constexpr std::array<const char*, 10> kKeys{"connect_timeout",  "keepalives_idle",  "keepalives_interval",
                                              "keepalives_count", "tcp_user_timeout", "target_session_attrs",
                                              "dbname",           "application_name", "client_encoding"};
  const std::array<const char*, 10> values{
      "3", "5", "2", "3", "15000", "read-write", settings.url.c_str(), settings.name.c_str(), "UTF8"};
  PGconn* connection = PQconnectdbParams(kKeys.data(), values.data(), /*expand_dbname=*/1);
  auto session = std::make_unique<Session>(connection, settings.patience);
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0)
    return session->last_error();
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  const std::string_view encoding = PQparameterStatus(connection, "server_encoding");
  if (encoding != "UTF8" && encoding != "SQL_ASCII")
    return fail(ErrorCode::Invalid, "the database's encoding is {}; create one with ENCODING 'UTF8'",
                encoding);
  WEIR_TRY(session->run_script(settings.preamble));
  return session;
}

bool Session::is_alive() {
  // A server that closes says why first, which takes one read, and the end another.
  return PQconsumeInput(connection_.get()) != 0 && PQconsumeInput(connection_.get()) != 0;
}

Result<> Session::send(std::string_view sql, const sql::Values& parameters) {
  if (unsettled_ == 0 && PQenterPipelineMode(connection_.get()) == 0) return last_error();
  WEIR_TRY(start(sql, parameters));
  return ++unsettled_ < kMostUnsettled ? Result<>() : settle();
}

Result<> Session::settle() {
  if (std::exchange(unsettled_, 0) == 0) return {};
  if (PQpipelineSync(connection_.get()) == 0) return last_error();
  for (Reply reply; !reply || PQresultStatus(reply.get()) != PGRES_PIPELINE_SYNC;)
    reply = WEIR_TRY(next_reply());
  return PQexitPipelineMode(connection_.get()) == 0 ? Result<>(last_error()) : Result<>();
}

Result<> Session::query(std::string_view sql, const sql::Values& parameters,
                        const sql::Connection::OnRow& on_row) {
  WEIR_TRY(settle());
  WEIR_TRY(start(sql, parameters));
  PQsetSingleRowMode(connection_.get());
  while (const Reply reply = WEIR_TRY(next_reply())) {
    if (on_row && PQresultStatus(reply.get()) == PGRES_SINGLE_TUPLE) WEIR_TRY(deliver(reply.get(), on_row));
  }
  return {};
}

Result<> Session::run_script(const std::string& sql) {
  WEIR_TRY(settle());
  if (PQsendQuery(connection_.get(), sql.c_str()) == 0) return last_error();
  while (WEIR_TRY(next_reply())) continue;
  return {};
}

Result<> Session::start(std::string_view sql, const sql::Values& parameters) {
  PGconn* connection = connection_.get();
  const Arguments arguments(parameters);
  const int count = static_cast<int>(parameters.size());
  auto statement = statements_.find(sql);
  if (statement == statements_.end()) {
    statement = statements_.emplace(sql, std::to_string(statements_.size())).first;
    if (PQsendPrepare(connection, statement->second.c_str(), numbered(sql).c_str(), count,
                      arguments.types.data()) == 0)
      return last_error();
    while (PQpipelineStatus(connection) == PQ_PIPELINE_OFF && WEIR_TRY(next_reply())) continue;
  }
  if (PQsendQueryPrepared(connection, statement->second.c_str(), count, arguments.values.data(),
                          arguments.sizes.data(), arguments.formats.data(), kBinaryFormat) == 0)
    return last_error();
  return {};
}

Result<Session::Reply> Session::next_reply() {
  PGconn* connection = connection_.get();
  while (PQisBusy(connection) != 0) {
    const int unsent = PQflush(connection);
    if (unsent < 0) return last_error();
    // Flushing reads too.
    if (PQisBusy(connection) == 0) break;
    pollfd socket{.fd = PQsocket(connection),
                  .events = static_cast<short>(POLLIN | (unsent > 0 ? POLLOUT : 0))};
    if (os::uninterrupted([&] { return ::poll(&socket, 1, static_cast<int>(patience_.count())); }) == 0)
      return failure(fmt::format("no answer for {}", patience_));
    if (PQconsumeInput(connection) == 0) return last_error();
  }
  Reply reply(PQgetResult(connection));
  if (reply && PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
    // Its details could quote a row.
    const char* message = PQresultErrorField(reply.get(), PG_DIAG_MESSAGE_PRIMARY);
    return message == nullptr ? last_error() : failure(message);
  }
  if (PQstatus(connection) != CONNECTION_OK) return last_error();
  return reply;
}

Failure Session::last_error() const {
  return failure(PQerrorMessage(connection_.get()));
}

}  // namespace weir::store::postgres
