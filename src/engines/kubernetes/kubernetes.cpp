#include "engines/kubernetes/kubernetes.hpp"

#include "engines/kubernetes/jobs.hpp"
#include "engines/kubernetes/nodes.hpp"
#include "engines/kubernetes/replicas.hpp"
#include "os/environment.hpp"

namespace weir::engines::kubernetes {
namespace {

class Kubernetes final : public Engine {
 public:
  explicit Kubernetes(Context context) : cluster_(std::move(context), os::environment()) {}

  engine::Reply run(const engine::Round& round) override {
    engine::Reply reply;
    const Result<> done = work(round, reply);
    if (done) return reply;
    reply.error = done.error().message;
    if (done.error().code == ErrorCode::Forbidden)
      reply.error += "; give Weir's account the rights in deploy/kubernetes/rbac.yaml";
    return reply;
  }

  Result<std::unique_ptr<net::Exchange>> forward(AttemptId replica, const net::ClientRequest& request,
                                                 std::function<void()> wake) override {
    return replicas_.forward(replica, request, std::move(wake));
  }

 private:
  std::array<Watch*, 3> watches() { return {&cluster_.pods.watch(), &jobs_.watch(), &replicas_.watch()}; }

  Result<> work(const engine::Round& round, engine::Reply& reply) {
    // The mirrors would not show that the server has gone silent.
    if (const Result<> answers = cluster_.client.check(); !answers) {
      if (answers.error().code == ErrorCode::Unavailable) note_outage();
      return answers;
    }
    for (Watch* watch : watches()) WEIR_TRY(watch->await());
    PodsByOwner pods;
    for (const Pod& pod : cluster_.pods.all()) pods[pod.owner].push_back(pod);
    WEIR_TRY(jobs_.run(round, pods, reply));
    WEIR_TRY(replicas_.run(round, pods, reply));
    return nodes_.run(round, reply);
  }

  /// Any connection that is open may be dead.
  void note_outage() {
    for (Watch* watch : watches()) watch->distrust();
    jobs_.note_outage();
    replicas_.note_outage();
    nodes_.note_outage();
  }

  Cluster cluster_;
  Jobs jobs_{cluster_};
  Replicas replicas_{cluster_};
  Nodes nodes_{cluster_};
};

}  // namespace

std::unique_ptr<Engine> connect(Context context) {
  return std::make_unique<Kubernetes>(std::move(context));
}

}  // namespace weir::engines::kubernetes
