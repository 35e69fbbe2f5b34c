#include <atomic>

#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "api/uploads.hpp"
#include "gateway/proof.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "store/depot.hpp"

namespace weir::api {
namespace {

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Both become parts of a key.
Result<store::UploadName> upload_name(const std::string& workspace, const std::string& sha256) {
  constexpr std::size_t kDigits = 64;
  WEIR_TRY(check_name(workspace, "spec.workspace"));
  if (!is_hex(sha256, kDigits))
    return fail_at("spec.upload", "{} is not a SHA-256 in lower-case hex", in_quotes(sha256));
  return store::UploadName{.workspace = workspace, .sha256 = sha256};
}

Result<store::Part> part_of(const Call& call) {
  const std::int64_t offset = WEIR_TRY(call.parameter<std::int64_t>("offset")).value_or(0);
  if (offset < 0) return fail(ErrorCode::Invalid, "offsets count from 0");
  return store::Part{.offset = offset, .data = call.request.body};
}

/// Files only pile up while new ones arrive, so that is when the old ones go.
void sweep_if_due(const Services& services, const control::State& state) {
  static std::atomic<Time> due;
  if (state.now < due.load()) return;
  due = state.now + 1h;
  store::Needed needed;
  for (const auto& [id, job] : state.jobs) {
    const JobSpec& spec = job.spec();
    if (!spec.upload.empty()) needed.upload_keys.insert(store::upload_key({spec.workspace, spec.upload}));
    if (!spec.checkpoint.empty()) needed.jobs.insert(id);
  }
  services.workers.post([&services, needed = std::move(needed)] {
    const Result<> swept = store::Depot(services.blobs).sweep(needed, os::now());
    if (!swept) os::log_warning("cannot remove jobs' old files: {}", swept.error().message);
  });
}

Result<> reply_with_part(Call& call, const std::string& key, std::optional<Time> written_at = {}) {
  net::Response response{
      .body = WEIR_TRY(call.services.blobs.read(key, WEIR_TRY(part_of(call)).offset, kLargestCargoPart))};
  response.headers.add("Content-Type", "application/x-tar");
  response.headers.add("X-Content-Type-Options", "nosniff");
  response.headers.add(std::string(kVersionHeader), std::string(split(key, '/').back()));
  if (written_at) response.headers.add(std::string(kWrittenHeader), to_text(*written_at));
  return call.respond(std::move(response));
}

Result<> reply_with_checkpoint(Call& call, JobId job, int rank) {
  const auto checkpoint = WEIR_TRY(store::Depot(call.services.blobs).find_checkpoint(job, rank));
  if (!checkpoint) return fail(ErrorCode::NotFound, "rank {} of job {} has no stored checkpoint", rank, job);
  return reply_with_part(call, checkpoint->key, checkpoint->written_at);
}

// For users.

Result<> put_upload(Call& call) {
  const auto given = WEIR_TRY(call.parameter<std::string>("workspace"));
  const std::string workspace = given ? *given : WEIR_TRY(default_workspace(call.caller));
  WEIR_TRY(authorize(call.caller, Right::edit(workspace)));
  const store::UploadName name = WEIR_TRY(upload_name(workspace, call.name));
  const std::int64_t size =
      WEIR_TRY(call.parameter<std::int64_t>("size")).value_or(std::ssize(call.request.body));
  const store::Part part = WEIR_TRY(part_of(call));
  if (size <= 0 || part.offset > size - std::ssize(part.data))
    return fail(ErrorCode::Invalid, "the parameter size must be more than 0, and no part may end past it");

  return call.read([name, size, part](Call& call, const control::State& state) -> Result<> {
    if (!state.configuration.workspaces.contains(name.workspace))
      return fail(ErrorCode::NotFound, "there is no workspace {}; `weir get workspaces` lists them",
                  name.workspace);
    const auto allows_it = [&](const auto& pool) { return Bytes(size) <= pool.second.spec.max_upload_size; };
    if (std::ranges::none_of(state.configuration.pools, allows_it))
      return fail(ErrorCode::TooLarge, "an upload of {} is past the maxUploadSize of every pool",
                  rounded(Bytes(size)));
    sweep_if_due(call.services, state);
    return call.offload([name, size, part](Call& call) -> Result<> {
      return call.reply(WEIR_TRY(store::Depot(call.services.blobs).add_to_upload(name, size, part)));
    });
  });
}

Result<> reply_with_outputs(Call& call, const Job& job, int rank) {
  const std::optional<int> wanted = WEIR_TRY(call.parameter<int>("attempt"));
  if (job.spec().outputs.empty())
    return fail(ErrorCode::NotFound, "job {} has no outputs; name them with --output when you submit",
                job.id);
  for (auto number = std::ssize(job.attempts); number > 0; --number) {
    const std::vector<Rank>& ranks = job.attempts[number - 1].ranks;
    if (wanted.value_or(number) != number || rank >= std::ssize(ranks)) continue;
    const std::string key = store::outputs_key(ranks[rank].id);
    if (WEIR_TRY(call.services.blobs.size(key)) > 0) return reply_with_part(call, key);
  }
  return fail(ErrorCode::NotFound, "rank {} of job {} has stored no outputs{}; {}", rank, job.id,
              wanted ? fmt::format(" in attempt {}", *wanted) : "",
              job.conclusion ? job.conclusion->message : "they are stored when an attempt ends");
}

Result<> get_files(Call& call, Cargo cargo) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  const int rank = WEIR_TRY(call.parameter<int>("rank")).value_or(0);
  if (rank < 0) return fail(ErrorCode::Invalid, "ranks count from 0");
  JobsFound reply = [id, rank, cargo](Call& call, std::vector<JobSnapshot> jobs) -> Result<> {
    Job& job = jobs.front().job;
    if (job.id != id)
      return fail(ErrorCode::Invalid, "job {} is an array; name one element, such as {}", id, job.id);
    return call.offload([job = std::move(job), rank, cargo](Call& call) {
      return cargo == Cargo::Outputs ? reply_with_outputs(call, job, rank)
                                     : reply_with_checkpoint(call, job.id, rank);
    });
  };
  return call.read([id, reply = std::move(reply)](Call& call, const control::State& state) mutable {
    return find_jobs(call, state, id, std::move(reply));
  });
}

// For nodes.

/// An attempt that the calling node runs now.
struct Tenure {
  AttemptId attempt;
  JobId job;
  int rank = 0;
  std::shared_ptr<const Submission> submission;
  Bytes limit;
};

/// Goes on, on a worker, only for a current attempt of the node. So one that was given up stores nothing.
Result<> with_tenure(Call& call, Result<> (*next)(Call&, const Tenure&)) {
  AgentProof proof = WEIR_TRY(gateway::read_proof(call.services.sealer, call.request));
  return call.read([next, proof = std::move(proof)](Call& call, const control::State& state) -> Result<> {
    if (state.is_frozen()) return fail(ErrorCode::Unavailable, "{}", state.pause.value().reason);
    const control::LiveNode* node =
        control::find_node(state, state.nodes_by_credential, proof.credential_hash);
    if (node == nullptr) return fail(ErrorCode::Unauthenticated, "the server does not know this node");
    const auto found = node->attempts.find(WEIR_TRY(parse<AttemptId>(call.name)));
    if (found == node->attempts.end())
      return fail(ErrorCode::Forbidden, "this is no current attempt of this node");
    const Job& job = state.jobs.at(found->second);
    Tenure tenure{.attempt = found->first,
                  .job = job.id,
                  .rank = static_cast<int>(found->first.value - job.attempts.back().ranks.front().id.value),
                  .submission = job.submission,
                  .limit = state.configuration.pools.at(job.spec().pool).spec.max_output_size};
    sweep_if_due(call.services, state);
    return call.offload([next, tenure = std::move(tenure)](Call& call) { return next(call, tenure); });
  });
}

Result<> give_to_node(Call& call, const Tenure& tenure) {
  if (WEIR_TRY(call.parameter<Cargo>("cargo")) == Cargo::Checkpoint)
    return reply_with_checkpoint(call, tenure.job, tenure.rank);
  const JobSpec& spec = tenure.submission->spec;
  WEIR_TRY(size_of_upload(call, spec));
  return reply_with_part(call, store::upload_key({spec.workspace, spec.upload}));
}

Result<> take_from_node(Call& call, const Tenure& tenure) {
  constexpr std::size_t kTransferDigits = 16;
  const store::Transfer transfer{.attempt = tenure.attempt,
                                 .cargo = WEIR_TRY(call.parameter<Cargo>("cargo")).value_or(Cargo::Outputs),
                                 .id = std::string(call.request.query.find("transfer").value_or(""))};
  const JobSpec& spec = tenure.submission->spec;
  const bool is_expected = transfer.cargo == Cargo::Outputs
                               ? !spec.outputs.empty()
                               : transfer.cargo == Cargo::Checkpoint && !spec.checkpoint.empty();
  if (!is_expected) return fail(ErrorCode::Invalid, "job {} stores no {}", tenure.job, transfer.cargo);
  if (!is_hex(transfer.id, kTransferDigits))
    return fail(ErrorCode::Invalid, "the parameter transfer must be {} hex digits", kTransferDigits);
  const store::Part part = WEIR_TRY(part_of(call));
  if (part.offset > tenure.limit.units() - std::ssize(part.data))
    return fail(ErrorCode::TooLarge, "that is more than the pool's maxOutputSize of {}", tenure.limit);

  store::Depot depot(call.services.blobs);
  WEIR_TRY(depot.add(transfer, part));
  if (WEIR_TRY(call.parameter<bool>("last")).value_or(false)) {
    const Time written_at = WEIR_TRY(call.parameter<Time>("writtenAt")).value_or(Time());
    WEIR_TRY(transfer.cargo == Cargo::Outputs
                 ? depot.keep_as_outputs(transfer)
                 : depot.keep_as_checkpoint(transfer, tenure.job, tenure.rank, written_at));
  }
  return call.respond({});
}

}  // namespace

