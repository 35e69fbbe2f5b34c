// What Slurm, PBS and Kubernetes say.

#include <algorithm>

#include "engines/kubernetes/credentials.hpp"
#include "engines/kubernetes/nodes.hpp"
#include "engines/kubernetes/objects.hpp"
#include "engines/kubernetes/transcript.hpp"
#include "engines/login/spool.hpp"
#include "engines/pbs/listings.hpp"
#include "engines/slurm/listings.hpp"
#include "manifest/json.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

namespace kubernetes = engines::kubernetes;

void check_amounts(const Claim& claim) {
  ensure(claim.gpus >= GpuAmount() && claim.cpus >= Cpus() && claim.memory >= Bytes(),
         "no amount is negative");
}

void check_node(const engine::Node& node) {
  ensure(node.shape.gpus.count <= kMostGpusPerNode, "a node has no more GPUs than Weir can number");
  check_amounts(
      {.gpus = whole_gpus(node.shape.gpus.count), .cpus = node.shape.cpus, .memory = node.shape.memory});
  check_amounts(node.used);
}

bool has_nodes(const Result<engine::Survey>& survey) {
  if (survey) std::ranges::for_each(survey->nodes, check_node);
  return survey && !survey->nodes.empty();
}

bool slurm_listings(std::string_view input) {
  const bool has_jobs = !engines::slurm::read_jobs(input).empty();
  return has_nodes(engines::slurm::read_nodes(input, "")) || has_jobs;
}

bool pbs_listings(std::string_view input) {
  const auto jobs = engines::pbs::read_jobs(input);
  return has_nodes(engines::pbs::read_survey(input, {})) || (jobs && !jobs->empty());
}

/// "POOL" stands for what the pool's names begin with.
bool spool(std::string_view input) {
  const engines::Context context;
  return !engines::login::read_spool(context, replaced(input, "POOL", engines::name_prefix(context))).empty();
}

bool kubernetes_objects(std::string_view input) {
  const Result<manifest::Value> document = manifest::read_json("input", input);
  if (!document) return false;
  const kubernetes::Part object(*document);
  const KubernetesSettings settings;
  kubernetes::read_job(object);
  kubernetes::read_deployment(object);
  check_node(kubernetes::read_machine(object, settings).node);
  check_amounts(kubernetes::read_load(object, settings.gpu_resource).claim);
  const kubernetes::Pod pod = kubernetes::read_pod(object);
  pod.is_over(Time());
  return !pod.name.empty();
}

/// A stored mark, and then one reading of the log after another.
bool kubernetes_log(std::string_view input) {
  constexpr engines::LogLimit kLimit{.start = 64, .end = 32};
  const auto parts = parts_of(input, 2);
  kubernetes::Transcript transcript(kLimit, /*stored=*/0, /*is_replica=*/parts.size() % 2 == 0);
  std::int64_t stored = 0;
  const auto store = [&] {
    const auto [offset, gained] = transcript.take();
    ensure(offset == stored, "a log grows without a gap");
    stored += std::ssize(gained);
  };
  transcript.rewind(kubernetes::Mark::parse(parts[0]));
  for (const std::string_view reading : std::span(parts).subspan(1)) {
    transcript.read(reading);
    store();
    transcript.rewind(transcript.mark());
  }
  transcript.finish();
  store();
  return stored > 0;
}

/// Whether it could have a program run, or another file read.
bool reaches_out(const manifest::Value& value) {
  constexpr auto kKeys =
      words("exec", "tokenFile", "certificate-authority", "client-certificate", "client-key");
  return std::ranges::count(kKeys, value.key) > 0 || std::ranges::any_of(value.children, reaches_out);
}

bool kubeconfig(std::string_view input) {
  const auto documents = manifest::read_yaml("input", input);
  if (!documents || std::ranges::any_of(*documents, reaches_out)) return false;
  KubernetesSettings settings;
  settings.kubeconfig = write_scratch("kubeconfig", input);
  return kubernetes::Credentials(settings, {}, 1s).read(Time()).has_value();
}

}  // namespace

Targets engine_targets() {
  return {{"slurm_listings", slurm_listings},
          {"pbs_listings", pbs_listings},
          {"spool", spool},
          {"kubernetes_objects", kubernetes_objects},
          {"kubernetes_log", kubernetes_log},
          {"kubeconfig", kubeconfig}};
}

}  // namespace weir::fuzz
