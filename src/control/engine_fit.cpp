#include "control/engine_fit.hpp"

#include "model/offer.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

struct Feature {
  std::string_view field;
  std::string_view what;
  bool is_asked;
};

Result<> check_features(const JobSpec& spec, const Pool& pool) {
  const EngineSpec& engine = pool.spec.engine.value();
  const bool has_pods = engine.kubernetes.has_value();
  const std::initializer_list<Feature> lacking{
      {"type", "hold a lease", spec.type == JobType::Lease},
      {"gpus", "share a GPU", spec.gpus.share || is_share(spec.gpus.count)},
      {"idleTimeout", "tell when a GPU is idle", spec.idle_limit().has_value()},
      {"upload", "take an upload", !spec.upload.empty()},
      {"outputs", "bring outputs back", !spec.outputs.empty()},
      {"checkpoint", "store a checkpoint", !spec.checkpoint.empty()},
      {"mounts", "mount a node's directories", !spec.mounts.empty()},
      {"instanceType", "choose an instance type",
       !spec.instance_type.empty() && pool.spec.node_groups.empty()},
      {"batch", "run a batch script", spec.batch && !engine.slurm},
      {"image", "run an image", !spec.image.empty() && !has_pods},
      {"shmSize", "size a container's shared memory", spec.shm_size && !has_pods},
      {"nodeSelector", "select nodes by label", !spec.node_selector.empty() && !has_pods},
      {"architecture", "select nodes by architecture", spec.architecture && !has_pods},
      {"signal", "warn with any signal but TERM", spec.signal != Signal::Term && has_pods}};
  for (const Feature& feature : lacking) {
    if (!feature.is_asked) continue;
    return fail_at(fmt::format("spec.{}", feature.field),
                   "pool {} runs on {}, where Weir cannot {}; leave this out, or use another pool",
                   pool.metadata.name, engine.name(), feature.what);
  }
  if (has_pods && spec.image.empty() && engine.kubernetes->image.empty()) {
    return fail_at("spec.image",
                   "pool {} runs on Kubernetes, and has no image of its own; name one with --image",
                   pool.metadata.name);
  }
  return {};
}

/// How many of these nodes could run one rank.
std::int64_t count_fitting(const LiveEngine& live, const Hardware& kind, Demand demand) {
  const Labels selector = std::exchange(demand.selector, {});
  if (!claim_on(kind.shape, demand)) return 0;
  if (selector.empty()) return std::ssize(kind.nodes);
  return std::ranges::count_if(kind.nodes, [&](std::size_t index) {
    return is_selected(live.survey.value().nodes[index].shape.labels, selector);
  });
}

/// With the most nodes that each can come to.
std::vector<std::pair<Shape, int>> group_shapes(const Configuration& configuration, const Pool& pool) {
  std::vector<std::pair<Shape, int>> shapes;
  for (const std::string& name : pool.spec.node_groups) {
    const NodeGroupSpec& group = configuration.groups.at(name).spec;
    for (const Offer& offer : declared_offers(group))
      shapes.emplace_back(group.labelled(offer.shape_in(name)), std::max(group.max_nodes.value_or(0), 1));
  }
  return shapes;
}

Result<Request> without_total(Request request, const LiveEngine& live,
                              std::span<const std::pair<Shape, int>> groups) {
  if (request.total_gpus == 0) return request;
  const Demand one = with_gpus(request.each, 1);
  int largest = 0;
  for (const Hardware& kind : live.kinds)
    largest = std::max(largest, count_fitting(live, kind, one) > 0 ? kind.shape.gpus.count : 0);
  for (const auto& [shape, nodes] : groups)
    largest = std::max(largest, claim_on(shape, one) ? shape.gpus.count : 0);
  const int each = largest == 0 ? request.total_gpus : std::min(largest, request.total_gpus);
  if (request.total_gpus % each != 0) {
    return fail_at(
        "spec.totalGpus",
        "an engine gives each node the same, so this must be a multiple of {}; or use --nodes and --gpus",
        each);
  }
  return Request{.each = with_gpus(std::move(request.each), each), .nodes = request.total_gpus / each};
}

Failure infeasible(const LiveEngine& live, std::vector<std::pair<Shape, int>> shapes, const Request& request,
                   const Pool& pool) {
  constexpr std::size_t kShown = 3;
  for (const Hardware& kind : live.kinds)
    shapes.emplace_back(kind.shape, static_cast<int>(kind.nodes.size()));
  std::ranges::stable_sort(shapes, std::greater(), [](const auto& each) { return each.first.gpus.count; });
  shapes.resize(std::min(shapes.size(), kShown));
  std::vector<std::string> largest;
  for (const auto& [shape, nodes] : shapes)
    largest.push_back(fmt::format("{}, on {}", summary(shape), counted(nodes, "node")));
  const auto is_unnamed = [](const Hardware& kind) {
    return kind.shape.gpus.count > 0 && kind.shape.gpus.model.empty();
  };
  const bool lacks_models = std::ranges::any_of(live.kinds, is_unnamed) && !request.each.gpus.model.empty();
  return fail(
      ErrorCode::Invalid, "the nodes that {} has for pool {} could not give {}; {}{}",
      pool.spec.engine.value().name(), pool.metadata.name, summary(request),
      largest.empty() ? "it has none" : "the largest have " + join(largest, "; or "),
      lacks_models ? "; it does not tell its GPUs' model, which an admin can set as engine.gpuModel" : "");
}

}  // namespace

const EngineSpec* engine_of(const State& state, const std::string& pool) {
  const std::optional<EngineSpec>& engine = state.configuration.pools.at(pool).spec.engine;
  return engine ? &*engine : nullptr;
}