Result<Bytes> size_of_upload(const Call& call, const JobSpec& spec) {
  if (spec.upload.empty()) return Bytes();
  const std::string key = store::upload_key(WEIR_TRY(upload_name(spec.workspace, spec.upload)));
  const std::int64_t size = WEIR_TRY(call.services.blobs.size(key));
  if (size == 0)
    return fail_at("spec.upload", "workspace {} has no such upload; submit with --upload", spec.workspace);
  WEIR_TRY(call.services.blobs.touch(key));
  return Bytes(size);
}

void add_file_routes(Routes& routes) {
  const QueryParameter offset{"offset", "In bytes. Default 0."};
  const QueryParameter rank{"rank", "Which node of a gang, from 0. Default 0."};
  routes.push_back(
      {.method = "PUT",
       .path = native("/uploads/{name}"),
       .gate = Gate::User,
       .summary =
           "Stores a part of a GNU tar archive, named by its SHA-256, for an editor of the workspace. An "
           "empty part asks how much is there.",
       .parameters = {{"workspace", "Default: as for a job."},
                      {"size", "Of the whole, in bytes. Default: this part's."},
                      offset},
       .response = body_type<UploadProgress>("UploadProgress"),
       .handle = put_upload});
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs/{name}/outputs"),
       .gate = Gate::User,
       .summary = "Gives up to 2 MiB of the tar archive of a job's outputs, and nothing past its end.",
       .parameters = {{"attempt", "From 1. Default: the latest that stored any."}, rank, offset},
       .handle = [](Call& call) { return get_files(call, Cargo::Outputs); }});
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs/{name}/checkpoint"),
       .gate = Gate::User,
       .summary = "The same for its latest checkpoint. The header Weir-Version changes if that is replaced.",
       .parameters = {rank, offset},
       .handle = [](Call& call) { return get_files(call, Cargo::Checkpoint); }});
  routes.push_back(
      {.method = "GET",
       .path = native("/agent/files/{name}"),
       .gate = Gate::Launch,
       .summary = "Gives a node, for its credential, a part of what one of its attempts starts with.",
       .parameters = {{"cargo", "upload or checkpoint."}, offset},
       .handle = [](Call& call) { return with_tenure(call, give_to_node); }});
  routes.push_back({.method = "PUT",
                    .path = native("/agent/files/{name}"),
                    .gate = Gate::Launch,
                    .summary = "Takes from a node a part of what one of its attempts has made.",
                    .parameters = {{"cargo", "outputs or checkpoint."},
                                   {"transfer", "The same for all parts of one archive."},
                                   offset,
                                   {"last", "true makes the archive count."},
                                   {"writtenAt", "The time of a checkpoint's newest file."}},
                    .handle = [](Call& call) { return with_tenure(call, take_from_node); }});
}

}  // namespace weir::api
