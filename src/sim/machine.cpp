#include "sim/machine.hpp"

#include "model/text.hpp"

namespace weir::sim {
namespace {

namespace action = agent::action;

constexpr int kNoSuchCommand = 127;
constexpr int kTerminated = 128 + 15;
constexpr int kKilled = 128 + 9;

}  // namespace

void Machine::power_on() {
  if (power_) return;
  power_ = new_life();
  ++boots_;
  start_agent();
}

void Machine::power_off() {
  if (!power_) return;
  if (agent_ && agent_->link) agent_->link->cut();
  agent_.reset();
  power_.reset();
  for (const auto& [id, attempt] : attempts_) finish(id, {.ending = Ending::Rebooted});
  // Agents do not fsync, so any record may go with the power.
  std::erase_if(attempts_, [this](const auto&) { return stage_.dice.percent(50); });
}

void Machine::start_agent() {
  if (!power_ || agent_) return;
  agent::Reconciler::Setup setup{.hello = {.name = setup_.name,
                                           .group = setup_.group,
                                           .session = std::to_string(++sessions_),
                                           .boot = std::to_string(boots_),
                                           .inventory = inventory()},
                                 .orphan_after = setup_.orphan_after,
                                 .authority = authority_};
  if (stage_.sabotage != Sabotage::AgentHidesAttempts) {
    for (const auto& [id, attempt] : attempts_) setup.attempts.emplace(id, attempt.progress);
  }
  agent_.emplace(Agent{.reconciler = agent::Reconciler(std::move(setup), stage_.now())});
  pass_on_notice();
  dial_soon();
}

void Machine::kill_agent() {
  if (agent_ && agent_->link) agent_->link->close();
  agent_.reset();
}

void Machine::set_isolated(bool isolated) {
  is_isolated_ = isolated;
  if (isolated && agent_ && agent_->link) agent_->link->cut();
}

void Machine::set_gpus(int count) {
  setup_.shape.gpus.count = count;
  kill_agent();
  start_agent();
}

void Machine::set_fault(int gpu, std::string fault) {
  Inventory found = inventory();
  if (!agent_ || gpu >= std::ssize(found.gpus)) return;
  found.gpus[gpu].fault = std::move(fault);
  perform(agent_->reconciler.sampled({.inventory = std::move(found)}));
}

Inventory Machine::inventory() const {
  const Shape& shape = setup_.shape;
  return {.cpus = shape.cpus, .memory = shape.memory, .gpus = simulated_devices(setup_.name, shape.gpus)};
}

void Machine::give_notice(Duration left) {
  if (!reclaimed_at_) reclaimed_at_ = stage_.now() + left;
  pass_on_notice();
}

void Machine::pass_on_notice() {
  if (!agent_ || !reclaimed_at_) return;
  perform(agent_->reconciler.noticed(*reclaimed_at_, stage_.now()));
  const std::optional<Time> due = agent_->reconciler.deadline();
  if (!due) return;
  stage_.timeline.after(std::max(*due - stage_.now(), 0ms), agent_->life,
                        [this] { perform(agent_->reconciler.time_passed(stage_.now())); });
}

/// Each script takes a second, and succeeds.
void Machine::prepare(const message::Prepare& order) {
  stage_.timeline.after(std::ssize(order.scripts) * 1s, agent_->life, [this, stage = order.stage] {
    perform(agent_->reconciler.prepared({.stage = stage}));
  });
}

void Machine::dial_soon() {
  stage_.timeline.after(stage_.dice.between(50ms, 2s), agent_->life, [this] { dial(); });
}

void Machine::dial() {
  perform(agent_->reconciler.time_passed(stage_.now()));
  if (!agent_) return;
  const Result<std::shared_ptr<Link>> link =
      is_isolated_ ? fail(ErrorCode::Unavailable, "no route") : dial_(setup_.proof);
  if (!link) {
    const message::Refused refused{.reason = link.error().message,
                                   .retry = link.error().code == ErrorCode::Unavailable};
    return perform(agent_->reconciler.received(refused, stage_.now()));
  }
  agent_->link = *link;
  agent_->link_life = new_life();
  agent_->link->listen(Link::End::Agent,
                       {.life = agent_->link_life,
                        .on_frame =
                            [this](const protocol::Frame& frame) {
                              perform(agent_->reconciler.received(
                                  protocol::decode_from_server(frame).value().value(), stage_.now()));
                            },
                        .on_close = [this](Duration) { hang_up(); }});
  perform(agent_->reconciler.connected(stage_.now()));
}

void Machine::hang_up() {
  if (const auto link = std::exchange(agent_->link, nullptr)) link->close();
  agent_->link_life.reset();
  agent_->reconciler.disconnected(stage_.now());
  dial_soon();
}

void Machine::send(const message::FromAgent& message) {
  agent_->link->send(Link::End::Server, protocol::encode(message));
}

void Machine::exit() {
  kill_agent();
  if (setup_.on_exit) return setup_.on_exit();
  stage_.timeline.after(5s, power_, [this] { start_agent(); });
}

void Machine::perform(const agent::Actions& actions) {
  const Overloaded perform_one{
      [this](const action::Send& each) { send(each.message); },
      [this](const action::SendLog& each) {
        send(message::LogChunk{
            .attempt = each.attempt, .offset = each.offset, .data = std::string(each.length, '.')});
      },
      [this](const action::Launch& each) { launch(each.start); },
      [this](const action::Stop& each) { warn(each.attempt, Ending::Stopped); },
      [this](const action::Kill& each) {
        stage_.timeline.after(stage_.dice.between(1ms, 3s), power_, [this, each] {
          finish(each.attempt, {.ending = Ending::Stopped, .exit_code = kKilled});
        });
      },
      [this](const action::Forget& each) { attempts_.erase(each.attempt); },
      [this](const action::StoreAuthority& each) { authority_ = each.authority; },
      [this](const action::Prepare& each) { prepare(each.order); },
      [this](const action::Extend& each) { extend(each.order); },
      [](const action::Announce&) {},
      [this](const action::HangUp&) { hang_up(); },
      [this](const action::Exit&) { exit(); }};
  for (const agent::Action& each : actions) std::visit(perform_one, each);
}

void Machine::check_start(const Process& process, AttemptId id) {
  stage_.expect(!stage_.processes.contains(id), 3, "attempt {} of job {} is started twice", id, process.job);
  ByName<GpuAmount> in_use;
  for (const AttemptId other_id : stage_.running) {
    const Process& other = stage_.processes.at(other_id);
    // Nothing can prove the copy on a silent static node dead, which is why such a job needs retries to run
    // again.
    stage_.expect(other.job != process.job || other.attempt == process.attempt || !other.on_rented_node, 3,
                  "job {} starts while it still runs on {}", process.job, other.node);
    if (other.node != process.node) continue;
    for (const std::string& gpu : other.gpus) in_use[gpu] += other.share;
  }
  for (const std::string& gpu : process.gpus) {
    stage_.expect(in_use[gpu] + process.share <= kWholeGpu, 4,
                  "job {} gets GPU {} of {}, which others still use", process.job, gpu, process.node);
  }
}

void Machine::launch(const message::Start& start) {
  const AttemptId id = start.attempt;
  Process process{.job = start.environment.at("WEIR_JOB_ID"),
                  .attempt = start.environment.at("WEIR_ATTEMPT"),
                  .node = setup_.name,
                  .on_rented_node = setup_.proof.launch_token.has_value()};
  for (const std::string_view gpu : split(start.environment.at("CUDA_VISIBLE_DEVICES"), ',')) {
    if (!gpu.empty()) process.gpus.emplace(gpu);
  }
  if (const auto share = start.environment.find("WEIR_GPU_SHARE"); share != start.environment.end())
    process.share = parse<GpuAmount>(share->second).value();
  check_start(process, id);
  stage_.processes[id] = std::move(process);
  stage_.running.insert(id);

  const auto rank = start.environment.find("NODE_RANK");
  const Script script =
      start.is_builtin
          ? Script{.runs_for = 365 * 24h}
          : Script::of(start.command).for_rank(rank == start.environment.end() ? "0" : rank->second);
  stage_.processes.at(id).healthy = {
      .from = stage_.now() + script.healthy_from,
      .to = Timeout{script.healthy_until}.from(stage_.now()).value_or(Time::max())};
  attempts_[id] = {.progress = {.started_at = stage_.now(), .log_size = script.output / 2},
                   .script = script,
                   .grace = start.grace};
  if (script.fails_to_start) return finish(id, {.ending = Ending::StartFailed, .exit_code = kNoSuchCommand});
  tell_agent(id);
  stage_.timeline.after(script.runs_for, power_, [this, id, script] {
    finish(id, {.ending = Ending::Exited, .exit_code = script.exit_code});
  });
  if (start.warn_after) extend({.attempt = id, .warn_after = *start.warn_after});
}

void Machine::extend(const message::Extend& order) {
  const AttemptId id = order.attempt;
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  const Time at = found->second.progress.started_at.value() + order.warn_after;
  if (found->second.limit_at >= at) return;
  found->second.limit_at = at;
  stage_.timeline.after(std::max(at - stage_.now(), 0ms), power_, [this, id, at] {
    if (attempts_.contains(id) && attempts_.at(id).limit_at == at) warn(id, Ending::TimeLimit);
  });
}

void Machine::warn(AttemptId id, Ending why) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end() || found->second.warned_for) return;
  Supervised& attempt = found->second;
  attempt.warned_for = why;
  const Outcome outcome{.ending = why, .exit_code = attempt.script.ignores_signal ? kKilled : kTerminated};
  stage_.timeline.after(attempt.script.ignores_signal ? attempt.grace : 10ms, power_,
                        [this, id, outcome] { finish(id, outcome); });
}

void Machine::finish(AttemptId id, const Outcome& outcome) {
  if (!stage_.running.contains(id)) return;
  Supervised& attempt = attempts_.at(id);
  if (attempt.script.survives_kill && power_ && outcome.ending != Ending::Exited) return;
  stage_.running.erase(id);
  Outcome seen = outcome;
  if (seen.ending == Ending::Exited) seen.ending = attempt.warned_for.value_or(Ending::Exited);
  attempt.progress.log_size = attempt.script.output;
  attempt.progress.end = {.outcome = seen, .at = stage_.now()};
  Process& process = stage_.processes.at(id);
  process.outcome = seen;
  process.log_size = attempt.script.output;
  tell_agent(id);
}

void Machine::tell_agent(AttemptId id) {
  if (!agent_) return;
  stage_.timeline.after(1ms, agent_->life, [this, id] {
    const auto attempt = attempts_.find(id);
    if (attempt != attempts_.end())
      perform(agent_->reconciler.observed(id, attempt->second.progress, stage_.now()));
  });
}

}  // namespace weir::sim
