#include "agent/haul.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auth/crypto.hpp"
#include "manifest/codec.hpp"
#include "model/api_types.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/host.hpp"
#include "os/spawn.hpp"
#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

constexpr Duration kTimeForAPart = 2min;
/// With a server that answers and cannot do it, as when its disk is full.
constexpr Duration kPatience = 15min;
constexpr int kTriesForATransfer = 3;

std::string consignments_path(const StateDirectory& state) {
  return state.path() + "/files";
}

/// Gets the ends of the porter's input and output.
using Exchange = std::function<Result<>(const os::Fd& input, const os::Fd& output)>;

Result<> run_porter(const Consignment& consignment, Chore chore, std::vector<std::string> words,
                    const Exchange& exchange) {
  os::Pipe input = WEIR_TRY(os::make_pipe());
  os::Pipe output = WEIR_TRY(os::make_pipe());
  os::Pipe errors = WEIR_TRY(os::make_pipe());
  words.insert(words.begin(), {"weir", std::string(kPorterCommand), to_text(chore)});
  os::Child porter = WEIR_TRY(
      os::Child::spawn({.command = std::move(words),
                        .program = os::kOwnProgram,
                        .descriptors = {input.reader.get(), output.writer.get(), errors.writer.get()},
                        .account = consignment.account,
                        .directory = chore == Chore::Remove ? "/" : consignment.directory,
                        .umask = consignment.umask.bits}));
  for (os::Fd* its_end : {&input.reader, &output.writer, &errors.writer}) *its_end = os::Fd();
  const auto executed = porter.await_exec();
  const Result<> exchanged =
      executed ? exchange(input.writer, output.reader) : Failure(executed.error().error);
  input.writer = os::Fd();
  output.reader = os::Fd();
  const std::string said = os::read_all(errors.reader.get(), "its errors", mebibytes(1)).value_or("");
  const int exit_code = os::exit_code_of(os::reap(porter.pid()));

  if (!exchanged || exit_code == 0) return exchanged;
  if (said.empty() || exit_code < kPorterErrors ||
      exit_code > kPorterErrors + std::to_underlying(ErrorCode::Internal))
    return fail(ErrorCode::Internal, "the process that moves its files ended with code {}", exit_code);
  return fail(static_cast<ErrorCode>(exit_code - kPorterErrors), "{}", said);
}

/// Shorter only at the end.
Result<std::string> read_part(const os::Fd& pipe) {
  std::string part(kLargestCargoPart, '\0');
  std::size_t filled = 0;
  for (ssize_t count = 1; count > 0 && filled < part.size(); filled += count) {
    count = os::uninterrupted([&] { return ::read(pipe.get(), &part[filled], part.size() - filled); });
    if (count < 0) return os::fail_errno("read", "an archive");
  }
  part.resize(filled);
  return part;
}

Error error_in(const net::Response& response) {
  const Result<ErrorBody> body = manifest::from_json<ErrorBody>(response.body);
  if (body) return {.code = body->error.code, .message = body->error.message};
  return {.code = ErrorCode::Internal,
          .message = fmt::format("the answer is HTTP status {}", response.status)};
}

}  // namespace

std::string path_of_consignment(const StateDirectory& state, AttemptId attempt) {
  return fmt::format("{}/{}.json", consignments_path(state), attempt);
}

Result<> store_consignment(const StateDirectory& state, const Consignment& consignment) {
  WEIR_TRY(os::make_private_directories(consignments_path(state)));
  return os::replace_file(path_of_consignment(state, consignment.attempt), manifest::to_json(consignment),
                          {.durable = false});
}

Result<std::vector<Consignment>> stored_consignments(const StateDirectory& state) {
  std::vector<Consignment> consignments;
  if (!os::exists(consignments_path(state))) return consignments;
  for (const std::string& name : WEIR_TRY(os::list_directory(consignments_path(state)))) {
    const std::string path = fmt::format("{}/{}", consignments_path(state), name);
    Result<Consignment> read = manifest::from_json<Consignment>(WEIR_TRY(os::read_file(path)));
    // It takes a power cut to damage one.
    if (read && name.ends_with(".json")) {
      consignments.push_back(*std::move(read));
    } else {
      WEIR_TRY(os::remove_file(path));
    }
  }
  return consignments;
}

