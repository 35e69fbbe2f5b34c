#include "providers/gcp/prices.hpp"

#include "model/text.hpp"
#include "providers/gcp/offers.hpp"

namespace weir::providers::gcp {
namespace {

constexpr std::string_view kComputeEngineSkus = "v1/services/6F81-5844-456A/skus";
constexpr Duration kReadAgainAfter = 24h;
constexpr Duration kTooOldAfter = 72h;
constexpr std::int64_t kBillion = 1'000'000'000;
constexpr std::int64_t kHoursInAMonth = 730;
constexpr std::int64_t kGibPerLocalSsd = 375;
constexpr std::string_view kLocalSsd = "SSD backed Local Storage";

/// A part of Compute Engine's name for something, and the price list's.
using Synonym = std::pair<std::string_view, std::string_view>;
constexpr auto kFamilies = std::to_array<Synonym>({
    {"a2-", "A2"},
    {"a3-highgpu-", "A3"},
    {"g2-standard-", "G2"},
    {"n1-", "N1 Predefined"},
    {"n2-", "N2"},
});
constexpr auto kGpus = std::to_array<Synonym>({
    {"nvidia-tesla-a100", "Nvidia Tesla A100 GPU"},
    {"nvidia-a100-80gb", "Nvidia Tesla A100 80GB GPU"},
    {"nvidia-h100-80gb", "Nvidia H100 80GB GPU"},
    {"nvidia-l4", "Nvidia L4 GPU"},
    {"nvidia-tesla-t4", "Nvidia Tesla T4 GPU"},
    {"nvidia-tesla-v100", "Nvidia Tesla V100 GPU"},
    {"nvidia-tesla-p100", "Nvidia Tesla P100 GPU"},
    {"nvidia-tesla-p4", "Nvidia Tesla P4 GPU"},
});

/// `amount / divisor` units of what is sold make up an hour of this part of a machine.
struct Part {
  std::string sold_as;
  std::int64_t amount;
  std::int64_t divisor = 1;
};

/// A description without its place, and with its unit: "A2 Instance Core/h".
std::string sold_as(std::string_view description, std::string_view unit) {
  return fmt::format(
      "{}/{}", description.substr(0, std::min(description.find(" running in "), description.find(" in "))),
      unit);
}

/// None if the price list's name for one of them is unknown.
std::vector<Part> parts_of(const Offer& offer) {
  const auto count = [&](const char* key) { return parse_integer(value_of(offer.details, key)).value_or(0); };
  const std::string& name = offer.type.name;
  const auto* family =
      std::ranges::find_if(kFamilies, [&](const Synonym& each) { return name.starts_with(each.first); });
  const auto* gpu = std::ranges::find(kGpus, value_of(offer.details, detail::kAccelerator), &Synonym::first);
  const std::int64_t gpus = count(detail::kAcceleratorCount);
  if (family == kFamilies.end() || name.contains("custom") || (gpus > 0 && gpu == kGpus.end())) return {};

  const bool is_spot = offer.purchase == Purchase::Spot;
  const std::string machine =
      fmt::format("{}{} Instance", is_spot ? "Spot Preemptible " : "", family->second);
  const std::string attached = is_spot ? " attached to Spot Preemptible VMs" : "";
  std::vector<Part> parts{{sold_as(machine + " Core", "h"), count(detail::kCores)},
                          {sold_as(machine + " Ram", "GiBy.h"), count(detail::kMemoryMib), 1024}};
  if (gpus > 0) parts.push_back({sold_as(std::string(gpu->second) + attached, "h"), gpus});
  if (const std::int64_t ssds = count(detail::kLocalSsds); ssds > 0)
    parts.push_back(
        {sold_as(std::string(kLocalSsd) + attached, "GiBy.mo"), ssds * kGibPerLocalSsd, kHoursInAMonth});
  return parts;
}

std::optional<Cost> price_of(const Offer& offer, const Prices::Rates& rates) {
  std::int64_t billionths = 0;
  for (const Part& part : parts_of(offer)) {
    const auto rate = rates.find({part.sold_as, region_of(offer.zone)});
    if (rate == rates.end() || !rate->second || part.amount <= 0) return std::nullopt;
    billionths += scaled(*rate->second, part.amount, part.divisor);
  }
  const Money price(billionths / 1000);
  return price > Money() ? std::optional(Cost{.amount = price}) : std::nullopt;
}

void note(Prices::Rates& rates, const Document& sku) {
  const std::string description = sku["description"].text();
  if (!description.contains(" Instance ") && !description.starts_with("Nvidia") &&
      !description.starts_with(kLocalSsd))
    return;
  const Document pricing = sku["pricingInfo"].first()["pricingExpression"];
  const std::vector<Document> tiers = pricing["tieredRates"].children();
  if (tiers.empty()) return;
  // The tiers before the last are allowances.
  const Document price = tiers.back()["unitPrice"];
  const std::int64_t rate =
      price["units"].integer().value_or(0) * kBillion + price["nanos"].integer().value_or(0);
  if (rate <= 0 || price["currencyCode"].text() != kDefaultCurrency) return;
  for (const Document& region : sku["serviceRegions"].children()) {
    auto& known = rates.try_emplace({sold_as(description, pricing["usageUnit"].text()), region.text()}, rate)
                      .first->second;
    if (known != rate) known.reset();
  }
}

}  // namespace

Outcome<> Prices::quote(Api& api, std::span<Offer> offers, Deadline deadline) {
  const std::unique_lock lock(mutex_, deadline.left());
  if (!lock) return unknown("the price list is still being read");
  Outcome<> outcome = os::now() < read_at_ + kReadAgainAfter ? Outcome<>() : read_on(api, deadline);
  if (os::now() >= read_at_ + kTooOldAfter) return outcome;
  for (Offer& offer : offers) offer.quoted = price_of(offer, rates_);
  return outcome;
}

Outcome<> Prices::read_on(Api& api, Deadline deadline) {
  do {
    Call call{
        .path = std::string(kComputeEngineSkus), .query = {{"pageSize", "5000"}}, .service = "cloudbilling"};
    put(call.query, "pageToken", next_page_);
    const Outcome<Document> page = api.call(call, deadline);
    if (!page) {
      // The page's token may have expired.
      if (page.error().refusal == Refusal::BadConfiguration) next_page_.clear();
      return Failed(page.error());
    }
    if (next_page_.empty()) unfinished_.clear();
    for (const Document& sku : (*page)["skus"].children()) note(unfinished_, sku);
    next_page_ = (*page)["nextPageToken"].text();
  } while (!next_page_.empty());
  rates_ = std::exchange(unfinished_, {});
  read_at_ = os::now();
  return {};
}

}  // namespace weir::providers::gcp
