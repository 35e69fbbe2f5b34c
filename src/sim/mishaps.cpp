#include "sim/mishaps.hpp"

namespace weir::sim {

/// Each seed leaves some kinds of fault out, so that the others get far.
void Mishaps::choose_faults() {
  const auto up_to = [this](int most) { return dice_.percent(60) ? dice_.between(1, most) : 0; };
  world_.stage.faults = {.lost_message = up_to(5),
                         .late_message = up_to(15),
                         .repeated_message = up_to(20),
                         .failed_commit = up_to(2),
                         .crash_before_commit = up_to(2),
                         .crash_after_commit = up_to(2),
                         .refused_call = up_to(20),
                         .failed_call = up_to(25),
                         .lost_answer = up_to(25),
                         .broken_image = up_to(25),
                         .hidden_instance = up_to(60),
                         .stalled_launch = features_.failovers ? up_to(15) : 0,
                         .forgotten_job = up_to(30)};
}

void Mishaps::strike() {
  if (features_.restores && dice_.percent(20)) return back_up_or_restore();
  if (features_.failovers && dice_.percent(15)) return world_.host.fail_over(outage() + 1s);
  if (features_.clock_jumps && dice_.percent(20)) return jump_clock();
  if (features_.engine && dice_.percent(20)) return harm_engine();
  if (features_.managed_groups && dice_.percent(35)) return harm_managed_group();
  if (features_.gpu_faults && dice_.percent(25)) return harm_gpu();
  const int roll = dice_.between(1, 100);
  if (roll <= 18) return crash_server();
  if (roll <= 78) return harm_machine();
  harm_instance();
}

void Mishaps::accept() {
  const control::State* state = world_.host.state();
  if (state == nullptr || !state->is_held()) return;
  const Doubted jobs = dice_.one_of(std::array{Doubted::Hold, Doubted::Hold, Doubted::Run, Doubted::Cancel});
  std::ignore = world_.accept_restore({.jobs = jobs, .end_unknown = dice_.percent(80)});
}

Duration Mishaps::outage() {
  return dice_.percent(70) ? dice_.between(1ms, 30s) : dice_.between(30s, 15min);
}

void Mishaps::start_after_outage() {
  world_.stage.timeline.after(outage(), [&host = world_.host] { host.start(); });
}

void Mishaps::crash_server() {
  world_.host.crash();
  start_after_outage();
}

void Mishaps::back_up_or_restore() {
  // Only the clock tells two restores of one backup apart, so it must be right for their ids to differ.
  const bool may_restore = world_.backups() > 0 && (restores_ == 0 || !features_.clock_jumps);
  if (!may_restore || dice_.percent(30)) return world_.back_up();
  ++restores_;
  world_.host.crash();
  // Nobody restores twice within seconds.
  world_.run_for(10s);
  world_.restore(dice_.between(0, world_.backups() - 1));
  start_after_outage();
}

void Mishaps::jump_clock() {
  const Duration size = dice_.one_of(std::array<Duration, 4>{2s, 5min, 2h, 72h});
  const Duration error = dice_.percent(20) ? 0ms : dice_.between(-size, size);
  const std::vector<Machine*> all = machines();
  if (all.empty() || dice_.percent(60)) return world_.set_clock(error);
  Machine* machine = dice_.one_of(all);
  world_.stage.note("nodeClock", machine->name());
  machine->set_clock(error);
}

void Mishaps::harm_engine() {
  if (dice_.percent(40)) return world_.engine.evict();
  world_.stage.note("engineOutage");
  world_.engine.set_reachable(false);
  world_.stage.timeline.after(outage(), [&engine = world_.engine] { engine.set_reachable(true); });
}

void Mishaps::harm_instance() {
  const auto billed = world_.cloud.billed();
  if (billed.empty()) return;
  Cloud::Server& server = *dice_.one_of(billed);
  world_.stage.note("reclaim", server.machine->name());
  dice_.percent(50) ? world_.cloud.reclaim(server) : world_.cloud.interrupt(server, dice_.between(5s, 2min));
}

void Mishaps::harm_managed_group() {
  ManagedGroups& managed = world_.cloud.managed;
  if (const auto billed = managed.billed(); !billed.empty() && dice_.percent(75))
    return managed.reclaim(*dice_.one_of(billed));
  world_.stage.note("soldOut");
  managed.set_sold_out(true);
  world_.stage.timeline.after(outage(), [&managed] { managed.set_sold_out(false); });
}

std::vector<Machine*> Mishaps::machines() {
  std::vector<Machine*> all;
  for (Machine& machine : world_.machines()) all.push_back(&machine);
  for (const Cloud::Server* server : world_.cloud.billed()) all.push_back(server->machine.get());
  return all;
}

void Mishaps::harm_machine() {
  const std::vector<Machine*> all = machines();
  if (all.empty()) return;
  const int chosen = dice_.between(0, static_cast<int>(all.size()) - 1);
  Machine* machine = all[chosen];

  Stage& stage = world_.stage;
  if (chosen < std::ssize(world_.machines()) && dice_.percent(25)) {
    stage.note("powerCut", machine->name());
    machine->power_off();
    stage.timeline.after(outage(), [machine] { machine->power_on(); });
  } else if (dice_.percent(50)) {
    stage.note("agentDied", machine->name());
    machine->kill_agent();
    stage.timeline.after(outage(), [machine] { machine->start_agent(); });
  } else {
    stage.note("partition", machine->name());
    machine->set_isolated(true);
    stage.timeline.after(outage(), [machine] { machine->set_isolated(false); });
  }
}

void Mishaps::harm_gpu() {
  const std::vector<Machine*> all = machines();
  if (all.empty()) return;
  Machine* machine = dice_.one_of(all);
  Stage& stage = world_.stage;
  stage.note("gpuFault", machine->name());
  if (dice_.percent(30)) {
    machine->set_gpu_missing(true);
    stage.timeline.after(outage(), [machine] { machine->set_gpu_missing(false); });
  } else {
    machine->set_fault(dice_.between(0, 1), "Xid 79");
    stage.timeline.after(outage(), [machine] { machine->set_fault(0, ""); });
  }
}

}  // namespace weir::sim
