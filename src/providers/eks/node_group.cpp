#include "providers/eks/node_group.hpp"

#include "auth/crypto.hpp"
#include "manifest/json.hpp"
#include "model/text.hpp"
#include "providers/aws/instances.hpp"
#include "providers/cloud/cloud.hpp"

namespace weir::providers::eks {
namespace {

/// Says what its nodes were declared to be.
constexpr const char* kSettingsTag = "weir-settings";
constexpr std::string_view kNotFound = "ResourceNotFoundException";

std::string short_digest(std::string_view text) {
  return auth::sha256_hex(text).substr(0, 8);
}

/// At most 63 characters, without dots. The digest tells groups and installations apart.
std::string name_in_eks(const std::string& installation, const std::string& group) {
  return fmt::format("weir-{}-{}", replaced(group, ".", "-").substr(0, 48),
                     short_digest(installation + '/' + group));
}

std::string groups_path(const effect::ResizeGroup& wanted) {
  return fmt::format("/clusters/{}/node-groups", wanted.spec.eks.value().cluster);
}

std::string usual_ami_type(const InstanceType& type) {
  return fmt::format("AL2023_{}_{}", type.architecture == Architecture::Arm64 ? "ARM_64" : "x86_64",
                     type.gpus.count > 0 ? "NVIDIA" : "STANDARD");
}

void write_list(manifest::JsonWriter& out, std::string_view key, const std::vector<std::string>& items) {
  out.key(key);
  out.begin_list();
  for (const std::string& item : items) out.text(item);
  out.end_list();
}

void write_members(manifest::JsonWriter& out, const Labels& members) {
  for (const auto& [key, value] : members) {
    out.key(key);
    out.text(value);
  }
}

void write_map(manifest::JsonWriter& out, std::string_view key, const Labels& members) {
  out.key(key);
  out.begin_map();
  write_members(out, members);
  out.end_map();
}

/// The least is always 0, or Auto Scaling would refuse to let the last instances go.
void write_scaling(manifest::JsonWriter& out, const NodeGroupSpec& spec, int size) {
  out.key("scalingConfig");
  out.raw(fmt::format(R"({{"minSize":0,"maxSize":{},"desiredSize":{}}})",
                      std::max({spec.max_nodes.value_or(0), size, 1}), size));
}

InstanceState state_of(std::string_view lifecycle) {
  if (lifecycle == "Terminated") return InstanceState::Terminated;
  return lifecycle.starts_with("Terminating") || lifecycle.starts_with("Detach") ? InstanceState::Terminating
                                                                                 : InstanceState::Running;
}

class Resizer {
 public:
  Resizer(aws::Api& api, const std::string& installation, const effect::ResizeGroup& wanted,
          Deadline deadline)
      : api_(api),
        installation_(installation),
        wanted_(wanted),
        deadline_(deadline),
        name_(name_in_eks(installation, wanted.group)),
        path_(fmt::format("{}/{}", groups_path(wanted), name_)) {}

  Outcome<ManagedGroup> run() {
    const Document group = WEIR_TRY(describe());
    if (!group) {
      if (wanted_.size > 0) WEIR_TRY(create());
      return ManagedGroup{.exists = wanted_.size > 0, .is_sized = true};
    }
    const std::string status = group["status"].text();
    ManagedGroup managed{.exists = true, .issues = issues_of(group)};
    desired_ = static_cast<int>(group["scalingConfig"]["desiredSize"].integer().value_or(0));
    scaling_group_ = group["resources"]["autoScalingGroups"].first()["name"].text();
    managed.members = WEIR_TRY(list_members());
    if (status == "DELETING") return managed;

    const bool is_outdated = group["tags"][kSettingsTag].text() != short_digest(what_nodes_are(wanted_.spec));
    const bool has_failed = status == "CREATE_FAILED" || status == "DELETE_FAILED";
    WEIR_TRY(terminate_named(managed.members));
    // A group whose creation has failed cannot be resized, and would go on launching.
    const bool is_useless = !wanted_.is_wanted || is_outdated || (has_failed && wanted_.size == 0);
    if (is_useless && managed.members.empty() && status != "CREATING") {
      WEIR_TRY(api_.eks({.method = "DELETE", .path = path_}, deadline_));
      managed.is_sized = wanted_.size == 0;
      return managed;
    }
    managed.is_sized = WEIR_TRY(set_size(managed.members, status == "ACTIVE" || status == "DEGRADED"));
    if (managed.issues.empty() && count_running(managed.members) < desired_)
      managed.issues = why_not_launched();
    return managed;
  }

