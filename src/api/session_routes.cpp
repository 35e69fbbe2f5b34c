// A client's way into a running job. Its WebSocket carries streams as an agent's does, and each is spliced to
// a tunnel, so the windows of both hops together are all that the server ever holds for it.

#include <list>

#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "control/engine_fit.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

using protocol::Stream;

/// A laptop may be on a poor network, or its user may have suspended the client for a moment.
constexpr Duration kClientDeadAfter = 2min;
constexpr std::size_t kLargestClientFrame = 2 * protocol::kLargestTarget;

/// Where one rank of a job runs.
struct Door {
  std::string owner;
  ConnectionId connection;
  AttemptId attempt;
};

/// Passes on as much as `to` has room for. Returns whether that is all that `from` will ever do.
bool pass_on(Stream& from, Stream& to) {
  const std::size_t count = std::min(from.input().size(), to.room());
  to.write(from.input().substr(0, count));
  from.consume(count);
  if (from.is_at_end() && !from.failure()) to.end();
  if (!from.is_closed() || (!from.input().empty() && !from.failure() && !to.is_closed())) return false;
  to.close(from.failure());
  return true;
}

/// One client's WebSocket. It owns itself until that closes.
class Visit {
 public:
  Visit(std::shared_ptr<Call> call, Door door, std::unique_ptr<net::WebSocket> socket)
      : call_(std::move(call)),
        door_(std::move(door)),
        socket_(std::move(socket)),
        streams_([this](std::string_view frame) { socket_->send(frame, /*binary=*/true); },
                 std::bind_front(&Visit::open, this)) {}

  static void start(std::unique_ptr<Visit> visit) {
    Visit* self = visit.get();
    self->socket_->start(
        {.on_message = [self](const std::string& frame, bool /*binary*/) { self->receive(frame); },
         .on_close =
             [visit = std::move(visit)](const std::string& reason) mutable {
               visit->streams_.lose({.code = ErrorCode::Unavailable, .message = reason});
               visit.reset();
             }});
  }

 private:
  struct Splice {
    std::unique_ptr<Stream> client;
    gateway::Tunnel tunnel;
  };

  void receive(std::string_view frame) {
    // A key that is revoked ends what it has opened.
    Result<> fine = call_->services.owner.directory() == checked_with_ ? Result<>() : check_rights();
    if (fine) fine = streams_.receive(frame);
    if (fine) return;
    for (const Splice& splice : std::exchange(splices_, {})) {
      splice.client->close(fine.error());
      splice.tunnel->close(fine.error());
    }
    socket_->close();
  }

  Result<> check_rights() {
    checked_with_ = call_->services.owner.directory();
    return authorize(WEIR_TRY(authenticate(*checked_with_, call_->request, os::now())),
                     Right::self(door_.owner));
  }

  void open(protocol::Target target, std::unique_ptr<Stream> client) {
    target.attempt = door_.attempt;
    Result<gateway::Tunnel> tunnel = open_tunnel(target);
    if (!tunnel) return client->close(std::move(tunnel).error());

    const auto splice =
        splices_.insert(splices_.end(), {.client = std::move(client), .tunnel = *std::move(tunnel)});
    const auto pump = [this, splice] {
      if (splice->tunnel->has_opened()) splice->client->accept();
      if (pass_on(*splice->tunnel, *splice->client) || pass_on(*splice->client, *splice->tunnel))
        splices_.erase(splice);
    };
    splice->client->watch(pump);
    splice->tunnel->watch(pump);
  }

  Result<gateway::Tunnel> open_tunnel(const protocol::Target& target) {
    WEIR_TRY(check_rights());
    return call_->services.gateway.open_tunnel(door_.connection, target);
  }

  std::shared_ptr<Call> call_;
  Door door_;
  std::shared_ptr<const Directory> checked_with_;
  std::unique_ptr<net::WebSocket> socket_;
  protocol::Multiplexer streams_;
  std::list<Splice> splices_;
};

