#include "engines/kubernetes/replicas.hpp"

#include <algorithm>

#include "engines/kubernetes/manifests.hpp"
#include "engines/kubernetes/standing.hpp"
#include "model/text.hpp"

namespace weir::engines::kubernetes {
namespace {

using engine::Entry;
using engine::Report;
using engine::Stage;
using engine::Wish;

/// The request goes with Weir's credentials, so it must not be able to name anything but the pod.
Result<> check_target(std::string_view target) {
  const std::string path = WEIR_TRY(net::percent_decode(target.substr(0, target.find('?'))));
  const std::vector<std::string_view> segments = split(path, '/');
  if (!target.starts_with('/') || target.contains('#') || std::ranges::count(segments, "..") > 0)
    return fail(ErrorCode::Invalid, R"(a path for a replica on Kubernetes cannot have ".." or "#" in it)");
  return {};
}

bool is_for_api_server(std::string_view header) {
  const std::string name = lower(header);
  return name == "authorization" || name == "connection" || name == "audit-id" ||
         name.starts_with("impersonate-") || name.starts_with("x-remote-");
}

}  // namespace

/// One round's work on one Deployment.
class Replicas::Visit {
 public:
  Visit(Replicas& owner, std::string name, std::vector<const Entry*> entries)
      : owner_(owner), cluster_(owner.cluster_), name_(std::move(name)), entries_(std::move(entries)) {}

  /// The first two are the mirrors'.
  Result<> run(std::optional<Deployment> deployment, std::vector<Pod> pods, engine::Reply& reply) {
    pods_ = std::move(pods);
    const auto is_free = [&](const Pod& pod) { return this->is_free(pod); };
    if (std::ranges::any_of(pods_, is_free) || !std::ranges::all_of(entries_, is_to_run))
      pods_ = WEIR_TRY(cluster_.fresh_pods(name_));
    WEIR_TRY(match());

    const std::int64_t wanted =
        std::ranges::count_if(entries_, [&](const Entry* each) { return stays(*each); });
    const auto is_new = [](const Entry* each) { return is_to_run(each) && each->engine_id.empty(); };
    if (wanted > 0 && (!deployment || deployment->replicas == 0 || std::ranges::any_of(entries_, is_new))) {
      const Result<Deployment> made = furnish();
      if (!made && is_outage(made.error())) return Failure(made.error());
      if (made) deployment = *made;
      if (!made) refusal_ = made.error();
    }
    for (const Entry* entry : entries_) {
      if (!stays(*entry)) WEIR_TRY(evict(*entry, wanted));
    }
    if (deployment && deployment->replicas != wanted && (!refusal_ || wanted < deployment->replicas)) {
      const Json changes = object({{"spec", object({{"replicas", wanted}})}});
      WEIR_TRY(allowing(ErrorCode::NotFound, cluster_.client.patch(kDeployments, name_, changes)));
    }
    for (const Entry* entry : entries_) {
      if (refusal_ && is_new(entry)) {
        reply.reports.push_back(rejection(entry->attempt, *refusal_));
        continue;
      }
      Report report = WEIR_TRY(report_on(*entry));
      if (report.message.empty() && !report.is_ready && stays(*entry))
        report.message = refusal_ ? refusal_->message : deployment.value_or(Deployment{}).failure;
      reply.reports.push_back(std::move(report));
    }
    return {};
  }

 private:
  static bool is_to_run(const Entry* entry) { return entry->wish == Wish::Run; }

  bool is_free(const Pod& pod) const {
    const std::string slot = pod.annotation(note::kSlot);
    return pod.is_live() &&
           std::ranges::none_of(entries_, [&](const Entry* each) { return to_text(each->attempt) == slot; });
  }

  /// One that lives, or else one that is on its way out.
  const Pod* pod_of(const Entry& entry) const {
    const Pod* found = nullptr;
    const std::string slot = to_text(entry.attempt);
    for (const Pod& pod : pods_) {
      if (pod.annotation(note::kSlot) == slot && !pod.is_over(now_) && (found == nullptr || pod.is_live()))
        found = &pod;
    }
    return found;
  }

  bool has_live_pod(const Entry& entry) const {
    const Pod* pod = pod_of(entry);
    return pod != nullptr && pod->is_live();
  }

