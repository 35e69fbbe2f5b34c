#pragma once

// One managed node group, through the APIs of EKS, Auto Scaling and EC2.

#include "model/effects.hpp"
#include "providers/aws/api.hpp"

namespace weir::providers::eks {

Outcome<Document> describe_cluster(aws::Api& api, const EksSettings& settings, Deadline deadline);

Outcome<ManagedGroup> resize(aws::Api& api, const std::string& installation,
                             const effect::ResizeGroup& wanted, Deadline deadline);

}  // namespace weir::providers::eks
