#include "sim/world.hpp"

#include "schedule/forecast.hpp"

namespace weir::sim {
namespace {

constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2026) / 11 / 30) + 23h;

}  // namespace

World::World(std::string database, std::uint64_t seed)
    : stage{.timeline = Timeline(kStart), .dice = Dice(seed)},
      engine(stage),
      cloud(stage, dialler(), engine),
      host(stage, std::move(database), cloud, engine,
           {.stored = [this](const Changes& changes) { auditor.stored(changes); },
            .loaded = [this](const Snapshot& snapshot) { auditor.loaded(snapshot); },
            .acts = [this](const Effects& effects) { auditor.acts(effects); }}),
      auditor(stage, cloud, host) {
  host.start();
  const std::string user(kUser);
  apply({declare(user, WorkspaceSpec{}), declare(user, UserSpec{.admin = true, .unix_account = user})})
      .value();
}

Dial World::dialler() {
  return [this](const AgentProof& proof) { return host.accept(proof); };
}

template <class T>
Result<T> World::command(std::function<Result<T>(control::Controller&, store::Store&)> act,
                         std::function<void(const Result<T>&)> on_reply) {
  Result<T> reply = fail(ErrorCode::Unavailable, "no answer");
  host.post([&](control::Controller& controller, store::Store& store) {
    return [&, result = act(controller, store)] {
      reply = result;
      if (reply && on_reply) on_reply(reply);
    };
  });
  host.run_round();
  auditor.check();
  return reply;
}

Result<> World::apply(std::vector<control::Declaration> declarations) {
  return command<void>([&](control::Controller& controller, store::Store&) -> Result<> {
    const control::Steps steps = controller.apply(kUser, std::move(declarations));
    return steps ? Result<>() : Failure(steps.error().error);
  });
}

Result<JobId> World::submit(JobSpec spec, const std::string& sealed_environment) {
  if (spec.workspace.empty()) spec.workspace = kUser;
  WEIR_TRY(complete(spec));
  return command<JobId>(
      [&](control::Controller& controller, store::Store& store) -> Result<JobId> {
        control::JobRequest request{.spec = spec, .sealed_environment = sealed_environment};
        if (!spec.idempotency_key.empty())
          request.earlier = WEIR_TRY(store.find_by_idempotency_key(kUser, spec.idempotency_key));
        for (const JobId id : spec.after_ok) {
          if (const auto record = WEIR_TRY(store.find_record(id)); record.exists)
            request.stored_dependencies[id] = record.unsuccessful;
        }
        return JobId{.submission = WEIR_TRY(controller.submit(kUser, std::move(request)))};
      },
      [this](const Result<JobId>& id) { auditor.acknowledged_submission(id->submission); });
}

Result<> World::cancel(JobId id) {
  return command<void>(
      [&](control::Controller& controller, store::Store&) -> Result<> {
        controller.cancel(kUser, id);
        return {};
      },
      [&](const Result<>&) { auditor.acknowledged_cancellation(id); });
}

Result<> World::update(JobId id, const JobUpdate& update) {
  return command<void>(
      [&](control::Controller& controller, store::Store&) { return controller.update(kUser, id, update); });
}

Result<> World::set_held(JobId id, bool held) {
  return command<void>([&](control::Controller& controller, store::Store&) {
    return held ? controller.hold(kUser, id, "") : controller.unhold(kUser, id);
  });
}

Result<> World::forecast() {
  return command<void>([](control::Controller& controller, store::Store&) -> Result<> {
    if (const auto situation = controller.take_situation()) controller.adopt(schedule::forecast(*situation));
    return {};
  });
}

Result<> World::remove(control::Deletable kind, const std::string& name) {
  return command<void>(
      [&](control::Controller& controller, store::Store&) { return controller.remove(kUser, kind, name); });
}

Result<> World::set_drained(const std::string& node, bool drained) {
  return command<void>([&](control::Controller& controller, store::Store&) {
    return controller.set_node_spec(kUser, node, {.drained = drained});
  });
}

Result<> World::administer(std::function<Result<>(control::Controller&)> act) {
  return command<void>(
      [act = std::move(act)](control::Controller& controller, store::Store&) { return act(controller); });
}

Result<> World::resume_group(const std::string& group) {
  return command<void>(
      [&](control::Controller& controller, store::Store&) { return controller.resume_group(kUser, group); });
}

Result<> World::extend(JobId id, Duration by) {
  return administer([&](control::Controller& controller) { return controller.extend(kUser, id, by); });
}

Result<> World::release(JobId id) {
  return administer([&](control::Controller& controller) { return controller.release(kUser, id); });
}

Result<> World::accept_restore(const Acceptance& acceptance) {
  return administer(
      [&](control::Controller& controller) { return controller.accept_restore(kUser, acceptance); });
}

void World::back_up() {
  stage.note("backup", std::to_string(backups()));
  backups_.emplace_back(host.back_up(), auditor.records());
}

void World::restore(int backup) {
  stage.note("restore", std::to_string(backup));
  backups_.erase(backups_.begin() + backup + 1, backups_.end());
  auditor.rewind(backups_.back().second);
  host.restore(backups_.back().first);
}

void World::set_clock(Duration error) {
  stage.note(error > stage.clock_error ? "clockForward" : "clockBack", fmt::format("{}s", error / 1s));
  // Weir assumes that a provider hides an instance for at most five minutes by Weir's own clock, and has no
  // defence if a jump cuts those short. So that case is left out.
  if (error > stage.clock_error) cloud.reveal();
  stage.clock_error = error;
  host.run_round();
  auditor.check();
}

Machine& World::add_machine(std::string name, const std::string& group, Shape shape) {
  const Credential token{.kind = CredentialKind::JoinToken,
                         .id = name,
                         .subject = group,
                         .secret_hash = "join token of " + name};
  command<void>([&](control::Controller& controller, store::Store&) {
    return controller.add_credential(kUser, token);
  }).value();
  AgentProof proof{.credential_hash = "credential of " + name, .join_token_hash = token.secret_hash};
  Machine& machine = machines_.emplace_back(
      stage, dialler(),
      Machine::Setup{
          .name = std::move(name), .group = group, .shape = std::move(shape), .proof = std::move(proof)});
  machine.power_on();
  return machine;
}

void World::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

bool World::run_until(const std::function<bool()>& holds, Duration limit) {
  const Time deadline = stage.now() + limit;
  while (!holds()) {
    if (!stage.violations.empty() || !stage.timeline.step(deadline)) return false;
    ++steps_;
    auditor.check();
  }
  return true;
}

}  // namespace weir::sim