Result<> remove_directory(const Consignment& consignment) {
  if (consignment.files.upload.empty() || !os::exists(consignment.directory)) return {};
  const Result<> removed = run_porter(consignment, Chore::Remove, {consignment.directory},
                                      [](const os::Fd&, const os::Fd&) { return Result<>(); });
  // The account can empty it, and may lack the right to remove it.
  return removed || ::rmdir(consignment.directory.c_str()) == 0 ? Result<>() : removed;
}

Result<> Haul::fetch_upload() {
  const std::string& directory = consignment_.directory;
  const std::optional<os::Account>& account = consignment_.account;
  if (::mkdir(directory.c_str(), 0700) < 0 ||
      (account &&
       ::lchown(directory.c_str(), static_cast<uid_t>(account->uid), static_cast<gid_t>(account->gid)) < 0)) {
    return fail(ErrorCode::Unavailable, "{}; check the agent's --work-dir",
                os::fail_errno("create the directory", directory).error().message);
  }
  net::FailoverClient client(server_.urls, server_.trust);
  return receive(client, Cargo::Upload, WEIR_TRY(get_part(client, Cargo::Upload, 0)));
}

Result<> Haul::restore_checkpoint() {
  net::FailoverClient client(server_.urls, server_.trust);
  Result<net::Response> first = get_part(client, Cargo::Checkpoint, 0);
  if (!first) return first.error().code == ErrorCode::NotFound ? Result<>() : Failure(first.error());
  const Paths paths{consignment_.files.checkpoint};
  const Time written_at = WEIR_TRY(parse<Time>(first->headers.find(kWrittenHeader).value_or("")));
  // What came with an upload is new only to this node.
  if (consignment_.files.upload.empty() && WEIR_TRY(survey(paths)).written_at >= written_at) return {};
  WEIR_TRY(receive(client, Cargo::Checkpoint, *std::move(first)));
  saved_fingerprint_ = WEIR_TRY(survey(paths)).fingerprint;
  return {};
}

Result<> Haul::save_checkpoint(Time settled_by) {
  const Paths paths{consignment_.files.checkpoint};
  const Survey before = WEIR_TRY(survey(paths));
  if (!before.written_at || before.fingerprint == saved_fingerprint_) return {};
  WEIR_TRY(check_size(before));
  if (!before.open_file.empty()) return fail(ErrorCode::Conflict, "{} is open for writing", before.open_file);
  if (before.written_at > settled_by)
    return fail(ErrorCode::Conflict, "the job was killed as it wrote there");
  WEIR_TRY(send(Cargo::Checkpoint, paths, before, [&]() -> Result<> {
    if (WEIR_TRY(survey(paths)).fingerprint == before.fingerprint) return {};
    return fail(ErrorCode::Conflict, "it changed while it was sent");
  }));
  saved_fingerprint_ = before.fingerprint;
  return {};
}

Result<std::vector<std::string>> Haul::store_outputs() {
  const Paths& paths = consignment_.files.outputs;
  for (int tries = 1;; ++tries) {
    const Survey before = WEIR_TRY(survey(paths));
    if (before.missing.size() == paths.size()) return paths;
    WEIR_TRY(check_size(before));
    const Result<> sent = send(Cargo::Outputs, paths, before, [] { return Result<>(); });
    if (sent) return before.missing;
    if (sent.error().code != ErrorCode::Conflict || tries == kTriesForATransfer) return Failure(sent.error());
  }
}

Result<Survey> Haul::survey(const Paths& paths) const {
  std::string json;
  WEIR_TRY(
      run_porter(consignment_, Chore::Survey, paths, [&](const os::Fd&, const os::Fd& output) -> Result<> {
        json = WEIR_TRY(os::read_all(output.get(), "a survey", mebibytes(8)));
        return {};
      }));
  return manifest::from_json<Survey>(json);
}