 private:
  static std::string issues_of(const Document& group) {
    std::vector<std::string> issues;
    for (const Document& issue : group["health"]["issues"].children())
      issues.push_back(fmt::format("{}: {}", issue["code"].text(), issue["message"].text()));
    if (group["status"].text().ends_with("_FAILED"))
      issues.insert(issues.begin(), "its node group is " + group["status"].text());
    return join(issues, "; ");
  }

  static int count_running(const std::vector<Instance>& members) {
    return static_cast<int>(std::ranges::count_if(
        members, [](const Instance& each) { return each.state < InstanceState::Terminating; }));
  }

  /// Absent if there is none.
  Outcome<Document> describe() {
    const Outcome<Document> reply = api_.eks({.path = path_}, deadline_);
    if (!reply && reply.error().code == kNotFound) return Document();
    Document group = WEIR_TRY(reply)["nodegroup"];
    if (!group) return unknown("the reply to DescribeNodegroup has no nodegroup");
    if (group["tags"][kInstallationTag].text() != installation_)
      return refused(Refusal::BadConfiguration,
                     "the node group {} lacks this installation's tag, so Weir leaves it alone", name_);
    return group;
  }

  /// The name makes it idempotent: a second one is refused as being in use.
  Outcome<> create() {
    const NodeGroupSpec& spec = wanted_.spec;
    const EksSettings& eks = spec.eks.value();
    const InstanceType& type = spec.instance_types.front();
    std::vector<std::string> subnets = eks.subnet_ids;
    if (subnets.empty()) {
      for (const Document& subnet :
           WEIR_TRY(describe_cluster(api_, eks, deadline_))["resourcesVpcConfig"]["subnetIds"].children())
        subnets.push_back(subnet.text());
    }
    Labels labels = spec.node_labels;
    labels[kNodeGroupLabel] = wanted_.group;
    Labels tags = eks.tags;
    tags.insert({{kInstallationTag, installation_},
                 {kGroupTag, wanted_.group},
                 {kSettingsTag, short_digest(what_nodes_are(spec))}});

    manifest::JsonWriter out;
    out.begin_map();
    write_members(out, {{"nodegroupName", name_},
                        {"nodeRole", eks.node_role},
                        {"amiType", eks.ami_type.empty() ? usual_ami_type(type) : eks.ami_type},
                        {"capacityType", spec.purchase.front() == Purchase::Spot ? "SPOT" : "ON_DEMAND"}});
    out.key("diskSize");
    out.raw(std::to_string(eks.disk_size.units() / gibibytes(1).units()));
    write_scaling(out, spec, wanted_.size);
    write_list(out, "instanceTypes", {type.name});
    write_list(out, "subnets", subnets);
    write_map(out, "labels", labels);
    write_map(out, "tags", tags);
    out.key("taints");
    out.begin_list();
    out.begin_map();
    write_members(out, {{"key", kNodeGroupLabel}, {"value", wanted_.group}, {"effect", "NO_SCHEDULE"}});
    out.end_map();
    out.end_list();
    out.end_map();
    WEIR_TRY(api_.eks({.method = "POST", .path = groups_path(wanted_), .body = out.take()}, deadline_));
    return {};
  }

  Outcome<Document> scale(std::string action, Parameters parameters) {
    parameters["AutoScalingGroupName"] = scaling_group_;
    return api_.auto_scaling({std::move(action), std::move(parameters)}, deadline_);
  }

  /// EKS's own count of the size lags, so that of Auto Scaling is taken.
  Outcome<std::vector<Instance>> list_members() {
    std::vector<Instance> members;
    if (scaling_group_.empty()) return members;
    const Document reply = WEIR_TRY(api_.auto_scaling(
        {"DescribeAutoScalingGroups", {{"AutoScalingGroupNames.member.1", scaling_group_}}}, deadline_));
    if (!reply["AutoScalingGroups"])
      return unknown("the reply to DescribeAutoScalingGroups has no AutoScalingGroups");
    const Document group = reply["AutoScalingGroups"].first();
    if (!group) {
      scaling_group_.clear();
      return members;
    }
    desired_ = static_cast<int>(group["DesiredCapacity"].integer().value_or(desired_));
    for (const Document& process : group["SuspendedProcesses"].children())
      may_rebalance_ &= process["ProcessName"].text() != "AZRebalance";
    for (const Document& each : group["Instances"].children()) {
      members.push_back({.id = each["InstanceId"].text(),
                         .state = state_of(each["LifecycleState"].text()),
                         .launched_at = os::now(),
                         .zone = each["AvailabilityZone"].text()});
    }
    // Between zones, Auto Scaling would otherwise replace busy instances to even them out.
    if (may_rebalance_ && group["AvailabilityZones"].children().size() > 1)
      WEIR_TRY(scale("SuspendProcesses", {{"ScalingProcesses.member.1", "AZRebalance"}}));
    add_details(members);
    return members;
  }

