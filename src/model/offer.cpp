#include "model/offer.hpp"

#include "model/budget.hpp"
#include "model/catalog.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

std::optional<Money> declared_price(const InstanceType& type, Purchase purchase) {
  if (purchase == Purchase::Spot) return type.spot_price_per_hour;
  return is_reserved(purchase) && type.reserved_price_per_hour ? type.reserved_price_per_hour
                                                               : type.price_per_hour;
}

}  // namespace

Site site_of(const NodeGroupSpec& group) {
  Site site{.provider = group.provider};
  const auto take_from = [&](const auto& settings) {
    site.region = settings.region;
    site.credentials = settings.profile;
    site.endpoint = settings.endpoint;
  };
  if (group.aws) take_from(*group.aws);
  if (group.eks) take_from(*group.eks);
  if (group.alibaba) take_from(*group.alibaba);
  if (group.gcp) {
    site.account = group.gcp->project;
    site.credentials = group.gcp->credentials_file;
    site.endpoint = group.gcp->endpoint;
  }
  return site;
}

std::string summary(const Site& site) {
  std::vector<std::string> parts{to_text(site.provider), site.account, site.region};
  std::erase(parts, "");
  return join(parts, " ");
}

std::string_view Offer::region() const {
  return site.region.empty() ? std::string_view(zone).substr(0, zone.rfind('-')) : site.region;
}

Shape Offer::shape_in(std::string_view group) const {
  Shape shape = type.shape();
  shape.market = fmt::format("{}: {}", group, key());
  shape.zone = zone;
  shape.group = group;
  if (site.provider == ProviderKind::Eks) {
    const SystemReserve kept = SystemReserve::of_kubernetes(shape.cpus, shape.memory);
    shape.cpus = std::max(shape.cpus - kept.cpus, Cpus(1));
    shape.memory = std::max(shape.memory - kept.memory, Bytes(1));
  }
  return shape;
}

std::string Offer::key() const {
  std::vector<std::string> parts{type.name};
  if (purchase != Purchase::OnDemand) parts.push_back(to_text(purchase));
  if (!zone.empty()) parts.push_back(zone);
  if (closes_at) parts.push_back(fmt::format("until {}", *closes_at));
  return join(parts, " ");
}

void set_price(Offer& offer, Time now) {
  InstanceType& type = offer.type;
  type.price_per_hour = declared_price(type, offer.purchase);
  if (type.price_per_hour) return;
  if (offer.quoted && offer.quoted->currency == type.currency && offer.quoted->amount > Money() &&
      offer.quoted->amount < kHighestPrice) {
    type.price_per_hour = offer.quoted->amount;
    offer.source = PriceSource::Provider;
    offer.priced_at = now;
    return;
  }
  const CatalogEntry* listed = find_in_catalog(offer.site.provider, type.name, offer.region());
  if (listed == nullptr || listed->type.currency != type.currency ||
      listed->type.gpus.count != type.gpus.count)
    return;
  type.price_per_hour = declared_price(listed->type, offer.purchase);
  offer.source = PriceSource::Catalog;
  offer.priced_at = listed->as_of;
}

std::vector<Offer> declared_offers(const NodeGroupSpec& group) {
  const std::vector<std::string> zones = group.gcp ? group.gcp->zones : std::vector<std::string>{""};
  std::vector<Offer> offers;
  for (const InstanceType& type : group.instance_types) {
    for (const Purchase purchase : group.purchase) {
      for (const std::string& zone : zones)
        offers.push_back({.type = type, .purchase = purchase, .zone = zone, .site = site_of(group)});
    }
  }
  return offers;
}

}  // namespace weir