Result<> Haul::check_size(const Survey& survey) const {
  if (survey.size <= consignment_.files.size_limit) return {};
  return fail(ErrorCode::TooLarge, "{} is more than the pool's maxOutputSize of {}", rounded(survey.size),
              consignment_.files.size_limit);
}

Result<net::Response> Haul::call(net::FailoverClient& client, net::ClientRequest request,
                                 const net::Query& query) const {
  request.target = fmt::format("{}/files/{}{}", protocol::kPath, consignment_.attempt, query.print());
  request.headers = server_.headers;
  request.timeout = kTimeForAPart;
  Duration give_up_at = os::uptime() + kPatience;
  for (int tries = 1; !is_cancelled_; ++tries) {
    net::ClientResult<net::Response> response = client.send(request);
    if (response && response->status == 200) return *std::move(response);
    if (!response) {
      give_up_at = os::uptime() + kPatience;
    } else if ((response->status < 500 && response->status != 408) || os::uptime() > give_up_at) {
      Error error = error_in(*response);
      // That would pass for a fault of this node.
      if (error.code == ErrorCode::Unavailable) error.code = ErrorCode::Internal;
      return Failure(std::move(error));
    }
    os::poll_until([this] { return is_cancelled_.load(); }, backoff(tries, 100ms, 2s));
  }
  return fail(ErrorCode::Internal, "the transfer was called off");
}

Result<net::Response> Haul::get_part(net::FailoverClient& client, Cargo cargo, std::int64_t offset) const {
  return call(client, {}, {{{"cargo", to_text(cargo)}, {"offset", std::to_string(offset)}}});
}

Result<> Haul::send(Cargo cargo, const Paths& paths, const Survey& before,
                    const std::function<Result<>()>& confirm) const {
  net::FailoverClient client(server_.urls, server_.trust);
  net::Query query{{{"cargo", to_text(cargo)}, {"transfer", auth::random_hex(8)}}};
  std::int64_t offset = 0;
  const auto put = [&](std::string part) -> Result<> {
    net::Query located = query;
    located.add("offset", std::to_string(std::exchange(offset, offset + std::ssize(part))));
    WEIR_TRY(call(client, {.method = "PUT", .body = std::move(part)}, located));
    return {};
  };
  WEIR_TRY(run_porter(consignment_, Chore::Pack, paths, [&](const os::Fd&, const os::Fd& output) -> Result<> {
    for (std::string part = WEIR_TRY(read_part(output)); !part.empty(); part = WEIR_TRY(read_part(output)))
      WEIR_TRY(put(std::exchange(part, {})));
    return {};
  }));
  WEIR_TRY(confirm());
  query.add("last", "true");
  query.add("writtenAt", to_text(before.written_at.value_or(Time())));
  return put("");
}

Result<> Haul::receive(net::FailoverClient& client, Cargo cargo, net::Response first) const {
  const bool is_upload = cargo == Cargo::Upload;
  const std::string version(first.headers.find(kVersionHeader).value_or(""));
  const Exchange feed = [&](const os::Fd& input, const os::Fd&) -> Result<> {
    net::Response part = std::move(first);
    // A porter that has stopped reading says why itself.
    for (std::int64_t offset = 0;
         os::write_all(input.get(), part.body, "") && part.body.size() == kLargestCargoPart;) {
      offset += kLargestCargoPart;
      part = WEIR_TRY(get_part(client, cargo, offset));
      if (part.headers.find(kVersionHeader) != version)
        return fail(ErrorCode::Conflict, "it was replaced meanwhile");
    }
    return {};
  };
  return run_porter(consignment_, is_upload ? Chore::Unpack : Chore::Restore,
                    {is_upload ? "." : consignment_.files.checkpoint}, feed);
}

}  // namespace weir::agent
