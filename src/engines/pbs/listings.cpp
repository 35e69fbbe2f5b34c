#include "engines/pbs/listings.hpp"

#include "manifest/json.hpp"
#include "model/text.hpp"

namespace weir::engines::pbs {
namespace {

using manifest::Value;

/// PBS prints one attribute on each line, and does not always escape what users put in them. A line that is
/// not JSON loses its value.
std::string mended(std::string_view text) {
  std::string lines;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    const std::string_view member = line.substr(0, line.size() - (line.ends_with(',') ? 1 : 0));
    const std::size_t colon = member.find("\":");
    const bool is_broken = colon != std::string_view::npos && !member.ends_with('{') &&
                           !member.ends_with('[') && !manifest::read_json("", fmt::format("{{{}}}", member));
    lines += is_broken ? fmt::format("{}\":null{}\n", member.substr(0, colon), line.substr(member.size()))
                       : fmt::format("{}\n", line);
  }
  return lines;
}

/// Each begins with a line that is just a brace.
Result<std::vector<Value>> documents_in(std::string_view output) {
  std::vector<Value> documents;
  while (!trim(output).empty()) {
    const std::string_view text = output.substr(0, output.find("\n{\n", 1));
    output.remove_prefix(text.size());
    Result<Value> document = manifest::read_json("PBS's answer", text);
    documents.push_back(document ? *std::move(document)
                                 : WEIR_TRY(manifest::read_json("PBS's answer", mended(text))));
  }
  return documents;
}

/// Null where the path leads nowhere.
const Value& at(const Value& value, std::initializer_list<std::string_view> path) {
  static const Value kNothing;
  const Value* found = &value;
  for (const std::string_view key : path) found = found == nullptr ? nullptr : found->find(key);
  return found == nullptr || found->kind == Value::Kind::Null ? kNothing : *found;
}

std::int64_t number_in(std::string_view text) {
  return std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, std::int64_t{1} << 40);
}

/// "527942020kb" or "1tb".
Bytes size_in(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::size_t power =
      digits + 1 < text.size() ? std::string_view("kmgtp").find(lower(text)[digits]) + 1 : 0;
  const std::size_t shift = 10 * power;
  return Bytes(std::min(parse_integer(text.substr(0, digits)).value_or(0), std::int64_t{1} << (60 - shift))
               << shift);
}

/// "168:00:00".
std::optional<Duration> duration_in(std::string_view text) {
  std::int64_t seconds = 0;
  for (const std::string_view part : split(text, ':')) seconds = (seconds % (1 << 30) * 60) + number_in(part);
  return seconds > 0 ? std::optional<Duration>(std::chrono::seconds(seconds)) : std::nullopt;
}

/// A negative status is PBS's own, and one above 256 tells of a signal.
void explain_end(const Value& attributes, login::Listed& job) {
  constexpr int kKilledForMemory = -27;
  constexpr int kKilledForVirtualMemory = -26;
  constexpr int kKilledForWalltime = -29;
  constexpr std::string_view kTerminated = "91";
  const std::string& text = at(attributes, {"Exit_status"}).text;
  const std::optional<std::int64_t> magnitude = parse_integer(text.starts_with('-') ? text.substr(1) : text);
  const std::int64_t status = magnitude.value_or(0) * (text.starts_with('-') ? -1 : 1);
  const std::string& comment = at(attributes, {"comment"}).text;
  if (status == kKilledForWalltime) {
    job.cause = Cause::TimeLimit;
  } else if (status == kKilledForMemory || status == kKilledForVirtualMemory) {
    job.cause = Cause::OutOfMemory;
  } else if (status < 0) {
    job.cause = Cause::NodeLost;
    job.reason = fmt::format("PBS ended it with the status {}: {}", status, comment);
  } else if (!magnitude || at(attributes, {"substate"}).text == kTerminated) {
    job.cause = comment.contains("preempt") ? Cause::Interrupted : Cause::Cancelled;
  } else {
    job.exit_code = static_cast<int>(status > 256 ? 128 + (status & 0x7f) : status);
  }
}

