#include "model/offer_status.hpp"

#include "model/catalog.hpp"
#include "model/text.hpp"

namespace weir {

OfferResource present(const Offer& offer, const std::string& group) {
  const InstanceType& type = offer.type;
  std::vector<std::string> name{group.empty() ? to_text(offer.site.provider) : group, type.name,
                                to_text(offer.purchase), offer.zone.empty() ? offer.site.region : offer.zone};
  std::erase(name, "");
  OfferResource resource{.metadata = {.name = join(name, "/"),
                                      .uid = fmt::format("offer-{}", join(name, "/")),
                                      .resource_version = "1"},
                         .spec = {.node_group = group,
                                  .provider = offer.site.provider,
                                  .instance_type = type.name,
                                  .purchase = offer.purchase,
                                  .region = std::string(offer.region()),
                                  .zone = offer.zone,
                                  .gpus = type.gpus,
                                  .cpus = type.cpus,
                                  .memory = type.memory,
                                  .architecture = type.architecture,
                                  .price_per_hour = type.price_per_hour,
                                  .currency = type.currency}};
  if (type.price_per_hour) resource.status = {.price_source = offer.source, .priced_at = offer.priced_at};
  return resource;
}

std::vector<OfferResource> catalog_offers(bool of_all_regions) {
  std::vector<OfferResource> offers;
  for (const CatalogEntry& entry : catalog()) {
    if (!of_all_regions && find_in_catalog(entry.provider, entry.type.name) != &entry) continue;
    Offer offer{.type = entry.type,
                .site = {.provider = entry.provider, .region = entry.region},
                .source = PriceSource::Catalog,
                .priced_at = entry.as_of};
    offers.push_back(present(offer, ""));
    if (!entry.type.spot_price_per_hour) continue;
    offer.purchase = Purchase::Spot;
    offer.type.price_per_hour = entry.type.spot_price_per_hour;
    offers.push_back(present(offer, ""));
  }
  return offers;
}

}  // namespace weir
