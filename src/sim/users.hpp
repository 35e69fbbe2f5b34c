#pragma once

#include "sim/cast.hpp"

namespace weir::sim {

/// What people ask of an installation, by chance. One whose request is refused, or gets no answer, lets it
/// be. Only a submission is sent again.
class Users {
 public:
  Users(World& world, Cast& cast) : world_(world), dice_(world.stage.dice), cast_(cast) {}

  /// Makes one request.
  void act();

 private:
  JobSpec random_job();
  void make_lease(JobSpec& spec);
  void add_files(JobSpec& spec);
  /// Often none.
  SecretNames some_secrets();
  /// An unfinished job, or its whole array.
  std::optional<JobId> any_job();

  void submit();
  void cancel();
  void change_job();
  void change_lease();
  void change_service();
  void change_secret();
  void administer();

  World& world_;
  Dice& dice_;
  Cast& cast_;
  int submissions_ = 0;
  int secrets_ = 0;
};

}  // namespace weir::sim
