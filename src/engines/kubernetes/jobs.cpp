#include "engines/kubernetes/jobs.hpp"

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

/// So that Weir, if it is there, stops a job before its kubelet does.
constexpr Duration kDeadlineMargin = 30s;

bool is_listed(const engine::Round& round, AttemptId attempt) {
  return std::ranges::binary_search(round.entries, attempt, {}, &Entry::attempt);
}

Result<std::string> latest_warning(Client& client, const std::string& uid) {
  std::pair<std::optional<Time>, std::string> latest;
  WEIR_TRY(
      client.list({.kind = kEvents, .fields = "type=Warning,involvedObject.uid=" + uid}, [&](Part event) {
        latest = std::max(latest, std::pair(event["lastTimestamp"].time(), event["message"].text()));
      }));
  return latest.second;
}

Result<std::string> word_of_kueue(Client& client, const std::string& job_uid) {
  std::string word;
  for (const std::string_view api : {"/apis/kueue.x-k8s.io/v1beta2", "/apis/kueue.x-k8s.io/v1beta1"}) {
    const Result<> listed = client.list(
        {.kind = {api, "workloads"}, .labels = "kueue.x-k8s.io/job-uid=" + job_uid}, [&](Part workload) {
          for (const std::string_view type : {"Admitted", "QuotaReserved"}) {
            const Part condition = workload["status"]["conditions"].item_with("type", type);
            if (condition && !condition["status"].is_true()) word = condition["message"].text();
          }
        });
    if (listed) return word;
    if (listed.error().code != ErrorCode::NotFound) return Failure(listed.error());
  }
  return "the cluster has no Kueue; install it, or remove the pool's kueueQueue";
}

}  // namespace

/// One round's work on one attempt whose Job has been created.
class Jobs::Visit {
 public:
  Visit(Cluster& cluster, const Entry& entry, Memory& memory)
      : cluster_(cluster),
        client_(cluster.client),
        entry_(entry),
        memory_(memory),
        name_(name_of(cluster.context, entry.attempt)),
        uid_(entry.engine_id.substr(entry.engine_id.find('/') + 1)) {}

  /// The arguments are the mirrors'.
  Result<Report> run(const BatchJob* job, std::vector<Pod> pods) {
    if (job != nullptr && job->uid == uid_) job_ = *job;
    adopt(std::move(pods));
    // What a pod with a node shows is never taken back, so with one for each rank the mirror will do.
    if (!is_placed()) {
      if (!job_) WEIR_TRY(refresh_job());
      if (entry_.wish != Wish::Run || is_doomed()) adopt(WEIR_TRY(cluster_.fresh_pods(name_)));
    }
    const bool is_recalled = entry_.wish != Wish::Run && std::ranges::none_of(ranks_, has_node);
    // With neither a Job nor a pod, or with a Job that completed, nothing shows that it never started.
    if (is_recalled && (!pods_.empty() || (job_ && !job_->is_complete && !job_->failure))) return withdraw();

    const bool has_logs = WEIR_TRY(copy_logs());
    for (const Pod* pod : ranks_) {
      if (has_node(pod)) WEIR_TRY(tend(*pod));
    }
    Report report = progress_of(ranks_);
    const bool must_stop = entry_.wish > Wish::Withdraw || is_doomed();
    const bool is_over =
        std::ranges::all_of(ranks_, [&](const Pod* pod) { return pod == nullptr || pod->is_over(now_); });
    if (is_over && has_logs && (must_stop || is_placed())) {
      if (std::ranges::any_of(pods_, &Pod::was_stopped) || !is_placed()) WEIR_TRY(refresh_job());
      explain_end(entry_, job_, pods_, report);
      // The API's times are whole seconds, so for an end that is fresh the server's own clock is nearer.
      if (report.ended_at > now_ - 2s) report.ended_at.reset();
    } else if (must_stop) {
      WEIR_TRY(stop());
    } else if (report.stage != Stage::Running) {
      WEIR_TRY(release());
      WEIR_TRY(explain_wait(report));
    }
    return report;
  }

