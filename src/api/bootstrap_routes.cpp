// What a node calls before it has an agent.

#include "api/join_routes.hpp"
#include "api/route.hpp"
#include "auth/crypto.hpp"
#include "control/agents.hpp"
#include "gateway/proof.hpp"
#include "os/file.hpp"
#include "protocol/wire.hpp"

namespace weir::api {
namespace {

constexpr Bytes kLargestProgram = mebibytes(1024);

/// Goes on with the request's launch, unless its token is forged or spent.
Result<> with_launch(Call& call, Result<> (*next)(Call&, const LaunchRequest&)) {
  std::string token = WEIR_TRY(gateway::read_launch_token(call.services.sealer, call.request));
  return call.read([next, token = std::move(token)](Call& call, const control::State& state) -> Result<> {
    const NodeId id = WEIR_TRY(control::find_unjoined(state, token));
    return next(call, state.nodes.at(id).stored.launch.value());
  });
}

Result<> send_program(Call& call, const LaunchRequest& launch) {
  return call.offload([architecture = launch.type().architecture](Call& call) -> Result<> {
    const std::string path = WEIR_TRY(call.services.providers->agent_program(architecture));
    net::Response response{.body = WEIR_TRY(os::read_file(path, kLargestProgram))};
    response.headers.add("Content-Type", "application/octet-stream");
    response.headers.add(std::string(protocol::kChecksumHeader), auth::sha256_hex(response.body));
    return call.respond(std::move(response));
  });
}

/// The reply waits for the commit, so that the reason is known before the instance is seen to end.
Result<> take_failure(Call& call, const LaunchRequest& launch) {
  const observation::BootstrapFailed failed{.launch_token = launch.token, .reason = call.request.body};
  call.services.owner.write(
      [failed](control::Controller& controller, store::Store&) { controller.observe(failed); },
      [asking = call.shared_from_this()](Result<const control::State*> state, store::Store&) {
        asking->conclude(state ? asking->respond({}) : Failure(state.error()));
      });
  return {};
}

}  // namespace

void add_bootstrap_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = std::string(protocol::kProgramPath),
                    .gate = Gate::Launch,
                    .summary = "Gives a rented node its agent, for the unspent token of its launch.",
                    .handle = [](Call& call) { return with_launch(call, send_program); }});
  routes.push_back(
      {.method = "POST",
       .path = std::string(protocol::kFailurePath),
       .gate = Gate::Launch,
       .summary = "Takes a rented node's reason for giving up, as plain text, with the same token.",
       .handle = [](Call& call) { return with_launch(call, take_failure); }});
  add_join_routes(routes);
}

}  // namespace weir::api
