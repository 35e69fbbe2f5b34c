#include "sim/machine.hpp"

#include "model/text.hpp"

namespace weir::sim {
namespace {

namespace action = agent::action;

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
  if (stage_.sabotage == Sabotage::AgentForgetsEpoch) setup.authority.reset();
  agent_.emplace(Agent{.reconciler = agent::Reconciler(std::move(setup), clock())});
  pass_on_notice();
  sample_soon();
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

void Machine::set_gpu_missing(bool missing) {
  if (std::exchange(is_gpu_missing_, missing) != missing) set_gpus(setup_.shape.gpus.count);
}

void Machine::set_fault(int gpu, std::string fault) {
  Inventory found = inventory();
  if (!agent_ || gpu >= std::ssize(found.gpus)) return;
  found.gpus[gpu].fault = std::move(fault);
  perform(agent_->reconciler.sampled({.inventory = std::move(found)}));
}

Inventory Machine::inventory() const {
  const Shape& shape = setup_.shape;
  Inventory found{
      .cpus = shape.cpus, .memory = shape.memory, .gpus = simulated_devices(setup_.name, shape.gpus)};
  if (is_gpu_missing_ && !found.gpus.empty()) found.gpus.pop_back();
  return found;
}

/// Only while something runs, since samples of an empty node decide nothing and would cost most of the steps.
void Machine::sample_soon() {
  const auto is_running = [](const auto& each) { return !each.second.progress.end; };
  if (!stage_.sample_interval || !agent_ || std::ranges::none_of(attempts_, is_running) ||
      std::exchange(agent_->has_sample_due, true))
    return;
  stage_.timeline.after(*stage_.sample_interval, agent_->life, [this] {
    message::Samples samples{.interval = stage_.sample_interval.value()};
    for (const Device& gpu : inventory().gpus) {
      const bool is_busy = std::ranges::any_of(attempts_, [&](const auto& each) {
        const Process& process = stage_.processes.at(each.first);
        return !process.outcome && process.gpus.contains(std::to_string(gpu.index)) &&
               stage_.now() < process.idle_from;
      });
      samples.gpus.push_back({.uuid = gpu.uuid, .utilization = is_busy ? 90 : 0});
    }
    perform(agent_->reconciler.sampled(std::move(samples)));
    agent_->has_sample_due = false;
    sample_soon();
  });
}

void Machine::give_notice(Duration left) {
  if (!reclaimed_at_) reclaimed_at_ = clock() + left;
  pass_on_notice();
}

void Machine::pass_on_notice() {
  if (!agent_ || !reclaimed_at_) return;
  perform(agent_->reconciler.noticed(*reclaimed_at_, clock()));
  const std::optional<Time> due = agent_->reconciler.deadline();
  if (!due) return;
  stage_.timeline.after(std::max(*due - clock(), 0ms), agent_->life,
                        [this] { perform(agent_->reconciler.time_passed(clock())); });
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
  perform(agent_->reconciler.time_passed(clock()));
  if (!agent_) return;
  const Result<std::shared_ptr<Link>> link =
      is_isolated_ ? fail(ErrorCode::Unavailable, "no route") : dial_(setup_.proof);
  if (!link) {
    const message::Refused refused{.reason = link.error().message,
                                   .retry = link.error().code == ErrorCode::Unavailable};
    return perform(agent_->reconciler.received(refused, clock()));
  }
  agent_->link = *link;
  agent_->link_life = new_life();
  agent_->link->listen(Link::End::Agent, {.life = agent_->link_life,
                                          .on_frame =
                                              [this](const protocol::Frame& frame) {
                                                receive(protocol::decode_from_server(frame).value().value());
                                              },
                                          .on_close = [this](Duration) { hang_up(); }});
  perform(agent_->reconciler.connected(clock()));
}

void Machine::receive(const message::FromServer& message) {
  const bool was_welcomed = agent_->reconciler.is_welcomed();
  const agent::Actions actions = agent_->reconciler.received(message, clock());
  if (const auto* welcome = std::get_if<message::Welcome>(&message); welcome != nullptr && !was_welcomed) {
    if (welcome->epoch < newest_epoch_) stage_.note("staleWelcome", setup_.name);
    stage_.expect(welcome->epoch >= newest_epoch_ || !agent_->reconciler.is_welcomed(), "failover",
                  "{} obeys epoch {} after epoch {}", setup_.name, welcome->epoch, newest_epoch_);
    newest_epoch_ = std::max(newest_epoch_, welcome->epoch);
  }
  perform(actions);
}

void Machine::hang_up() {
  if (const auto link = std::exchange(agent_->link, nullptr)) link->close();
  agent_->link_life.reset();
  agent_->reconciler.disconnected(clock());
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

void Machine::launch(const message::Start& start) {
  const AttemptId id = start.attempt;
  Process process{.job = start.environment.at("WEIR_JOB_ID"),
                  .attempt = start.environment.at("WEIR_ATTEMPT"),
                  .node = setup_.name,
                  .can_be_ended = setup_.proof.launch_token.has_value()};
  for (const std::string_view gpu : split(start.environment.at("CUDA_VISIBLE_DEVICES"), ',')) {
    if (!gpu.empty()) process.gpus.emplace(gpu);
  }
  if (const auto share = start.environment.find("WEIR_GPU_SHARE"); share != start.environment.end())
    process.share = parse<GpuAmount>(share->second).value();
  if (stage_.sample_interval && stage_.dice.percent(50))
    process.idle_from = stage_.now() + stage_.dice.between(0ms, 2min);
  stage_.begin(id, std::move(process));

  const auto rank = start.environment.find("NODE_RANK");
  const Script script =
      start.is_builtin
          ? Script{.runs_for = 365 * 24h}
          : Script::of(start.command).for_rank(rank == start.environment.end() ? "0" : rank->second);
  stage_.processes.at(id).healthy = {
      .from = stage_.now() + script.healthy_from,
      .to = Timeout{script.healthy_until}.from(stage_.now()).value_or(Time::max())};
  attempts_[id] = {
      .progress = {.started_at = clock(), .log_size = script.output / 2},
      .began = stage_.now(),
      .script = script,
      .grace = start.grace,
      .stores_files = start.files && (!start.files->outputs.empty() || !start.files->checkpoint.empty())};
  if (script.fails_to_start) return finish(id, {.ending = Ending::StartFailed, .exit_code = kNoSuchCommand});
  tell_agent(id);
  sample_soon();
  stage_.timeline.after(script.runs_for, power_, [this, id, script] {
    finish(id, {.ending = Ending::Exited, .exit_code = script.exit_code});
  });
  if (start.warn_after) extend({.attempt = id, .warn_after = *start.warn_after});
}

void Machine::extend(const message::Extend& order) {
  const AttemptId id = order.attempt;
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  const Time at = found->second.began + order.warn_after;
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
  if (power_ && attempt.stores_files && attempt.script.loses_files) seen.files_error = "the disk is full";
  attempt.progress.log_size = attempt.script.output;
  attempt.progress.end = {.outcome = seen, .at = clock()};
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
      perform(agent_->reconciler.observed(id, attempt->second.progress, clock()));
  });
}

}  // namespace weir::sim
