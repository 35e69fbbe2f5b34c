#include "sim/leader.hpp"

#include "control/agents.hpp"

namespace weir::sim {

Leader::Leader(Premises& premises, std::unique_ptr<store::Store> store, Snapshot snapshot)
    : at_(premises),
      stage_(premises.stage),
      store_(std::move(store)),
      ahead_(std::max(stage_.clock_error, snapshot.counters.clock - stage_.now())),
      controller_(std::move(snapshot), clock()) {}

Leader::~Leader() {
  for (const auto& [id, connection] : connections_) connection.link->close();
}

Time Leader::clock() {
  ahead_ = std::max(ahead_, stage_.clock_error);
  stage_.worst_clock_error = std::max(stage_.worst_clock_error, std::chrono::abs(ahead_));
  return stage_.now() + ahead_;
}

void Leader::stall(Duration time) {
  wakes_at_ = stage_.now() + time;
  for (const auto& [id, connection] : connections_) connection.link->cut();
  stage_.timeline.after(time, life_, [this] { run_round(); });
}

void Leader::drop_some_agents() {
  for (const auto& [id, connection] : connections_) {
    if (stage_.dice.percent(50)) connection.link->close();
  }
}

void Leader::post(Command command) {
  inbox_.push_back(std::move(command));
  if (inbox_.size() > 1) return;
  next_round_ = new_life();
  stage_.timeline.after(stage_.dice.between(0ms, 3ms), next_round_, [this] { run_round(); });
}

void Leader::observe(Observation observation) {
  post([observation = std::move(observation)](control::Controller& controller, store::Store&) {
    controller.observe(observation);
    return [] {};
  });
}

void Leader::run_round() {
  if (is_stalled()) return;
  controller_.advance(clock());
  std::vector<std::function<void()>> replies;
  for (const Command& command : std::exchange(inbox_, {})) replies.push_back(command(controller_, *store_));
  control::Output output = controller_.settle();

  const auto reply = [&] {
    for (const auto& each : std::exchange(replies, {})) each();
  };
  if (stage_.sabotage == Sabotage::ActBeforeCommit) perform(std::exchange(output.effects, {}));
  if (stage_.sabotage == Sabotage::ReplyBeforeCommit) reply();
  if (!output.changes.empty() && !commit(output.changes)) return at_.dies(*this);
  reply();
  if (!is_former()) at_.watchers.acts(output.effects);
  perform(output.effects);

  next_round_ = new_life();
  if (const auto deadline = controller_.next_deadline())
    stage_.timeline.after(*deadline - clock(), next_round_, [this] { run_round(); });
  const auto is_launch = [&](const effect::ToProvider& each) {
    return std::holds_alternative<effect::CreateInstance>(each.call) ||
           (std::holds_alternative<effect::ResizeGroup>(each.call) && !output.changes.nodes.empty());
  };
  if (!is_former() && std::ranges::any_of(output.effects.providers, is_launch) &&
      stage_.dice.percent(stage_.faults.stalled_launch))
    at_.stalls();
}

/// A server that reloads after a failed commit keeps no more than one that died, so the two are one here.
bool Leader::commit(const Changes& changes) {
  if (is_former()) {
    const Result<> committed = store_->commit(changes);
    stage_.note("staleCommit");
    stage_.expect(!committed && committed.error().code == ErrorCode::Conflict, "failover",
                  "the store takes a commit from the former leader of epoch {}", state().epoch);
    return false;
  }
  Dice& dice = stage_.dice;
  const bool fails = dice.percent(stage_.faults.failed_commit);
  if (dice.percent(stage_.faults.crash_before_commit) || (fails && dice.percent(50))) return false;
  store_->commit(changes).value();
  at_.watchers.stored(changes);
  return !fails && !dice.percent(stage_.faults.crash_after_commit);
}

void Leader::perform(const Effects& effects) {
  for (const effect::ToAgent& effect : effects.agents) tell_agent(effect);
  for (const effect::Probe& each : effects.probes) probe(each);
  // As `server::Tenure` has it, one whose term has run out begins no call.
  if (is_former()) return;
  for (const effect::ToProvider& effect : effects.providers) call_provider(effect);
  for (const effect::ToEngine& effect : effects.engines) call_engine(effect);
}

Result<std::shared_ptr<Link>> Leader::accept(const AgentProof& proof) {
  WEIR_TRY(control::check_proof(state(), proof));
  const ConnectionId id{++last_connection_.value};
  auto link = std::make_shared<Link>(stage_);
  link->listen(Link::End::Server,
               {.life = life_,
                .on_frame = [this, id](const protocol::Frame& frame) { receive(id, frame); },
                .on_close =
                    [this, id](Duration silent_for) {
                      connections_.erase(id);
                      observe(observation::AgentDisconnected{.connection = id, .silent_for = silent_for});
                    }});
  connections_[id] = {.link = link, .proof = proof};
  return link;
}

void Leader::receive(ConnectionId id, const protocol::Frame& frame) {
  Connection& connection = connections_.at(id);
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
                          if (stage_.sabotage == Sabotage::StaleAttemptAccepted) mistake_for_current(ended);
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
                          std::int64_t& size = at_.log_sizes[chunk.attempt];
                          if (chunk.offset <= size)
                            size = std::max(size, chunk.offset + std::ssize(chunk.data));
                          const message::LogStored stored{.attempt = chunk.attempt, .offset = size};
                          connection.link->send(Link::End::Agent,
                                                protocol::encode(message::FromServer(stored)));
                        }},
             protocol::decode_from_agent(frame).value().value());
}

