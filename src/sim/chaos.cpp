#include "sim/chaos.hpp"

#include "control/groups.hpp"
#include "control/service_views.hpp"
#include "sim/mishaps.hpp"
#include "sim/users.hpp"

namespace weir::sim {
namespace {

class Chaos {
 public:
  explicit Chaos(World& world)
      : world_(world),
        dice_(world.stage.dice),
        cast_(world),
        users_(world, cast_),
        mishaps_(world, cast_.features()) {}

  void run() {
    cast_.set_up();
    mishaps_.choose_faults();
    for (int left = dice_.between(20, dice_.percent(10) ? 150 : 50); left > 0 && is_sound(); --left) {
      if (dice_.percent(30)) mishaps_.accept();
      dice_.percent(70) ? users_.act() : mishaps_.strike();
      world_.run_for(dice_.percent(30) ? 0ms : dice_.between(1ms, 90s));
    }
    for (const auto phase :
         {&Chaos::mend, &Chaos::lift_limits, &Chaos::end_services, &Chaos::finish_jobs, &Chaos::rest}) {
      if (is_sound()) (this->*phase)();
    }
  }

 private:
  bool is_sound() const { return world_.stage.violations.empty(); }
  const control::State& state() const { return *world_.host.state(); }

  void mend() {
    world_.stage.faults = {};
    world_.run_for(Mishaps::kLongest);
    while (is_sound() && state().is_held()) mishaps_.accept();
    // For agents to come back, and tell of the GPUs that they have again.
    world_.run_for(1min);
  }

  void lift_limits() {
    for (const auto& [name, id] : ByName<NodeId>(state().nodes_by_name))
      std::ignore = world_.set_drained(name, false);
    // A gang may need more nodes than the group has since been cut down to.
    for (auto [name, group] : ByName<NodeGroup>(state().configuration.groups)) {
      if (!group.spec.is_rented()) continue;
      group.spec.max_nodes = Cast::kMostNodes;
      world_.apply({declare(name, group.spec)}).value();
    }
    // Nor may a job be left to wait for money.
    for (auto [name, workspace] : ByName<Workspace>(state().configuration.workspaces)) {
      if (workspace.spec.budget) workspace.spec.budget->amount = Money(1'000'000'000'000);
      world_.apply({declare(name, workspace.spec)}).value();
    }
  }

  /// Whatever state each is in, an update to a version that works must make it ready.
  void end_services() {
    for (auto [name, service] : ByName<Service>(state().configuration.services)) {
      service.spec.command = Script{.runs_for = kForEver}.as_command();
      world_.apply({declare(name, service.spec)}).value();
    }
    for (const auto& [name, service] : ByName<Service>(state().configuration.services)) {
      const auto status = [&] {
        return control::present(state(), state().configuration.services.at(name)).status;
      };
      const ServiceState wanted = service.spec.replicas > 0 ? ServiceState::Ready : ServiceState::Stopped;
      wait_until([&] { return status().state == wanted; }, 12h);
      if (!is_sound()) return;
      world_.stage.expect(status().state == wanted, "services", "{} is still {}: {}", name, status().state,
                          status().message);
      world_.remove(control::Deletable::Service, name).value();
    }
  }

  void finish_jobs() {
    wait_until([&] { return state().jobs.empty(); }, 72h);
  }

  void wait_until(const std::function<bool()>& holds, Duration limit) {
    for (const Time until = world_.stage.now() + limit;
         is_sound() && !holds() && world_.stage.now() < until;) {
      help_jobs();
      world_.run_for(2min);
    }
  }

  /// Does what only a person can: lets go what is held, and cancels what asks for more than there is.
  void help_jobs() {
    std::vector<JobId> held;
    std::vector<JobId> hopeless;
    for (const auto& [id, job] : state().jobs) {
      if (job.hold) held.push_back(id);
      const JobSpec& spec = job.spec();
      // The engine's nodes may have been unknown when it was submitted.
      const bool may_not_fit = spec.pool == Cast::kEnginePool && spec.total_gpus;
      if (job.state == JobState::Queued && (spec.max_cost || may_not_fit)) hopeless.push_back(id);
    }
    for (const JobId id : held) std::ignore = world_.set_held(id, false);
    for (const JobId id : hopeless) world_.cancel(id).value();
  }

  void rest() {
    const auto is_paused = [&](const auto& group) { return control::is_paused(state(), group.second); };
    world_.run_until([&] { return std::ranges::none_of(state().configuration.groups, is_paused); }, 7h);
    // A node that the group keeps may be swapped for a cheaper one, hours after a refusal or an interruption.
    bool has_launched = true;
    for (int tries = 0; tries < 4 && has_launched; ++tries) {
      const std::size_t nodes = world_.auditor.nodes().size();
      // Long enough for a cool-down, a boot timeout and an idle time.
      world_.run_for(45min);
      has_launched = world_.auditor.nodes().size() > nodes;
    }
    if (!is_sound()) return;
    world_.stage.expect(!has_launched, 8, "nodes are still being launched");
    world_.stage.expect(world_.engine.size() == 0, 8, "the engine still has jobs");
    world_.auditor.check_at_rest();
  }

  World& world_;
  Dice& dice_;
  Cast cast_;
  Users users_;
  Mishaps mishaps_;
};

}  // namespace

void run_chaos(World& world) {
  Chaos(world).run();
}

}  // namespace weir::sim