Result<> check_owner(const Call& call, const Job& job) {
  if (may(call.caller, Right::self(job.submission->user))) return {};
  return fail(ErrorCode::Forbidden, "only its owner, {}, or an admin may enter job {}", job.submission->user,
              job.id);
}

Result<Door> door_of(const control::State& state, const Job& job, int rank_number) {
  if (const EngineSpec* engine = control::engine_of(state, job.spec().pool))
    return fail(ErrorCode::Invalid, "job {} is in a pool that {} runs, where Weir cannot enter a job", job.id,
                engine->name());
  if (!job.has_current_attempt()) return fail(ErrorCode::Unavailable, "job {} is {}", job.id, job.state);
  const std::vector<Rank>& ranks = job.attempts.back().ranks;
  if (rank_number >= std::ssize(ranks)) {
    return fail(ErrorCode::NotFound, "job {} has no rank {}; its last is {}", job.id, rank_number,
                ranks.size() - 1);
  }
  const Rank& rank = ranks[rank_number];
  if (rank.ended_at) return fail(ErrorCode::Conflict, "rank {} of job {} has ended", rank_number, job.id);
  if (!rank.started_at)
    return fail(ErrorCode::Unavailable, "job {} is starting on {}", job.id, rank.node_name);
  const auto node = state.nodes.find(rank.node);
  if (node == state.nodes.end() || !node->second.connection)
    return fail(ErrorCode::Unavailable, "job {} is on {}, which is not connected", job.id, rank.node_name);
  return Door{.owner = job.submission->user, .connection = *node->second.connection, .attempt = rank.id};
}

Result<> admit(Call& call, Door door) {
  call.take_responder().accept_websocket(
      {.largest_frame = kLargestClientFrame, .dead_after = kClientDeadAfter},
      [call = call.shared_from_this(), door = std::move(door)](std::unique_ptr<net::WebSocket> socket) {
        Visit::start(std::make_unique<Visit>(call, door, std::move(socket)));
      });
  return {};
}

Result<> open_streams(Call& call) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  const int rank = WEIR_TRY(call.parameter<int>("rank")).value_or(0);
  if (rank < 0) return fail(ErrorCode::Invalid, "ranks count from 0");
  return call.read([id, rank](Call& call, const control::State& state) -> Result<> {
    if (const auto live = state.jobs.find(id); live != state.jobs.end()) {
      WEIR_TRY(authorize(call.caller, Right::view(live->second.spec().workspace)));
      WEIR_TRY(check_owner(call, live->second));
      Door door = WEIR_TRY(door_of(state, live->second, rank));
      call.services.owner.record({.actor = call.actor(),
                                  .action = "entered",
                                  .kind = std::string(JobSpec::kKind),
                                  .name = to_text(id),
                                  .workspace = live->second.spec().workspace,
                                  .message = fmt::format("rank {}, from {}", rank, call.request.peer.host)});
      return admit(call, std::move(door));
    }
    return find_jobs(call, state, id, [id](Call& call, std::vector<JobSnapshot> jobs) -> Result<> {
      const Job& job = jobs.front().job;
      WEIR_TRY(check_owner(call, job));
      if (job.id != id)
        return fail(ErrorCode::Invalid, "job {} is an array; name one element, such as {}", id, job.id);
      return fail(ErrorCode::Conflict, "job {} has finished", id);
    });
  });
}

}  // namespace

void add_session_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/jobs/{name}/streams"),
                    .gate = Gate::User,
                    .summary =
                        "Becomes a WebSocket into a running job, for its owner or an admin. It carries "
                        "the commands, terminals and connections of `weir exec`, `shell` and "
                        "`port-forward`. 503 while the job is queued or starting, or its node is away.",
                    .parameters = {{"rank", "Which node of a gang, from 0. Default 0."}},
                    .handle = open_streams});
}

}  // namespace weir::api