void Leader::tell_agent(const effect::ToAgent& effect) {
  const auto connection =
      connections_.find(std::visit([](const auto& each) { return each.connection; }, effect));
  if (connection == connections_.end()) return;
  const Overloaded message_of{
      [this](const effect::Welcome& welcome) -> message::FromServer {
        message::Welcome message{.installation = welcome.installation, .epoch = welcome.epoch};
        for (const auto& [attempt, grant] : welcome.attempts) {
          message.attempts.push_back({.attempt = attempt, .log_offset = at_.log_sizes[attempt]});
        }
        return message;
      },
      [](const auto& other) -> message::FromServer { return other.message; }};
  Link& link = *connection->second.link;
  link.send(Link::End::Agent, protocol::encode(std::visit(message_of, effect)));
  if (std::holds_alternative<effect::Refuse>(effect)) link.close();
}

void Leader::probe(const effect::Probe& probe) {
  if (!connections_.contains(probe.connection)) return;
  stage_.timeline.after(stage_.dice.between(1ms, 50ms), life_, [this, probe] {
    const auto process = stage_.processes.find(probe.attempt);
    const bool passes =
        probe.awaits_quiet || (process != stage_.processes.end() && process->second.is_healthy(stage_.now()));
    observe(observation::Probed{.connection = probe.connection,
                                .attempt = probe.attempt,
                                .failure = passes ? "" : "it answered 503",
                                .awaited_quiet = probe.awaits_quiet});
  });
}

/// As a server would that knew a report only by its job.
void Leader::mistake_for_current(message::Ended report) {
  if (!stage_.processes.contains(report.attempt)) return;
  const auto job = state().jobs.find(parse<JobId>(stage_.processes.at(report.attempt).job).value());
  if (job == state().jobs.end() || !job->second.has_current_attempt() || job->second.is_handed_over()) return;
  const Rank& current = job->second.attempts.back().ranks.front();
  if (current.id <= report.attempt || current.ended_at) return;
  report.attempt = current.id;
  if (const auto connection = state().nodes.at(current.node).connection)
    observe(observation::AttemptEnded{.connection = *connection, .report = std::move(report)});
}

void Leader::call_provider(const effect::ToProvider& effect) {
  // A call that is on its way takes effect even if the server dies. Only the answer is lost with it.
  const auto arrive = [this, &at = at_, effect, asker = std::weak_ptr(life_), ahead = ahead_] {
    const Stage& stage = at.stage;
    if (!asker.expired() && is_stalled()) return call_on_waking(effect);
    // `server::Sites` drops a call that seems to have waited for too long.
    if (stage.clock_error > ahead && stage.now() + stage.clock_error > effect.asked_at + kProviderCallTimeout)
      return;
    const Observation answer = at.call(effect);
    if (!asker.expired()) hear(answer);
  };
  stage_.timeline.after(stage_.transit(kProviderCallTimeout), arrive);
}

/// The stall came between the check of its lead and the request, so nothing holds that back.
void Leader::call_on_waking(const effect::ToProvider& effect) {
  stage_.timeline.after(wakes_at_.value() - stage_.now() - 1ms, life_, [this, effect] {
    if (const auto* create = std::get_if<effect::CreateInstance>(&effect.call)) {
      stage_.late_launches.insert(create->request.token);
      stage_.note("lateLaunch", create->request.node_name);
    }
    if (const auto* resize = std::get_if<effect::ResizeGroup>(&effect.call))
      stage_.note("lateResize", resize->group);
    hear(at_.call(effect));
  });
}

void Leader::hear(const Observation& answer) {
  if (stage_.dice.percent(stage_.faults.lost_answer)) return;
  const int copies = stage_.dice.percent(stage_.faults.repeated_message) ? 2 : 1;
  for (int copy = 0; copy < copies; ++copy)
    stage_.timeline.after(stage_.transit(2min), life_, [this, answer] { observe(answer); });
}

/// Rounds take turns, and each is answered, if only with an error.
void Leader::call_engine(const effect::ToEngine& effect) {
  if (!effect.settings) return;
  const Time arrival = std::max(stage_.now(), engine_busy_until_) + stage_.transit(20s);
  engine_busy_until_ = arrival + stage_.transit(20s);
  stage_.timeline.at(arrival, [this, &at = at_, effect, asker = std::weak_ptr(life_), epoch = state().epoch,
                               answered_at = engine_busy_until_] {
    const observation::EngineReplied replied{
        .pool = effect.pool, .asked_at = effect.asked_at, .reply = at.engine.run(effect.round, epoch)};
    if (asker.expired()) return;
    stage_.timeline.after(answered_at - stage_.now(), life_, [this, replied] { observe(replied); });
  });
}

}  // namespace weir::sim