  bool stays(const Entry& entry) const {
    return entry.wish == Wish::Run ||
           (entry.wish == Wish::Withdraw && has_live_pod(entry) && has_node(pod_of(entry)));
  }

  /// The older slot gets the pod that is further on.
  Result<> match() {
    std::ranges::stable_sort(pods_, std::greater(),
                             [](const Pod& pod) { return std::pair(pod.is_ready, !pod.node.empty()); });
    for (const Entry* entry : entries_) {
      if (!is_to_run(entry) || has_live_pod(*entry)) continue;
      const auto pod = std::ranges::find_if(pods_, [&](const Pod& each) { return is_free(each); });
      if (pod == pods_.end()) break;
      const std::string slot = to_text(entry->attempt);
      WEIR_TRY(cluster_.patch(*pod, annotating(note::kSlot, slot)));
      pod->annotations[note::kSlot] = slot;
    }
    return {};
  }

  Result<> make_claim(const engine::Serving& serving) {
    const Result<manifest::Value> made =
        cluster_.client.create(kClaims, claim_manifest(cluster_.context, serving));
    WEIR_TRY(allowing(ErrorCode::Conflict, made));
    if (made) return {};
    const std::string name = claim_name(cluster_.context, serving.service);
    const manifest::Value claim = WEIR_TRY(cluster_.client.patch(
        kClaims, name, annotating(note::kRetain, serving.volume->retain ? "true" : "false")));
    if (!Part(claim)["metadata"]["deletionTimestamp"]) return {};
    return fail(ErrorCode::Conflict, "its claim {} is still being deleted", name);
  }

  /// Makes all that pods need. A Deployment starts with none, so if this is cut short it is done again.
  Result<Deployment> furnish() {
    const auto last = std::ranges::find_if(entries_.rbegin(), entries_.rend(),
                                           [&](const Entry* each) { return stays(*each); });
    const Entry& entry = **last;
    const engine::Order& order = entry.order.value();
    Client& client = cluster_.client;
    if (const auto& volume = order.serving->volume; volume && volume->existing_claim.empty())
      WEIR_TRY(make_claim(*order.serving));
    Result<manifest::Value> made =
        client.create(kDeployments, deployment_manifest(cluster_.context, entry, name_));
    if (!made && made.error().code == ErrorCode::Conflict) made = client.get(kDeployments, name_);
    if (!made) return Failure(made.error());
    Deployment deployment = read_deployment(Part(*made));
    if (order.secrets.empty()) return deployment;
    const Owner owner{.api_version = "apps/v1", .kind = "Deployment", .name = name_, .uid = deployment.uid};
    // A new replica gets the secrets as they are now.
    WEIR_TRY(client.replace(kSecrets, name_, secret_manifest(cluster_.context, owner, order.secrets)));
    return deployment;
  }

  /// Where there are too many pods, the ReplicaSet must choose this one, or it would replace it.
  Result<> evict(const Entry& entry, std::int64_t wanted) {
    const Pod* pod = pod_of(entry);
    if (pod == nullptr) return {};
    if (entry.wish == Wish::Kill) return cluster_.stop(*pod, 1s);
    if (std::ranges::count_if(pods_, &Pod::is_live) <= wanted) return cluster_.stop(*pod, entry.grace);
    if (!pod->is_live() || !pod->annotation(note::kDeletionCost).empty()) return {};
    return cluster_.patch(*pod, annotating(note::kDeletionCost, "-1000"));
  }

  Result<Report> report_on(const Entry& entry) {
    Slot& slot = owner_.slots_.try_emplace(entry.attempt, cluster_, entry).first->second;
    const Pod* pod = pod_of(entry);
    Report report = progress_of(std::array{pod});
    report.attempt = entry.attempt;
    report.engine_id = name_;
    slot.has_started |= pod != nullptr && pod->has_run();
    if (slot.has_started) report.stage = Stage::Running;
    if (pod != nullptr) {
      report.is_ready = pod->is_ready && pod->is_live();
      report.message = report.is_ready ? "" : why_not_ready(*pod);
    }
    {
      const std::scoped_lock guard(owner_.mutex_);
      owner_.routes_.erase(entry.attempt);
      if (report.is_ready)
        owner_.routes_[entry.attempt] = fmt::format("{}:{}", pod->name, entry.order->serving->port);
    }
    // A pod that no slot has taken may be the one that was made for this.
    if (stays(entry) || pod != nullptr ||
        std::ranges::any_of(pods_, [&](const Pod& each) { return is_free(each); })) {
      WEIR_TRY(slot.log.follow(pod));
    } else if (WEIR_TRY(slot.log.finish(nullptr))) {
      report.stage = slot.has_started ? Stage::Ended : Stage::Withdrawn;
      report.cause = Cause::Cancelled;
    }
    return report;
  }

