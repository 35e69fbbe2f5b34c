#include "cli/submission.hpp"

#include "batch/directives.hpp"
#include "cli/terminal.hpp"
#include "cli/upload.hpp"
#include "manifest/file.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

void tell_of_surprises(const JobSpec& asked, const JobResource& job) {
  const JobSpec& spec = job.spec;
  if (spec.grace < asked.grace)
    notify(fmt::format("the pool {} caps --grace at {}", spec.pool, spec.grace.value_or(0ms)));
  if (spec.gpus.share || is_share(spec.gpus.count))
    notify("a share of a GPU is not enforced: keep the job's GPU memory within WEIR_GPU_SHARE");
}

Result<std::string> read_script(const std::string& path) {
  const Result<std::string> bytes = os::read_file(path);
  if (!bytes && bytes.error().code == ErrorCode::NotFound)
    return fail(ErrorCode::NotFound, "there is no script {}; to run a command, put it after --",
                in_quotes(path));
  return manifest::to_utf8(path, WEIR_TRY(Result<std::string>(bytes)));
}

}  // namespace

Checked<JobResource> submit_job(Client& client, JobOrder order) {
  if (order.wants_upload) WEIR_TRY(upload_directory(client, order.spec));
  auto job = WEIR_TRY(Client::decode<JobResource>(WEIR_TRY(post_job(client, "/jobs", order))));
  tell_of_surprises(order.spec, job);
  return job;
}

Checked<JobOrder> job_from_script(Arguments arguments) {
  const std::vector<std::string> words = arguments.texts("SCRIPT");
  const std::string& path = words.front();
  const Result<std::string> text = read_script(path);
  if (!text && text.error().code == ErrorCode::NotFound) return wrong_usage("{}", text.error().message);
  batch::Directives script = WEIR_TRY(batch::read_directives(path, WEIR_TRY(Result<std::string>(text))));
  for (const std::string& note : script.notes) notify(note);

  if (arguments.has("--gpus") || arguments.has("--nodes") || arguments.has("--total-gpus"))
    script.flags.erase("--total-gpus");
  if (arguments.has("--total-gpus"))
    std::erase_if(script.flags,
                  [](const auto& flag) { return flag.first == "--gpus" || flag.first == "--nodes"; });
  if (arguments.has("--preemptible")) script.flags.erase("--no-preempt");
  if (script.flags.contains("--directory") && !arguments.has("--upload"))
    script.flags["--env"].push_back("SLURM_SUBMIT_DIR=" + WEIR_TRY(os::absolute_path(".")));
  script.flags.try_emplace("--name", std::vector{path.substr(path.rfind('/') + 1)});
  arguments.add_defaults(script.flags, job_flags());

  JobOrder order = WEIR_TRY(job_from(arguments));
  JobSpec& spec = order.spec;
  spec.batch = std::move(script.batch);
  spec.command.insert(spec.command.begin(), words.begin() + 1, words.end());
  if (!std::ranges::all_of(spec.command, is_utf8))
    return wrong_usage("an argument of the script is not UTF-8");
  if (const auto& exported = script.exported)
    std::erase_if(spec.inherited_env,
                  [&](const auto& variable) { return !exported->contains(variable.first); });
  return order;
}

}  // namespace weir::cli
