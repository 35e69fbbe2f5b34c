#pragma once

// What Weir keeps about renting, besides groups and nodes themselves.

#include "model/offer.hpp"

namespace weir {

/// What has been decided about a rented node since its launch.
struct Rental {
  /// The workspace whose budget bears its boot and idle time. Empty if that is the operators' to bear.
  std::string sponsor;
  /// It only proves that its group can launch, and goes as soon as it is ready.
  bool is_trial = false;
  /// Its jobs have been told to move.
  bool is_vacated = false;
  /// The provider is taking it back, or has.
  bool is_reclaimed = false;

  static void describe(auto& field) {
    field("sponsor", &Rental::sponsor);
    field("isTrial", &Rental::is_trial);
    field("isVacated", &Rental::is_vacated);
    field("isReclaimed", &Rental::is_reclaimed);
  }
};

/// One for the whole installation.
struct Renting {
  /// Who has halted all launches, if anyone has.
  std::string stopped_by;
  /// Where there has lately been an intent. An instance can outlive its node and its group.
  std::vector<Site> sites;

  static void describe(auto& field) {
    field("stoppedBy", &Renting::stopped_by);
    field("sites", &Renting::sites);
  }
};

}  // namespace weir