Result<> check_for_engine(const State& state, const Configuration& configuration, const JobSpec& spec,
                          const Pool& pool) {
  WEIR_TRY(check_features(spec, pool));
  const auto live = state.engines.find(pool.metadata.name);
  if (live == state.engines.end() || !live->second.survey) return {};
  WEIR_TRY(check_engine_limits(*live->second.survey, spec, pool));
  // A cluster that shows no node at all could turn out to be anything.
  if (live->second.kinds.empty() && pool.spec.node_groups.empty()) return {};
  const Fit fit = WEIR_TRY(fit_of(configuration, live->second, spec, pool));
  if (fit.may_own || spec.burst_after.value_or(pool.spec.burst_after).length) return {};
  return fail_at("spec.burstAfter",
                 "only rented nodes of pool {} could run it, and with a burstAfter of never it may use none",
                 pool.metadata.name);
}

Result<> check_user_for_engine(const State& state, const User& user, const Pool& pool) {
  const LoginSettings* login = pool.spec.engine ? pool.spec.engine->login() : nullptr;
  const auto live = state.engines.find(pool.metadata.name);
  if (login == nullptr || login->shared_account || !login->account_prefix.empty() ||
      live == state.engines.end() || !live->second.survey ||
      live->second.survey->account == user.spec.unix_account)
    return {};
  return fail(ErrorCode::Forbidden,
              "pool {} reaches {} as {}, and the jobs of user {} run as {}; an admin gives its engine an "
              "accountPrefix, or sets sharedAccount",
              pool.metadata.name, pool.spec.engine->name(), live->second.survey->account, user.metadata.name,
              user.spec.unix_account);
}

Result<> check_replica_for(const Replica& replica, const Pool& pool) {
  const std::optional<EngineSpec>& engine = pool.spec.engine;
  if (engine && engine->kubernetes) return {};
  if (engine)
    return fail_at("spec.pool", "pool {} runs on {}, where Weir cannot keep a service", pool.metadata.name,
                   engine->name());
  if (!replica.volume) return {};
  return fail_at("spec.volume", "only a pool on Kubernetes has volumes; in pool {}, use mounts",
                 pool.metadata.name);
}

Result<> check_engine_limits(const engine::Survey& survey, const JobSpec& spec, const Pool& pool) {
  if (!survey.max_time_limit || spec.limit() <= survey.max_time_limit) return {};
  const EngineSpec& engine = pool.spec.engine.value();
  return fail_at(
      "spec.timeLimit", "the {} {} of pool {} has a time limit of {}; ask for less, or use another pool",
      engine.name(), engine.slurm ? "partition" : "queue", pool.metadata.name, *survey.max_time_limit);
}

Result<Fit> fit_of(const Configuration& configuration, const LiveEngine& live, const JobSpec& spec,
                   const Pool& pool) {
  const std::vector<std::pair<Shape, int>> groups = group_shapes(configuration, pool);
  Fit fit{.request = WEIR_TRY(without_total(spec.request(), live, groups))};
  const Demand& demand = fit.request.each;
  const bool is_choosy = !demand.gpus.model.empty() || demand.gpus.memory || demand.gpus.tflops;

  ByName<std::int64_t> by_model;
  std::int64_t fitting = 0;
  for (const Hardware& kind : live.kinds) {
    const std::int64_t nodes = count_fitting(live, kind, demand);
    fitting += nodes;
    if (nodes > 0 && is_choosy && !kind.gpu_model.empty()) by_model[kind.gpu_model] += nodes;
  }
  for (const auto& [model, nodes] : by_model) fit.gpu_models.push_back(model);
  std::ranges::stable_sort(fit.gpu_models, std::greater(),
                           [&](const std::string& model) { return by_model.at(model); });

  const std::optional<KubernetesSettings>& kubernetes = pool.spec.engine.value().kubernetes;
  const bool may_grow =
      kubernetes && kubernetes->autoscaled && demand.group.empty() && demand.instance_type.empty();
  const bool is_unknown = live.kinds.empty() && groups.empty();
  fit.may_own = fitting >= fit.request.nodes || ((may_grow || is_unknown) && (!is_choosy || fitting > 0));
  const auto could_run_it = [&](const auto& group) {
    return claim_on(group.first, demand) && group.second >= fit.request.nodes;
  };
  if (fit.may_own || std::ranges::any_of(groups, could_run_it)) return fit;
  return infeasible(live, groups, fit.request, pool);
}

void adopt_survey(LiveEngine& live, const EngineSpec& settings, engine::Survey survey) {
  std::map<Shape, std::vector<std::size_t>> alike;
  live.capacity = {};
  live.instances.clear();
  live.members.clear();
  for (std::size_t index = 0; index < survey.nodes.size(); ++index) {
    const engine::Node& node = survey.nodes[index];
    const Shape& shape = node.shape;
    if (!shape.group.empty()) {
      live.instances.emplace(node.name, node.instance_id);
      live.members.emplace(node.instance_id, index);
      continue;
    }
    alike
        [{.gpus = shape.gpus, .cpus = shape.cpus, .memory = shape.memory, .architecture = shape.architecture}]
            .push_back(index);
    if (node.trouble.empty()) live.capacity += whole_gpus(shape.gpus.count);
  }
  live.kinds.clear();
  for (auto& [shape, nodes] : alike) {
    Hardware& kind = live.kinds.emplace_back(shape, shape.gpus.model, std::move(nodes));
    if (kind.gpu_model.empty() && shape.gpus.count > 0) kind.shape.gpus.model = settings.gpu_model;
  }
  live.survey = std::move(survey);
}

}  // namespace weir::control
