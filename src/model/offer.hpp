#pragma once

#include "model/node_group.hpp"

namespace weir {

/// Where instances live, and what reaches them: all that a listing needs once their group is gone.
struct Site {
  ProviderKind provider = ProviderKind::Local;
  /// Empty on GCP, where one listing covers the project.
  std::string region;
  /// An account's id, or a project. Empty until the provider has said which one its credentials are of.
  std::string account;
  /// A profile's name, or a file's path.
  std::string credentials;
  std::string endpoint;

  auto operator<=>(const Site&) const = default;
  static void describe(auto& field) {
    field("provider", &Site::provider);
    field("region", &Site::region);
    field("account", &Site::account);
    field("credentials", &Site::credentials);
    field("endpoint", &Site::endpoint);
  }
};

/// As far as the spec tells.
Site site_of(const NodeGroupSpec& group);
/// "aws 123456789012 us-east-1".
std::string summary(const Site& site);

enum class PriceSource : std::uint8_t { Manifest, Provider, Catalog };
constexpr auto names(PriceSource /*tag*/) {
  return words("manifest", "provider", "catalog");
}

/// One way to buy a node.
struct Offer {
  /// After `set_price`, its `price_per_hour` is this offer's, if that is known.
  InstanceType type;
  Purchase purchase = Purchase::OnDemand;
  std::string zone;
  Site site;
  /// What the provider has resolved and needs again to launch, such as a subnet or a template's version.
  Labels details;
  /// For a reservation that begins later: nothing can be launched before this.
  std::optional<Time> opens_at;
  /// For one that ends: when the provider starts to take its instances back.
  std::optional<Time> closes_at;
  /// The hourly price that the provider gave.
  std::optional<Cost> quoted;
  PriceSource source = PriceSource::Manifest;
  std::optional<Time> priced_at;

  /// Only an offer that has a price is ever bought or compared.
  Money price_per_hour() const { return type.price_per_hour.value(); }
  std::string_view region() const;
  /// Of a node that this group buys so, without the group's labels.
  Shape shape_in(std::string_view group) const;
  /// "p5.48xlarge spot us-east-1a". It tells a group's offers apart, and stays as prices change.
  std::string key() const;
  bool operator==(const Offer&) const = default;
  static void describe(auto& field) {
    field("type", &Offer::type);
    field("purchase", &Offer::purchase);
    field("zone", &Offer::zone);
    field("site", &Offer::site);
    field("details", &Offer::details);
    field("opensAt", &Offer::opens_at);
    field("closesAt", &Offer::closes_at);
    field("quoted", &Offer::quoted);
    field("source", &Offer::source);
    field("pricedAt", &Offer::priced_at);
  }
};

/// Takes the manifest's price, or else the provider's, or else the catalog's: the first that is in the type's
/// currency. If none is, the offer has no price.
void set_price(Offer& offer, Time now);

/// The offers that follow from the spec alone, without their prices: each type, each way, in each zone.
std::vector<Offer> declared_offers(const NodeGroupSpec& group);

}  // namespace weir