 private:
  void adopt(std::vector<Pod> pods) {
    pods_ = std::move(pods);
    std::erase_if(pods_, [&](const Pod& pod) { return pod.job_uid != uid_; });
    ranks_ = pods_by_rank(pods_, entry_.ranks);
  }

  Result<> refresh_job() {
    const Result<manifest::Value> found = client_.get(kJobs, name_);
    WEIR_TRY(allowing(ErrorCode::NotFound, found));
    job_ = found ? std::optional(read_job(Part(*found))) : std::nullopt;
    if (job_ && job_->uid != uid_) job_.reset();
    return {};
  }

  bool is_placed() const { return std::ranges::all_of(ranks_, has_node); }

  bool is_doomed() const {
    if (std::ranges::any_of(pods_, is_spoilt)) return true;
    return !is_placed() && (!job_ || job_->is_deleted || job_->is_complete || job_->failure);
  }

  /// A pod changes its version when it gets a node, so each is either deleted without one or left alone.
  Result<Report> withdraw() {
    if (entry_.ranks > 1 && job_ && !job_->is_withdrawn)
      WEIR_TRY(
          allowing(ErrorCode::NotFound, client_.patch(kJobs, name_, annotating(note::kWithdrawn, "true"))));
    for (const Pod& pod : pods_) {
      if (!pod.is_live()) continue;
      const Result<> deleted = client_.remove(kPods, pod.name, {.uid = pod.uid, .version = pod.version});
      WEIR_TRY(allowing(ErrorCode::Conflict, deleted));
      if (!deleted) return progress_of(ranks_);
    }
    return Report{.stage = Stage::Withdrawn};
  }

  Follower& log_of(const Pod& pod) {
    return memory_.logs.try_emplace(pod.rank, cluster_, entry_, pod.rank).first->second;
  }

  /// Whether all that there will ever be is stored.
  Result<bool> copy_logs() {
    bool is_whole = true;
    for (const Pod* pod : ranks_) {
      if (has_node(pod)) log_of(*pod);
    }
    for (auto& [rank, log] : memory_.logs) {
      const Pod* pod = has_node(ranks_[rank]) ? ranks_[rank] : nullptr;
      if (pod == nullptr || pod->is_over(now_)) {
        is_whole &= WEIR_TRY(log.finish(pod));
      } else {
        WEIR_TRY(log.follow(pod));
        is_whole = false;
      }
    }
    return is_whole;
  }

  Result<> tend(const Pod& pod) {
    if (pod.deleted_at && !pod.is_over(now_) && pod.grace_seconds == 0) cluster_.bell.ring_in(1s);
    if (!pod.is_live()) return {};
    // What a webhook has added would keep the pod for ever.
    if (pod.exit && pod.has_sidecars) return cluster_.stop(pod, entry_.grace);
    // The pod's own state no longer tells this once it is deleted.
    if (const auto failure = start_failure(pod, now_); failure && pod.annotation(note::kStartFailure).empty())
      return cluster_.patch(pod, annotating(note::kStartFailure, *failure));
    const std::optional<std::int64_t> limit = parse_integer(pod.annotation(note::kTimeLimit));
    if (!limit || !pod.is_running || !pod.started_at || !pod.admitted_at || !pod.deadline_seconds) return {};
    const std::int64_t deadline =
        *limit + whole_seconds(*pod.started_at - *pod.admitted_at + kDeadlineMargin);
    return cluster_.patch(
        pod,
        object({{"metadata", object({{"annotations", object({{note::kTimeLimit, Json::null()}})}})},
                {"spec", object({{"activeDeadlineSeconds", std::min(deadline, *pod.deadline_seconds)}})}}));
  }

  Result<> stop() {
    for (const Pod* pod : ranks_) {
      if (pod == nullptr) continue;
      if (has_node(pod) && pod->is_live()) log_of(*pod).settle();
      WEIR_TRY(cluster_.stop(*pod, entry_.wish == Wish::Kill ? 1s : entry_.grace));
    }
    return {};
  }

