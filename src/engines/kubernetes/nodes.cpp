#include "engines/kubernetes/nodes.hpp"

#include <algorithm>

#include "model/cloud_settings.hpp"

namespace weir::engines::kubernetes {
namespace {

/// Between surveys, and a millisecond more for each node.
constexpr Duration kSurveyPause = 100ms;
constexpr std::string_view kUnfinished = "status.phase!=Succeeded,status.phase!=Failed";

bool is_tolerated(Part taint, const KubernetesSettings& settings) {
  const std::string key = taint["key"].text();
  const std::string effect = taint["effect"].text();
  if (effect == "PreferNoSchedule" || key == kNodeGroupLabel ||
      (key == settings.gpu_resource && effect == "NoSchedule"))
    return true;
  return std::ranges::any_of(settings.tolerations, [&](const Toleration& each) {
    return each.key == key && (each.value.empty() || each.value == taint["value"].text()) &&
           (each.effect.empty() || each.effect == effect);
  });
}

std::string trouble_of(Part node, const KubernetesSettings& settings) {
  if (const Part ready = node["status"]["conditions"].item_with("type", "Ready"); !ready["status"].is_true())
    return Reason{.word = "NotReady", .message = ready["message"].text()}.text();
  if (node["spec"]["unschedulable"].is_true()) return "cordoned";
  for (const Part taint : node["spec"]["taints"].items()) {
    if (is_tolerated(taint, settings)) continue;
    const std::string value = taint["value"].text();
    return fmt::format("the pool does not tolerate its taint {}{}{}:{}", taint["key"].text(),
                       value.empty() ? "" : "=", value, taint["effect"].text());
  }
  return "";
}

/// Such pods are on every node, and go with it.
bool is_fixture(Part pod) {
  return pod["metadata"]["ownerReferences"].item_with("kind", "DaemonSet") ||
         pod["metadata"]["annotations"]["kubernetes.io/config.mirror"];
}

}  // namespace

bool Machine::operator==(const Machine& other) const {
  const auto gist = [](const Machine& each) {
    const engine::Node& node = each.node;
    return std::tie(node.shape, node.trouble, node.address, node.instance_id, each.is_of_pool);
  };
  return gist(*this) == gist(other);
}

Machine read_machine(Part node, const KubernetesSettings& settings) {
  const Part labels = node["metadata"]["labels"];
  const Part status = node["status"];
  const Part has = status["allocatable"];
  const auto gpus =
      static_cast<int>(std::min<std::int64_t>(has[settings.gpu_resource].quantity(), kMostGpusPerNode));
  const std::string provider_id = node["spec"]["providerID"].text();
  Machine machine;
  machine.node.name = node["metadata"]["name"].text();
  machine.node.trouble = trouble_of(node, settings);
  machine.node.is_down = !status["conditions"].item_with("type", "Ready")["status"].is_true();
  machine.node.address = status["addresses"].item_with("type", "InternalIP")["address"].text();
  machine.node.instance_id = provider_id.substr(provider_id.rfind('/') + 1);

  Shape& shape = machine.node.shape;
  shape.gpus.count = gpus;
  if (gpus > 0) shape.gpus.model = labels[settings.gpu_model_label].text();
  shape.cpus = Cpus(has["cpu"].quantity(whole_cpus(1).units()));
  shape.memory = Bytes(has["memory"].quantity());
  if (labels["kubernetes.io/arch"].text() == "arm64") shape.architecture = Architecture::Arm64;
  shape.labels = labels.labels();
  shape.zone = labels["topology.kubernetes.io/zone"].text();
  shape.group = labels[kNodeGroupLabel].text();
  shape.instance_type = labels["node.kubernetes.io/instance-type"].text();
  machine.is_of_pool = !shape.group.empty() || is_selected(shape.labels, settings.node_selector);
  return machine;
}

Nodes::Nodes(Cluster& cluster)
    : cluster_(cluster),
      machines_(
          cluster.client, {.kind = kNodes},
          [&cluster](Part node) { return read_machine(node, cluster.settings()); },
          [this] { note_change(); }),
      loads_(
          cluster.client, {.kind = kAllPods, .fields = fmt::format("spec.nodeName!=,{}", kUnfinished)},
          [&cluster](Part pod) { return read_load(pod, cluster.settings().gpu_resource); },
          [this] { note_change(); }) {}

void Nodes::note_change() {
  has_changed_ = true;
  cluster_.bell.ring_in(next_survey_at_.load() - os::uptime());
}

void Nodes::note_outage() {
  machines_.watch().distrust();
  loads_.watch().distrust();
}

Result<> Nodes::run(const engine::Round& round, engine::Reply& reply) {
  const Result<> sees_nodes = machines_.watch().await();
  if (!sees_nodes) {
    // An empty survey in place of one that is merely late would make every node seem gone.
    if (sees_nodes.error().code != ErrorCode::Forbidden) return sees_nodes;
    WEIR_TRY(carry_on(within("its nodes are not shown", sees_nodes.error()), reply));
  } else if (const Result<> sees_use = loads_.watch().await(); !sees_use) {
    WEIR_TRY(carry_on(within("the use of its nodes is not shown", sees_use.error()), reply));
  }
  if (round.wants_survey || (has_changed_ && os::uptime() >= next_survey_at_.load())) {
    has_changed_ = false;
    reply.survey = survey();
    next_survey_at_ = os::uptime() + kSurveyPause + Duration(reply.survey->nodes.size());
  }
  if (has_changed_) note_change();

  for (const std::string& instance : round.leaving_instances) {
    const Result<bool> is_clear = clear(instance);
    if (!is_clear) WEIR_TRY(carry_on(within("a node cannot be given back", is_clear.error()), reply));
    if (is_clear.value_or(false)) reply.cleared_instances.push_back(instance);
  }
  return {};
}

engine::Survey Nodes::survey() const {
  std::map<std::string, Claim> used;
  for (const Load& load : loads_.all()) used[load.node] += load.claim;
  engine::Survey survey;
  for (Machine& machine : machines_.all()) {
    machine.node.used = used[machine.node.name];
    if (machine.is_of_pool) survey.nodes.push_back(std::move(machine.node));
  }
  std::ranges::sort(survey.nodes, {}, &engine::Node::name);
  return survey;
}

Result<bool> Nodes::clear(const std::string& instance) {
  Client& client = cluster_.client;
  std::vector<Machine> machines = machines_.all();
  const auto is_other = [&](const Machine& each) { return each.node.instance_id != instance; };
  if (std::ranges::all_of(machines, is_other)) {
    machines.clear();
    WEIR_TRY(client.list({.kind = kNodes}, [&](Part node) { machines.push_back(machines_.recalled(node)); }));
  }
  std::erase_if(machines, is_other);
  bool is_empty = true;
  for (const Machine& machine : machines) {
    const std::string& name = machine.node.name;
    // Whatever the mirror says, since someone may just have undone it.
    WEIR_TRY(allowing(ErrorCode::NotFound,
                      client.patch(kNodes, name, object({{"spec", object({{"unschedulable", true}})}}))));
    WEIR_TRY(client.list({.kind = kAllPods, .fields = fmt::format("spec.nodeName={},{}", name, kUnfinished)},
                         [&](Part pod) { is_empty &= is_fixture(pod); }));
  }
  return is_empty;
}

}  // namespace weir::engines::kubernetes