  /// A new instance may not be described yet, and a group does well enough without.
  void add_details(std::vector<Instance>& members) {
    constexpr std::size_t kMostInFilter = 200;
    std::vector<std::string> ids;
    for (const Instance& member : members) ids.push_back(member.id);
    if (ids.empty()) return;
    ids.erase(ids.begin(), ids.end() - std::min(ids.size(), kMostInFilter));
    const auto reservations = api_.describe({"DescribeInstances", aws::filters({{"instance-id", ids}})},
                                            "reservationSet", deadline_.share(5s));
    for (const Document& reservation : reservations.value_or(std::vector<Document>())) {
      for (const Document& item : reservation["instancesSet"].children()) {
        Instance described = aws::read_instance(item);
        const auto member = std::ranges::find(members, described.id, &Instance::id);
        if (member == members.end()) continue;
        described.state = std::max(described.state, member->state);
        *member = std::move(described);
      }
    }
  }

  /// The call has no token, and a second one would lower the size again. So it is made only for a member that
  /// has just been seen not to be terminating.
  Outcome<> terminate_named(std::vector<Instance>& members) {
    for (Instance& member : members) {
      if (member.state >= InstanceState::Terminating ||
          std::ranges::count(wanted_.to_terminate, member.id) == 0)
        continue;
      WEIR_TRY(api_.auto_scaling({"TerminateInstanceInAutoScalingGroup",
                                  {{"InstanceId", member.id}, {"ShouldDecrementDesiredCapacity", "true"}}},
                                 deadline_));
      member.state = InstanceState::Terminating;
      --desired_;
    }
    return {};
  }

  /// Returns whether it has the size now.
  Outcome<bool> set_size(const std::vector<Instance>& members, bool can_update) {
    const int size = std::max(wanted_.size, count_running(members));
    if (size == desired_) return true;
    if (!can_update) return false;
    if (size < desired_) WEIR_TRY(protect(members));
    manifest::JsonWriter out;
    out.begin_map();
    write_scaling(out, wanted_.spec, size);
    out.end_map();
    WEIR_TRY(api_.eks({.method = "POST", .path = path_ + "/update-config", .body = out.take()}, deadline_));
    // EKS passes it on in its own time.
    return false;
  }

  Outcome<> protect(const std::vector<Instance>& members) {
    constexpr std::size_t kMostAtOnce = 50;
    std::vector<std::string> ids;
    for (const Instance& member : members) {
      if (member.state < InstanceState::Terminating) ids.push_back(member.id);
    }
    for (std::size_t first = 0; first < ids.size(); first += kMostAtOnce) {
      Parameters parameters{{"ProtectedFromScaleIn", "true"}};
      put_list(parameters, "InstanceIds.member",
               {ids.begin() + first, ids.begin() + std::min(first + kMostAtOnce, ids.size())});
      WEIR_TRY(scale("SetInstanceProtection", std::move(parameters)));
    }
    return {};
  }

  /// As when EC2 is out of the type.
  std::string why_not_launched() {
    if (scaling_group_.empty()) return "";
    const Outcome<Document> activities = scale("DescribeScalingActivities", {{"MaxRecords", "1"}});
    const Document latest = activities ? (*activities)["Activities"].first() : Document();
    return latest["StatusCode"].text() == "Failed" ? latest["StatusMessage"].text() : "";
  }

  aws::Api& api_;
  const std::string& installation_;
  const effect::ResizeGroup& wanted_;
  const Deadline deadline_;
  const std::string name_;
  const std::string path_;
  std::string scaling_group_;
  int desired_ = 0;
  bool may_rebalance_ = true;
};

}  // namespace

Outcome<Document> describe_cluster(aws::Api& api, const EksSettings& settings, Deadline deadline) {
  return WEIR_TRY(api.eks({.path = "/clusters/" + settings.cluster}, deadline))["cluster"];
}

Outcome<ManagedGroup> resize(aws::Api& api, const std::string& installation,
                             const effect::ResizeGroup& wanted, Deadline deadline) {
  return Resizer(api, installation, wanted, deadline).run();
}

}  // namespace weir::providers::eks