  Result<> release() {
    if (job_ && !job_->is_released) {
      const std::string& queue = cluster_.settings().kueue_queue;
      const Json metadata = object({{"uid", uid_},
                                    {"annotations", object({{note::kReleased, "true"}})},
                                    {"labels", only_if(!queue.empty(), object({{kKueueLabel, queue}}))}});
      const Json changes =
          object({{"metadata", metadata}, {"spec", only_if(queue.empty(), object({{"suspend", false}}))}});
      return allowing(ErrorCode::NotFound, client_.patch(kJobs, name_, changes));
    }
    // Part of a gang would hold its nodes for nothing.
    if (std::ranges::count(ranks_, nullptr) > 0) return {};
    const Json no_gate = list({object({{"name", kGate}, {"$patch", "delete"}})});
    for (const Pod* pod : ranks_) {
      if (pod->is_gated)
        WEIR_TRY(cluster_.patch(*pod, object({{"spec", object({{"schedulingGates", no_gate}})}})));
    }
    return {};
  }

  /// For a wait that the pods do not explain.
  Result<> explain_wait(Report& report) {
    if (!job_ || !job_->is_released || report.lacks_room) return {};
    const std::string& queue = cluster_.settings().kueue_queue;
    const auto is_creating = [](const Pod* pod) {
      return pod != nullptr && pod->waiting.word == "ContainerCreating";
    };
    if (job_->is_suspended && queue.empty()) {
      report.message = fmt::format("its Job {} has been suspended in Kubernetes", name_);
    } else if (job_->is_suspended) {
      const std::string word = WEIR_TRY(recall_or_ask("kueue", [&] { return word_of_kueue(client_, uid_); }));
      report.message =
          fmt::format("Kueue has not admitted it to the queue {}{}{}", queue, word.empty() ? "" : ": ", word);
    } else if (std::ranges::count(ranks_, nullptr) > 0) {
      report.message = WEIR_TRY(recall_or_ask(uid_, [&] { return latest_warning(client_, uid_); }));
    } else if (const auto pod = std::ranges::find_if(ranks_, is_creating); pod != ranks_.end()) {
      const std::string& uid = (*pod)->uid;
      const std::string word = WEIR_TRY(recall_or_ask(uid, [&] { return latest_warning(client_, uid); }));
      if (!word.empty()) report.message = word;
    }
    return {};
  }

  /// Most waits are over before the first question, and long ones are asked about ever less often.
  Result<std::string> recall_or_ask(const std::string& subject,
                                    const std::function<Result<std::string>()>& ask) {
    const bool is_new = std::exchange(memory_.subject, subject) != subject;
    if (is_new) {
      memory_.reason.clear();
      memory_.times_asked = 0;
    }
    if (is_new || os::uptime() >= memory_.next_ask_at) {
      memory_.next_ask_at = os::uptime() + backoff(++memory_.times_asked, 500ms, 30s);
      const Result<std::string> answer = is_new ? Result<std::string>() : ask();
      if (!answer && is_outage(answer.error())) return answer;
      memory_.reason = answer ? *answer : "Weir cannot see why: " + answer.error().message;
    }
    cluster_.bell.ring_in(memory_.next_ask_at - os::uptime());
    return memory_.reason;
  }

  Cluster& cluster_;
  Client& client_;
  const Entry& entry_;
  Memory& memory_;
  const std::string name_;
  const std::string uid_;
  const Time now_ = os::now();
  std::optional<BatchJob> job_;
  std::vector<Pod> pods_;
  std::vector<const Pod*> ranks_;
};

Jobs::Jobs(Cluster& cluster)
    : cluster_(cluster),
      mirror_(cluster.client, cluster.ours(kJobs), read_job, [&cluster] { cluster.bell.ring(); }) {}

