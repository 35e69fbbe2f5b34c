#pragma once

#include "sim/cast.hpp"

namespace weir::sim {

/// What goes wrong with an installation, by chance.
class Mishaps {
 public:
  /// Each mishap mends itself within this time, but for a wrong clock, and a restore that awaits `accept`.
  static constexpr Duration kLongest = 17min;

  Mishaps(World& world, const Features& features)
      : world_(world), dice_(world.stage.dice), features_(features) {}

  /// Sets how often messages, commits and calls fail from now on.
  void choose_faults();
  /// Causes one.
  void strike();
  /// Accepts a restore, in any of the ways that an admin can. Does nothing unless the server is held.
  void accept();

 private:
  Duration outage();
  void start_after_outage();
  void crash_server();
  void back_up_or_restore();
  void jump_clock();
  void harm_engine();
  void harm_instance();
  void harm_managed_group();
  /// Static ones come first.
  std::vector<Machine*> machines();
  void harm_machine();
  void harm_gpu();

  World& world_;
  Dice& dice_;
  Features features_;
  int restores_ = 0;
};

}  // namespace weir::sim