login::Listed job_of(const Value& attributes) {
  const std::string& state = at(attributes, {"job_state"}).text;
  login::Listed job{.id = attributes.key,
                    .name = at(attributes, {"Job_Name"}).text,
                    .has_started = state != "Q" && state != "H" && state != "W" && state != "T",
                    .is_over = state == "F" || state == "X"};
  if (job.is_over) explain_end(attributes, job);
  if (state == "S" || state == "U") job.reason = "PBS has suspended it";
  if (job.has_started) return job;
  job.reason = at(attributes, {"comment"}).text;
  if (state == "H" && !lower(job.reason).contains("held")) job.reason = "it is held";
  return job;
}

engine::Node node_of(const Value& attributes, const PbsSettings& settings) {
  const auto claim_in = [&](std::string_view list) {
    return Claim{.gpus = whole_gpus(std::min<std::int64_t>(number_in(at(attributes, {list, "ngpus"}).text),
                                                           kMostGpusPerNode)),
                 .cpus = whole_cpus(number_in(at(attributes, {list, "ncpus"}).text)),
                 .memory = size_in(at(attributes, {list, "mem"}).text)};
  };
  const Claim all = claim_in("resources_available");
  engine::Node node{
      .name = attributes.key,
      .shape = {.gpus = {.model = at(attributes, {"resources_available", settings.gpu_model_resource}).text,
                         .count = devices_of(all.gpus)},
                .cpus = all.cpus,
                .memory = all.memory},
      .used = claim_in("resources_assigned")};
  const std::string& state = at(attributes, {"state"}).text;
  node.is_down = state.contains("down") || state.contains("unknown") || state.contains("unresolvable") ||
                 lower(state).contains("stale");
  if (!node.is_down && !state.contains("offline") && !state.contains("maintenance")) return node;
  const std::string& comment = at(attributes, {"comment"}).text;
  node.trouble = comment.empty() ? state : fmt::format("{}: {}", state, comment);
  return node;
}

}  // namespace

Result<std::vector<login::Listed>> read_jobs(std::string_view output) {
  std::vector<login::Listed> jobs;
  for (const Value& document : WEIR_TRY(documents_in(output))) {
    for (const Value& job : at(document, {"Jobs"}).children) jobs.push_back(job_of(job));
  }
  return jobs;
}

Result<engine::Survey> read_survey(std::string_view output, const PbsSettings& settings) {
  const std::vector<Value> documents = WEIR_TRY(documents_in(output));
  if (documents.size() < 2 || at(documents[0], {"Server"}).children.empty())
    return fail(ErrorCode::Unavailable, "`qstat -B` and `qstat -Q` did not both answer in JSON");
  const Value& server = at(documents[0], {"Server"}).children.front();
  const std::string name = settings.queue.empty() ? at(server, {"default_queue"}).text : settings.queue;
  const Value& queue = at(documents[1], {"Queue", name});
  if (queue.children.empty()) {
    std::vector<std::string> queues;
    for (const Value& each : at(documents[1], {"Queue"}).children) queues.push_back(each.key);
    return fail(ErrorCode::NotFound, "it has no {}; its queues are {}",
                name.empty() ? "default queue" : "queue " + name, join_some(queues));
  }
  engine::Survey survey{.max_time_limit = duration_in(at(queue, {"resources_max", "walltime"}).text)};
  if (!survey.max_time_limit)
    survey.max_time_limit = duration_in(at(server, {"resources_max", "walltime"}).text);
  // A queue that has nodes of its own uses no others. Where one that routes sends a job cannot be told.
  const bool routes = lower(at(queue, {"queue_type"}).text) == "route";
  const std::string own = lower(at(queue, {"hasnodes"}).text) == "true" ? name : "";
  for (const Value& node : at(documents.back(), {"nodes"}).children) {
    if (routes || at(node, {"queue"}).text == own) survey.nodes.push_back(node_of(node, settings));
  }
  return survey;
}

}  // namespace weir::engines::pbs
