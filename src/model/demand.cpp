#include "model/demand.hpp"

#include "model/gpu_models.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::string_view kShare = "share";

/// The thousandths of `whole` that give at least `wanted`.
GpuAmount part_for(std::int64_t wanted, std::int64_t whole) {
  return GpuAmount(((wanted * kWholeGpu.units()) + whole - 1) / whole);
}

/// How much of a node's GPUs gives what is asked, if any amount does.
std::optional<GpuAmount> amount_of(const Gpus& gpus, const GpuRequest& wanted) {
  if (!wanted.memory && !wanted.tflops) return wanted.count;
  const auto model = find_gpu_model(gpus.model);
  if (!model) return std::nullopt;
  const GpuAmount least = std::max(part_for(wanted.memory.value_or(Bytes()).units(), model->memory.units()),
                                   part_for(wanted.tflops.value_or(0), model->tflops));
  if (least > (wanted.share ? kWholeGpu : std::min(wanted.count, kWholeGpu))) return std::nullopt;
  return wanted.share ? least : wanted.count;
}

std::string summary(const GpuRequest& gpus) {
  const std::string noun = gpus.model.empty() ? "GPU" : printable(gpus.model) + " GPU";
  std::string text = counted(devices_of(gpus.count), noun);
  if (gpus.share) text = "a share of one " + noun;
  if (is_share(gpus.count)) text = fmt::format("{} of one {}", gpus.count, noun);
  std::vector<std::string> least;
  if (gpus.memory) least.push_back(rounded(*gpus.memory) + " of GPU memory");
  if (gpus.tflops) least.push_back(fmt::format("{} TFLOPS", *gpus.tflops));
  return least.empty() ? text : fmt::format("{} with {}", text, join(least, " and "));
}

}  // namespace

bool is_selected(const Labels& labels, const Labels& selector) {
  return std::ranges::all_of(selector, [&](const auto& wanted) {
    const auto label = labels.find(wanted.first);
    return label != labels.end() && std::ranges::count(split(wanted.second, '|'), label->second) > 0;
  });
}

Demand with_gpus(Demand demand, int count) {
  demand.gpus.count = whole_gpus(count);
  return demand;
}

Result<GpuRequest> parse_gpu_request(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const bool has_model = colon != std::string_view::npos;
  GpuRequest gpus{.model = std::string(has_model ? trim(text.substr(0, colon)) : "")};
  const std::string_view amount = trim(has_model ? text.substr(colon + 1) : text);
  gpus.share = lower(amount) == kShare;
  const Result<GpuAmount> count = gpus.share ? GpuAmount() : parse<GpuAmount>(amount);
  if (!count || (has_model && gpus.model.empty())) {
    return fail(ErrorCode::Invalid, "{} is not a number of GPUs; write it like 2, h100:8, 0.25 or share",
                in_quotes(text));
  }
  gpus.count = *count;
  return gpus;
}

std::string print_gpus(const GpuRequest& gpus) {
  const std::string amount = gpus.share ? std::string(kShare) : to_text(gpus.count);
  return gpus.model.empty() ? amount : fmt::format("{}:{}", gpus.model, amount);
}

GpuAmount Request::most_gpus() const {
  if (total_gpus > 0) return whole_gpus(total_gpus);
  return (each.gpus.share ? kWholeGpu : each.gpus.count).part(nodes, 1);
}

std::string summary(const Demand& demand) {
  std::string text = demand.is_auxiliary() ? "no GPU" : summary(demand.gpus);
  if (demand.cpus) text += fmt::format(", {} CPU{}", *demand.cpus, *demand.cpus == whole_cpus(1) ? "" : "s");
  if (demand.memory) text += fmt::format(", {} memory", rounded(*demand.memory));
  if (!demand.instance_type.empty()) text += fmt::format(", of type {}", printable(demand.instance_type));
  if (!demand.group.empty()) text += fmt::format(", in group {}", printable(demand.group));
  if (demand.architecture) text += fmt::format(", {}", *demand.architecture);
  for (const auto& [key, value] : demand.selector)
    text += fmt::format(", {}={}", printable(key), printable(value));
  return text;
}

std::string summary(const Request& request) {
  if (request.total_gpus > 0) return "a total of " + summary(with_gpus(request.each, request.total_gpus));
  if (request.nodes == 1) return summary(request.each);
  return fmt::format("{} nodes, each with {}", request.nodes, summary(request.each));
}

Claim& Claim::operator+=(const Claim& other) {
  gpus += other.gpus;
  cpus += other.cpus;
  memory += other.memory;
  auxiliary_places += other.auxiliary_places;
  return *this;
}

Claim& Claim::operator-=(const Claim& other) {
  gpus -= other.gpus;
  cpus -= other.cpus;
  memory -= other.memory;
  auxiliary_places -= other.auxiliary_places;
  return *this;
}

std::optional<Claim> claim_on(const Shape& shape, const Demand& demand) {
  if (demand.reach && !demand.reach->covers(shape)) return std::nullopt;
  if (!demand.group.empty() && demand.group != shape.group) return std::nullopt;
  if (!demand.instance_type.empty() && demand.instance_type != shape.instance_type) return std::nullopt;
  const auto gpus = amount_of(shape.gpus, demand.gpus);
  if (!gpus) return std::nullopt;
  const std::int64_t all_gpus = whole_gpus(std::max(shape.gpus.count, 1)).units();
  const Claim claim{.gpus = *gpus,
                    .cpus = demand.cpus.value_or(shape.cpus.part(gpus->units(), all_gpus)),
                    .memory = demand.memory.value_or(shape.memory.part(gpus->units(), all_gpus)),
                    .auxiliary_places = demand.is_auxiliary() ? 1 : 0};
  const bool suits =
      is_within(shape, claim) && demand.architecture.value_or(shape.architecture) == shape.architecture &&
      is_selected(shape.labels, demand.selector) && gpu_model_matches(demand.gpus.model, shape.gpus.model);
  return suits ? std::optional(claim) : std::nullopt;
}

bool is_within(const Shape& shape, const Claim& used) {
  return used.gpus <= whole_gpus(shape.gpus.count) && used.cpus <= shape.cpus && used.memory <= shape.memory;
}

std::optional<Spread> spread_over(const Shape& shape, const Request& request) {
  if (request.total_gpus == 0) {
    const auto each = claim_on(shape, request.each);
    return each ? std::optional(Spread{.each = *each, .nodes = request.nodes}) : std::nullopt;
  }
  const int per_node = std::clamp(shape.gpus.count, 1, request.total_gpus);
  const auto each = claim_on(shape, with_gpus(request.each, per_node));
  if (!each) return std::nullopt;
  const int rest = request.total_gpus % per_node;
  return Spread{.each = *each,
                .nodes = request.total_gpus / per_node,
                .rest = rest > 0 ? claim_on(shape, with_gpus(request.each, rest)) : std::nullopt};
}

}  // namespace weir
