#pragma once

// Offers as `weir get offers` shows them.

#include "model/offer.hpp"

namespace weir {

struct OfferSpec {
  static constexpr std::string_view kKind = "Offer";
  static constexpr bool kPrintsEmptyFields = true;

  std::string node_group;
  ProviderKind provider = ProviderKind::Local;
  std::string instance_type;
  Purchase purchase = Purchase::OnDemand;
  std::string region;
  std::string zone;
  Gpus gpus;
  Cpus cpus;
  Bytes memory;
  Architecture architecture = Architecture::Amd64;
  std::optional<Money> price_per_hour;
  std::string currency;

  static void describe(auto& field) {
    field("nodeGroup", &OfferSpec::node_group,
          "The group that can buy it. Empty for an entry of the catalog.");
    field("provider", &OfferSpec::provider, "Who sells it.");
    field("instanceType", &OfferSpec::instance_type, "The provider's name for the type.");
    field("purchase", &OfferSpec::purchase, "How it is bought.");
    field("region", &OfferSpec::region, "Where the price holds.");
    field("zone", &OfferSpec::zone, "Empty if there is no choice.");
    field("gpus", &OfferSpec::gpus, "A node's GPUs.");
    field("cpus", &OfferSpec::cpus, "A node's CPUs.");
    field("memory", &OfferSpec::memory, "A node's memory.");
    field("architecture", &OfferSpec::architecture, "Of its CPUs.");
    field("pricePerHour", &OfferSpec::price_per_hour,
          "Null if it is not known. Such an offer is never bought.");
    field("currency", &OfferSpec::currency, "The price's ISO 4217 code.");
  }
};

struct OfferStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::optional<bool> available;
  std::string message;
  std::optional<PriceSource> price_source;
  std::optional<Time> priced_at;
  std::optional<Money> weighed_price_per_hour;

  static void describe(auto& field) {
    field("available", &OfferStatus::available, "Whether its group would buy it now. Null in the catalog.");
    field("message", &OfferStatus::message, "Why not.");
    field("priceSource", &OfferStatus::price_source, "Where the price is from.");
    field("pricedAt", &OfferStatus::priced_at, "When the provider or the catalog gave that price.");
    field("weighedPricePerHour", &OfferStatus::weighed_price_per_hour,
          "What Weir compares: more than the price after interruptions, and next to nothing if it is "
          "reserved.");
  }
};

using OfferResource = Resource<OfferSpec, OfferStatus>;

/// `group` is empty for an entry of the catalog.
OfferResource present(const Offer& offer, const std::string& group);

/// Each entry on demand, and as spot if that has a price. Unless all are asked for, in one region a type.
std::vector<OfferResource> catalog_offers(bool of_all_regions);

}  // namespace weir
