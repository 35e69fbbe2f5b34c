#include "model/engine_settings.hpp"

#include <set>

#include "model/budget.hpp"
#include "model/paths.hpp"
#include "model/pool.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr std::size_t kMostListed = 64;
constexpr int kMostWaiting = 10'000;

/// For a name that becomes part of a URL, a flag or a `select`. Empty text passes.
Result<> check_word(std::string_view text, std::string field, std::string_view marks = "-_.") {
  const auto is_alphanumeric = [](char each) {
    return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') || (each >= '0' && each <= '9');
  };
  const auto is_allowed = [&](char each) { return is_alphanumeric(each) || marks.contains(each); };
  if (text.empty() ||
      (text.size() <= kLongestName && is_alphanumeric(text.front()) && std::ranges::all_of(text, is_allowed)))
    return {};
  return fail_at(std::move(field), "{} cannot be right; write one name, of letters, digits and {}",
                 in_quotes(text), marks);
}

Result<> check_needed(std::string_view text, std::string field, std::string_view marks = "-_.") {
  return text.empty() ? fail_at(std::move(field), "this must not be empty")
                      : check_word(text, std::move(field), marks);
}

Result<> check_words(const std::vector<std::string>& words, const std::string& field) {
  if (words.size() > kMostListed) return fail_at(field, "at most {} are allowed", kMostListed);
  for (const std::string& word : words) WEIR_TRY(check_text(word, kLongestPath, field));
  return {};
}

Result<> check_prefix(const std::vector<std::string>& prefix, const std::string& field) {
  if (!prefix.empty() && (prefix.front().empty() || (prefix.size() == 1 && prefix.front().contains(' '))))
    return fail_at(field, "write each word as an item of its own, like [ssh, login1]");
  return check_words(prefix, field);
}

Result<> check_login(const LoginSettings& login, const std::string& field) {
  const auto names_account = [](const std::string& word) { return word.contains(kAccountMark); };
  WEIR_TRY(check_prefix(login.command_prefix, field + ".commandPrefix"));
  WEIR_TRY(check_prefix(login.account_prefix, field + ".accountPrefix"));
  if (std::ranges::any_of(login.command_prefix, names_account))
    return fail_at(field + ".commandPrefix", "this is for no user in particular; put {} in an accountPrefix",
                   kAccountMark);
  if (!login.account_prefix.empty() && std::ranges::none_of(login.account_prefix, names_account))
    return fail_at(field + ".accountPrefix", "it must have {} in it; for one account, set sharedAccount",
                   kAccountMark);
  if (!login.account_prefix.empty() && login.shared_account)
    return fail_at(field + ".sharedAccount", "with an accountPrefix each user has their own; remove one");

  const std::string& directory = login.work_directory;
  WEIR_TRY(check_text(directory, kLongestPath, field + ".workDirectory"));
  if (!directory.empty() && (!directory.starts_with('/') || printable(directory) != directory))
    return fail_at(field + ".workDirectory", "{} must be an absolute path", in_quotes(directory));
  if (!directory.empty() && !login.account_prefix.empty() && !names_account(directory))
    return fail_at(field + ".workDirectory", "each account needs its own; put {} in it", kAccountMark);
  WEIR_TRY(check_text(login.account, kLongestName, field + ".account"));
  return check_words(login.arguments, field + ".arguments");
}

Result<> check(const SlurmSettings& slurm) {
  WEIR_TRY(check_word(slurm.partition, "spec.engine.slurm.partition"));
  WEIR_TRY(check_word(slurm.qos, "spec.engine.slurm.qos"));
  return check_login(slurm, "spec.engine.slurm");
}

Result<> check(const PbsSettings& pbs) {
  WEIR_TRY(check_word(pbs.queue, "spec.engine.pbs.queue"));
  WEIR_TRY(check_word(pbs.gpu_model_resource, "spec.engine.pbs.gpuModelResource"));
  return check_login(pbs, "spec.engine.pbs");
}

