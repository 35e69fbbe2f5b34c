#include <filesystem>
#include <set>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "model/cargo.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"
#include "os/tar.hpp"

namespace weir::cli {
namespace {

/// One archive, part by part.
class Download {
 public:
  Download(Client client, ApiRequest request) : client_(std::move(client)), request_(std::move(request)) {
    client_.outlast_restarts();
  }

  Checked<std::string> next() {
    ApiRequest request = request_;
    request.query.add("offset", std::to_string(offset_));
    net::Response response = WEIR_TRY(client_.send(request));
    const std::string_view version = response.headers.find(kVersionHeader).value_or("");
    if (offset_ == 0) version_ = version;
    if (version != version_)
      return fail(ErrorCode::Conflict, "the job has stored newer files meanwhile; fetch them again");
    offset_ += std::ssize(response.body);
    return std::move(response.body);
  }

 private:
  Client client_;
  ApiRequest request_;
  std::int64_t offset_ = 0;
  std::string version_;
};

Checked<ApiRequest> request_of(const Arguments& arguments) {
  const JobId id = WEIR_TRY(arguments.get<JobId>("ID")).value();
  const Cargo cargo = arguments.has("--checkpoint") ? Cargo::Checkpoint : Cargo::Outputs;
  if (cargo == Cargo::Checkpoint && arguments.has("--attempt"))
    return wrong_usage("only the latest checkpoint is kept, so --checkpoint takes no --attempt");
  ApiRequest request{.path = fmt::format("{}/{}", path_of("jobs", to_text(id)), cargo)};
  for (const std::string name : {"rank", "attempt"}) {
    if (const auto number = WEIR_TRY(arguments.get("--" + name, parse_count)))
      request.query.add(name, std::to_string(*number));
  }
  return request;
}

Checked<std::vector<std::string>> wanted_paths(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const std::string& given : arguments.texts("PATH")) {
    const std::optional<std::string> path = normal_path(given);
    if (!path || path->starts_with('/'))
      return wrong_usage("{} is not a path within the job's directory", in_quotes(given));
    paths.push_back(*path);
  }
  return paths;
}

Exit fetch(const Arguments& arguments) {
  const std::vector<std::string> wanted = WEIR_TRY(wanted_paths(arguments));
  const ApiRequest request = WEIR_TRY(request_of(arguments));
  Download download(WEIR_TRY(Client::create()), request);
  // Before the directory is made, which an error should not leave behind.
  Checked<std::string> part = WEIR_TRY(download.next());
  const std::string destination = arguments.has("--to") ? arguments.text("--to") : ".";
  std::error_code error;
  std::filesystem::create_directories(destination, error);
  if (error) return os::fail_errno("create the directory", destination, error.value());

  const os::Source source = [&]() -> Result<std::string> {
    if (part->empty()) part = download.next();
    if (!part) return Failure(part.error().error);
    return std::exchange(*part, {});
  };
  std::set<std::string> unmet(wanted.begin(), wanted.end());
  int files = 0;
  Bytes size;
  const Result<> unpacked = os::unpack(destination, source, [&](const os::Entry& entry) {
    const auto holds_it = [&](const std::string& path) { return path == "." || is_under(entry.path, path); };
    if (!wanted.empty() && std::ranges::none_of(wanted, holds_it)) return false;
    std::erase_if(unmet, holds_it);
    files += entry.kind == os::Entry::Kind::Directory ? 0 : 1;
    size += Bytes(entry.size);
    return true;
  });
  WEIR_TRY(part);
  WEIR_TRY(unpacked);
  if (!unmet.empty())
    return fail(ErrorCode::NotFound, "job {} stored no {}", arguments.text("ID"), in_quotes(*unmet.begin()));
  WEIR_TRY(print_line(
      fmt::format("fetched {}, {} in all, into {}", counted(files, "file"), rounded(size), destination)));
  return kDone;
}

}  // namespace

Commands file_commands() {
  return {{.name = "fetch",
           .summary = "Copy what a job named with --output to this machine",
           .details = "Files keep their paths within the job's directory, and replace any that are there.",
           .parameters = {{"ID", "", "The job, or one element of an array.", Count::Required},
                          {"PATH", "", "Only these files and directories. Default: all.", Count::Any},
                          {"--to", "DIR", "Where to put them. Default: here."},
                          {"--rank", "N", "Which node of a gang, from 0. Default 0."},
                          {"--attempt", "N", "From 1. Default: the latest that stored any."},
                          {"--checkpoint", "", "Its latest checkpoint, instead of its outputs."}},
           .examples = {"weir fetch 42", "weir fetch 42 results/model.pt --to runs/42"},
           .run = fetch}};
}

}  // namespace weir::cli
