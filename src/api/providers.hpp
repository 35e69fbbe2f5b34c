#pragma once

#include <functional>

#include "model/instance.hpp"

namespace weir::api {

/// What routes need of the side that rents, which lies in layers that they may not see. For any thread.
class Providers {
 public:
  /// Called later, on a thread that may wait for a provider.
  template <class T>
  using Done = std::move_only_function<void(T)>;

  virtual ~Providers() = default;

  /// The path of the agent for such nodes. NotFound says how to supply it.
  virtual Result<std::string> agent_program(Architecture architecture) const = 0;

  /// Tries all that stands between a rented group and a node that has joined, without renting one.
  virtual void diagnose(const Site& site, NodeGroupSpec group, Done<std::vector<Finding>> done) = 0;

  virtual void list(const Site& site, Done<Answer<std::vector<Instance>>> done) = 0;
};

}  // namespace weir::api
