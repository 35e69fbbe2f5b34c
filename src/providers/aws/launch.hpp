#pragma once

// The requests that buy an instance. Each follows from its arguments alone, so a retry sends the same bytes.

#include "providers/aws/wire.hpp"

namespace weir::providers::aws {

struct Launch {
  const LaunchRequest& request;
  std::string_view installation;
  std::string_view user_data;

  /// Only a fleet can choose among zones by a strategy.
  bool needs_fleet() const;
  /// Of the template that its fleet launches from.
  std::string template_name() const { return "weir-" + request.token; }
};

Action run_instances(const Launch& launch);
Action create_launch_template(const Launch& launch);
Action create_fleet(const Launch& launch);

}  // namespace weir::providers::aws