Result<> Jobs::run(const engine::Round& round, const PodsByOwner& pods, engine::Reply& reply) {
  std::map<std::string, BatchJob> jobs;
  for (BatchJob& job : mirror_.all()) jobs.emplace(job.name, job);
  WEIR_TRY(cluster_.context.check_lead());
  for (const Entry& entry : round.entries) {
    if (entry.order && entry.order->serving) continue;
    if (entry.engine_id.empty() && entry.wish != Wish::Run) {
      // If it has a Job, that was never released, and is swept away.
      reply.reports.push_back({.attempt = entry.attempt, .stage = Stage::Withdrawn});
    } else if (entry.engine_id.empty() && entry.order) {
      Result<Report> report = submit(entry);
      if (!report && is_outage(report.error())) return Failure(report.error());
      reply.reports.push_back(report ? *std::move(report) : rejection(entry.attempt, report.error()));
    } else if (!entry.engine_id.empty()) {
      const std::string name = name_of(cluster_.context, entry.attempt);
      Result<Report> report = Visit(cluster_, entry, memories_[entry.attempt])
                                  .run(jobs.contains(name) ? &jobs.at(name) : nullptr,
                                       pods.contains(name) ? pods.at(name) : std::vector<Pod>());
      if (!report) {
        WEIR_TRY(carry_on(Failure(report.error()), reply));
        continue;
      }
      report->attempt = entry.attempt;
      report->engine_id = entry.engine_id;
      reply.reports.push_back(*std::move(report));
    }
  }
  return sweep(round, jobs, pods, reply);
}

Result<Report> Jobs::submit(const Entry& entry) {
  const Context& context = cluster_.context;
  Client& client = cluster_.client;
  Result<manifest::Value> made = client.create(kJobs, job_manifest(context, entry));
  if (!made && made.error().code == ErrorCode::Conflict)
    made = client.get(kJobs, name_of(context, entry.attempt));
  if (!made) return Failure(made.error());
  const BatchJob job = read_job(Part(*made));
  // No later round has the order, so the id is reported only once all is there.
  const Owner owner{.api_version = "batch/v1", .kind = "Job", .name = job.name, .uid = job.uid};
  if (const Environment& secrets = entry.order->secrets; !secrets.empty())
    WEIR_TRY(client.replace(kSecrets, job.name, secret_manifest(context, owner, secrets)));
  if (entry.order->master_port)
    WEIR_TRY(client.replace(kServices, job.name, headless_service_manifest(context, owner)));
  return Report{.attempt = entry.attempt, .stage = Stage::Waiting, .engine_id = job.name + '/' + job.uid};
}

Result<> Jobs::sweep(const engine::Round& round, const std::map<std::string, BatchJob>& jobs,
                     const PodsByOwner& pods, engine::Reply& reply) {
  const auto is_over = [&](const std::string& name) {
    const std::optional<AttemptId> attempt = attempt_named(cluster_.context, name);
    return attempt && !is_listed(round, *attempt);
  };
  std::erase_if(memories_, [&](const auto& each) { return !is_listed(round, each.first); });
  for (const auto& [name, job] : jobs) {
    if (is_over(name) && !job.is_deleted)
      WEIR_TRY(carry_on(allowing(ErrorCode::Conflict, cluster_.client.remove(kJobs, name, {.uid = job.uid})),
                        reply));
  }
  const Json no_finalizer =
      object({{"metadata", object({{"$deleteFromPrimitiveList/finalizers", list({kFinalizer})}})}});
  for (const auto& [owner, owned] : pods) {
    if (!is_over(owner)) continue;
    for (const Pod& pod : owned) {
      // The garbage collector would miss those of a Job that was deleted without them.
      if (!pod.deleted_at) WEIR_TRY(carry_on(cluster_.client.remove(kPods, pod.name), reply));
      if (pod.has_finalizer) WEIR_TRY(carry_on(cluster_.patch(pod, no_finalizer), reply));
    }
  }
  return {};
}

void Jobs::note_outage() {
  for (auto& [attempt, memory] : memories_) {
    for (auto& [rank, log] : memory.logs) log.start_over();
  }
}

}  // namespace weir::engines::kubernetes