  Replicas& owner_;
  Cluster& cluster_;
  const std::string name_;
  const std::vector<const Entry*> entries_;
  const Time now_ = os::now();
  std::vector<Pod> pods_;
  /// Why the Deployment, or something that it needs, could not be made.
  std::optional<Error> refusal_;
};

Replicas::Replicas(Cluster& cluster)
    : cluster_(cluster), mirror_(cluster.client, cluster.ours(kDeployments), read_deployment, [&cluster] {
        cluster.bell.ring();
      }) {}

Result<> Replicas::run(const engine::Round& round, const PodsByOwner& pods, engine::Reply& reply) {
  std::map<std::string, std::vector<const Entry*>> slots;
  for (const Entry& entry : round.entries) {
    if (entry.order && entry.order->serving)
      slots[entry.engine_id.empty() ? deployment_name(cluster_.context, entry) : entry.engine_id].push_back(
          &entry);
  }
  std::map<std::string, Deployment> deployments;
  for (const Deployment& each : mirror_.all()) deployments.emplace(each.name, each);
  WEIR_TRY(cluster_.context.check_lead());
  for (const auto& [name, entries] : slots) {
    const auto deployment = deployments.contains(name) ? std::optional(deployments.at(name)) : std::nullopt;
    WEIR_TRY(carry_on(Visit(*this, name, entries)
                          .run(deployment, pods.contains(name) ? pods.at(name) : std::vector<Pod>(), reply),
                      reply));
  }

  const auto is_over = [&](const auto& each) {
    return !std::ranges::binary_search(round.entries, each.first, {}, &Entry::attempt);
  };
  std::erase_if(slots_, is_over);
  {
    const std::scoped_lock guard(mutex_);
    std::erase_if(routes_, is_over);
  }
  for (const auto& [name, each] : deployments) {
    if (!slots.contains(name))
      WEIR_TRY(carry_on(
          allowing(ErrorCode::Conflict, cluster_.client.remove(kDeployments, name, {.uid = each.uid})),
          reply));
  }
  return carry_on(sweep_claims(round), reply);
}

Result<> Replicas::sweep_claims(const engine::Round& round) {
  std::set<std::string> services(round.services.begin(), round.services.end());
  for (const Entry& entry : round.entries) {
    if (entry.order && entry.order->serving) services.insert(entry.order->serving->service);
  }
  if (swept_for_ == services) return {};
  std::vector<std::string> spent;
  WEIR_TRY(cluster_.client.list(cluster_.ours(kClaims), [&](Part claim) {
    const Part notes = claim["metadata"]["annotations"];
    if (notes[note::kRetain].text() == "false" && !services.contains(notes[note::kService].text()))
      spent.push_back(claim["metadata"]["name"].text());
  }));
  WEIR_TRY(cluster_.context.check_lead());
  for (const std::string& name : spent) WEIR_TRY(cluster_.client.remove(kClaims, name));
  swept_for_ = std::move(services);
  return {};
}

void Replicas::note_outage() {
  for (auto& [attempt, slot] : slots_) slot.log.start_over();
}

Result<std::unique_ptr<net::Exchange>> Replicas::forward(AttemptId replica, const net::ClientRequest& request,
                                                         std::function<void()> wake) {
  WEIR_TRY(check_target(request.target));
  const std::scoped_lock guard(mutex_);
  const auto route = routes_.find(replica);
  if (route == routes_.end()) return fail(ErrorCode::Unavailable, "its pod is no longer ready");
  net::Headers headers = request.headers;
  std::erase_if(headers.fields, [](const auto& field) { return is_for_api_server(field.first); });
  return cluster_.client.open(
      {.method = request.method,
       .target = fmt::format("{}/{}/proxy{}", cluster_.client.path(kPods), route->second, request.target),
       .headers = std::move(headers),
       .body = request.body,
       .is_endless = true,
       .is_once = request.method != "GET",
       .wake = std::move(wake),
       .wakes_eagerly = true});
}

}  // namespace weir::engines::kubernetes