Result<> check_placement(const KubernetesSettings& kubernetes, const std::string& field) {
  constexpr auto kEffects = words("NoSchedule", "PreferNoSchedule", "NoExecute");
  WEIR_TRY(check_needed(kubernetes.gpu_resource, field + ".gpuResource", "-_./"));
  WEIR_TRY(check_needed(kubernetes.gpu_model_label, field + ".gpuModelLabel", "-_./"));
  for (const auto& [key, value] : kubernetes.node_selector) {
    WEIR_TRY(check_needed(key, field + ".nodeSelector", "-_./"));
    WEIR_TRY(check_word(value, field + ".nodeSelector"));
  }
  for (const Toleration& toleration : kubernetes.tolerations) {
    WEIR_TRY(check_needed(toleration.key, field + ".tolerations", "-_./"));
    WEIR_TRY(check_word(toleration.value, field + ".tolerations"));
    if (!toleration.effect.empty() && std::ranges::count(kEffects, toleration.effect) == 0)
      return fail_at(field + ".tolerations", "an effect is one of {}", join(kEffects, ", "));
  }
  std::set<int> priorities;
  for (const PriorityClass& each : kubernetes.priority_classes) {
    WEIR_TRY(check_priority(each.min_priority, field + ".priorityClasses"));
    WEIR_TRY(check_needed(each.name, field + ".priorityClasses", "-."));
    if (!priorities.insert(each.min_priority).second)
      return fail_at(field + ".priorityClasses", "two have a minPriority of {}", each.min_priority);
  }
  return {};
}

Result<> check(const KubernetesSettings& kubernetes) {
  const std::string field = "spec.engine.kubernetes";
  WEIR_TRY(check_text(kubernetes.kubeconfig, kLongestPath, field + ".kubeconfig"));
  if (!kubernetes.kubeconfig.empty() && !kubernetes.kubeconfig.starts_with('/'))
    return fail_at(field + ".kubeconfig", "give the file's absolute path on the server");
  WEIR_TRY(check_text(kubernetes.context, kLongestPath, field + ".context"));
  WEIR_TRY(check_word(kubernetes.namespace_name, field + ".namespace", "-"));
  if (!kubernetes.image.empty()) WEIR_TRY(check_image(kubernetes.image, field + ".image"));
  WEIR_TRY(check_word(kubernetes.kueue_queue, field + ".kueueQueue", "-."));
  WEIR_TRY(check_word(kubernetes.service_account, field + ".serviceAccount", "-."));
  WEIR_TRY(check_word(kubernetes.runtime_class, field + ".runtimeClass", "-."));
  for (const std::string& secret : kubernetes.image_pull_secrets)
    WEIR_TRY(check_needed(secret, field + ".imagePullSecrets", "-."));
  for (const ClaimMount& volume : kubernetes.volumes) {
    WEIR_TRY(check_needed(volume.claim, field + ".volumes", "-."));
    WEIR_TRY(check_text(volume.mount_path, kLongestPath, field + ".volumes"));
    if (!volume.mount_path.starts_with('/'))
      return fail_at(field + ".volumes", "the mountPath {} must be absolute", in_quotes(volume.mount_path));
  }
  return check_placement(kubernetes, field);
}

}  // namespace

std::string_view EngineSpec::name() const {
  if (slurm) return "Slurm";
  return pbs ? "PBS" : "Kubernetes";
}

const LoginSettings* EngineSpec::login() const {
  if (slurm) return &*slurm;
  return pbs ? &*pbs : nullptr;
}

Result<> check(const EngineSpec& engine) {
  if (std::ranges::count(
          std::array{engine.slurm.has_value(), engine.pbs.has_value(), engine.kubernetes.has_value()},
          true) != 1)
    return fail_at("spec.engine",
                   "give just one of slurm, pbs and kubernetes; for all defaults, write `slurm: {{}}`");
  if (engine.slurm) WEIR_TRY(check(*engine.slurm));
  if (engine.pbs) WEIR_TRY(check(*engine.pbs));
  if (engine.kubernetes) WEIR_TRY(check(*engine.kubernetes));
  if (engine.max_waiting < 1 || engine.max_waiting > kMostWaiting)
    return fail_at("spec.engine.maxWaiting", "must be from 1 to {}", kMostWaiting);
  if (engine.poll_interval < 100ms || engine.poll_interval > 10min)
    return fail_at("spec.engine.pollInterval", "must be from 100ms to 10m");
  if (engine.timeout < 1s || engine.timeout > 10min)
    return fail_at("spec.engine.timeout", "must be from 1s to 10m");
  WEIR_TRY(check_text(engine.gpu_model, kLongestName, "spec.engine.gpuModel"));
  if (engine.basis == Basis::Cash && !engine.price_per_gpu_hour)
    return fail_at("spec.engine.basis", "give a pricePerGpuHour too");
  WEIR_TRY(check_price(engine.price_per_gpu_hour, "spec.engine.pricePerGpuHour"));
  return check_currency(engine.currency, "spec.engine.currency");
}

bool is_same_place(const EngineSpec& one, const EngineSpec& other) {
  if (one.name() != other.name()) return false;
  if (one.kubernetes) {
    return one.kubernetes->context == other.kubernetes->context &&
           one.kubernetes->namespace_name == other.kubernetes->namespace_name;
  }
  return one.login()->work_directory == other.login()->work_directory &&
         one.login()->shared_account == other.login()->shared_account;
}

}  // namespace weir
