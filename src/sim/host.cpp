#include "sim/host.hpp"

#include "control/agents.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::sim {

void Host::start() {
  if (run_) return;
  auto store = store::sqlite::open({.path = database_, .fsync = false})->take_over("sim").value();
  Snapshot snapshot = store->load().value();
  watchers_.loaded(snapshot);
  run_.emplace(std::move(store), control::Controller(std::move(snapshot), stage_.now()));
  run_round();
}

void Host::crash() {
  if (!run_) return;
  for (const auto& [id, connection] : run_->connections) connection.link->close();
  run_.reset();
}

void Host::crash_and_come_back() {
  crash();
  stage_.timeline.after(stage_.dice.between(100ms, 30s), [this] { start(); });
}

void Host::post(Command command) {
  if (!run_) return;
  run_->inbox.push_back(std::move(command));
  if (run_->inbox.size() > 1) return;
  run_->next_round = new_life();
  stage_.timeline.after(stage_.dice.between(0ms, 3ms), run_->next_round, [this] { run_round(); });
}

void Host::observe(Observation observation) {
  post([observation = std::move(observation)](control::Controller& controller, store::Store&) {
    controller.observe(observation);
    return [] {};
  });
}

void Host::run_round() {
  if (!run_) return;
  control::Controller& controller = run_->controller;
  controller.advance(stage_.now());
  std::vector<std::function<void()>> replies;
  for (const Command& command : std::exchange(run_->inbox, {}))
    replies.push_back(command(controller, *run_->store));
  control::Output output = controller.settle();

  const auto reply = [&] {
    for (const auto& each : std::exchange(replies, {})) each();
  };
  if (stage_.sabotage == Sabotage::ActBeforeCommit) perform(std::exchange(output.effects, {}));
  if (stage_.sabotage == Sabotage::ReplyBeforeCommit) reply();
  if (!output.changes.empty() && !commit(output.changes)) return crash_and_come_back();
  reply();
  perform(output.effects);

  run_->next_round = new_life();
  if (const auto deadline = controller.next_deadline())
    stage_.timeline.after(*deadline - stage_.now(), run_->next_round, [this] { run_round(); });
}

/// A server that reloads after a failed commit keeps no more than one that died, so the two are one here.
bool Host::commit(const Changes& changes) {
  Dice& dice = stage_.dice;
  const bool fails = dice.percent(stage_.faults.failed_commit);
  if (dice.percent(stage_.faults.crash_before_commit) || (fails && dice.percent(50))) return false;
  run_->store->commit(changes).value();
  watchers_.stored(changes);
  return !fails && !dice.percent(stage_.faults.crash_after_commit);
}

Result<std::shared_ptr<Link>> Host::accept(const AgentProof& proof) {
  if (!run_) return fail(ErrorCode::Unavailable, "the server is down");
  WEIR_TRY(control::check_proof(run_->controller.state(), proof));
  const ConnectionId id{++run_->last_connection.value};
  auto link = std::make_shared<Link>(stage_);
  link->listen(Link::End::Server,
               {.life = run_->life,
                .on_frame = [this, id](const protocol::Frame& frame) { receive(id, frame); },
                .on_close =
                    [this, id](Duration silent_for) {
                      run_->connections.erase(id);
                      observe(observation::AgentDisconnected{.connection = id, .silent_for = silent_for});
                    }});
  run_->connections[id] = {.link = link, .proof = proof};
  return link;
}

void Host::receive(ConnectionId id, const protocol::Frame& frame) {
  Connection& connection = run_->connections.at(id);
  std::visit(Overloaded{[&](const message::Hello& hello) {
                          if (!std::exchange(connection.greeted, true))
                            observe(observation::AgentHello{
                                .connection = id, .proof = connection.proof, .hello = hello});
                        },
                        [&](const message::Started& started) {
                          observe(observation::AttemptStarted{.connection = id, .report = started});
                        },
                        [&](const message::Ended& ended) {
                          observe(observation::AttemptEnded{.connection = id, .report = ended});
                        },
                        [&](const message::Notice& notice) {
                          observe(observation::NoticeGiven{.connection = id, .notice = notice});
                        },
                        [&](const message::Prepared& prepared) {
                          observe(observation::StagePrepared{.connection = id, .report = prepared});
                        },
                        [&](const message::Samples& samples) {
                          observe(observation::GpusSampled{.connection = id, .samples = samples});
                        },
                        [&](const message::LogChunk& chunk) {
                          std::int64_t& size = log_sizes_[chunk.attempt];
                          if (chunk.offset <= size)
                            size = std::max(size, chunk.offset + std::ssize(chunk.data));
                          const message::LogStored stored{.attempt = chunk.attempt, .offset = size};
                          connection.link->send(Link::End::Agent,
                                                protocol::encode(message::FromServer(stored)));
                        }},
             protocol::decode_from_agent(frame).value().value());
}

void Host::perform(const Effects& effects) {
  for (const effect::ToAgent& effect : effects.agents) tell_agent(effect);
  for (const effect::ToProvider& effect : effects.providers) call_provider(effect);
  for (const effect::Probe& each : effects.probes) probe(each);
}

void Host::tell_agent(const effect::ToAgent& effect) {
  const auto connection =
      run_->connections.find(std::visit([](const auto& each) { return each.connection; }, effect));
  if (connection == run_->connections.end()) return;
  const Overloaded message_of{
      [this](const effect::Welcome& welcome) -> message::FromServer {
        message::Welcome message{.installation = welcome.installation, .epoch = welcome.epoch};
        for (const auto& [attempt, grant] : welcome.attempts) {
          message.attempts.push_back({.attempt = attempt, .log_offset = stored_log_size(attempt)});
        }
        return message;
      },
      [](const auto& other) -> message::FromServer { return other.message; }};
  Link& link = *connection->second.link;
  link.send(Link::End::Agent, protocol::encode(std::visit(message_of, effect)));
  if (std::holds_alternative<effect::Refuse>(effect)) link.close();
}

void Host::probe(const effect::Probe& probe) {
  if (!run_->connections.contains(probe.connection)) return;
  stage_.timeline.after(stage_.dice.between(1ms, 50ms), run_->life, [this, probe] {
    const auto process = stage_.processes.find(probe.attempt);
    const bool passes =
        probe.awaits_quiet || (process != stage_.processes.end() && process->second.is_healthy(stage_.now()));
    observe(observation::Probed{.connection = probe.connection,
                                .attempt = probe.attempt,
                                .failure = passes ? "" : "it answered 503",
                                .awaited_quiet = probe.awaits_quiet});
  });
}

void Host::call_provider(const effect::ToProvider& effect) {
  const auto delay = [this](Duration late) {
    return stage_.dice.percent(stage_.faults.late_message) ? stage_.dice.between(1s, late)
                                                           : stage_.dice.between(5ms, 200ms);
  };
  // A call that is on its way takes effect even if the server dies. Only the answer is lost with it.
  stage_.timeline.after(
      delay(kProviderCallTimeout), [this, effect, delay, asker = std::weak_ptr(run_->life)] {
        const Observation answer = providers::perform(
            provider_, effect, [](const LaunchRequest&) { return providers::JoinDetails{}; });
        if (asker.expired() || stage_.dice.percent(stage_.faults.lost_answer)) return;
        const int copies = stage_.dice.percent(stage_.faults.repeated_message) ? 2 : 1;
        for (int copy = 0; copy < copies; ++copy)
          stage_.timeline.after(delay(2min), run_->life, [this, answer] { observe(answer); });
      });
}

}  // namespace weir::sim
