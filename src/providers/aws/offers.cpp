#include "providers/aws/offers.hpp"

#include <set>

#include "providers/aws/details.hpp"
#include "providers/aws/launch_template.hpp"
#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::aws {
namespace {

using enum Refusal;

/// How long before a Capacity Block ends AWS starts to terminate its instances.
constexpr Duration kBlockReclaimedAhead = 30min;
constexpr Duration kUltraServerBlockReclaimedAhead = 60min;
constexpr auto kUsableReservationStates = words("active", "scheduled");

/// Those with more of `count` first.
void sort_by_most(std::vector<Document>& items, std::string_view count) {
  std::ranges::stable_sort(items, std::greater(),
                           [&](const Document& item) { return item[count].integer(); });
}

Purchase purchase_of(const Document& reservation) {
  if (reservation["reservationType"].text() == "capacity-block") return Purchase::CapacityBlock;
  return reservation["interruptible"].text() == "true" ? Purchase::InterruptibleReservation
                                                       : Purchase::Reservation;
}

/// The instances of an ordinary reservation outlive it, on demand.
std::optional<Time> reclaimed_at(const Document& reservation) {
  const std::optional<Time> end = reservation["endDate"].time();
  const Purchase purchase = purchase_of(reservation);
  if (!end || purchase == Purchase::Reservation) return std::nullopt;
  if (purchase != Purchase::CapacityBlock) return end;
  const bool is_ultra_server = reservation["instanceType"].text().contains("-gb");
  return *end - (is_ultra_server ? kUltraServerBlockReclaimedAhead : kBlockReclaimedAhead);
}

class Survey {
 public:
  Survey(Api& api, const NodeGroupSpec& group, Deadline deadline)
      : api_(api), group_(group), aws_(group.aws.value()), deadline_(deadline) {}

  Outcome<std::vector<Offer>> offers() && {
    if (aws_.launch_template) WEIR_TRY(resolve_template());
    WEIR_TRY(resolve_image());
    WEIR_TRY(resolve_subnets());
    WEIR_TRY(add_market_offers());
    if (!reservation_ids_.empty()) WEIR_TRY(add_reserved_offers());
    return std::move(offers_);
  }

 private:
  Outcome<> resolve_template() {
    TemplateVersion version = WEIR_TRY(read_template(api_, group_, deadline_));
    if (!version.reservation_id.empty()) reservation_ids_ = {version.reservation_id};
    template_ = std::move(version.data);
    if (aws_.public_ip && template_.contains("SecurityGroupId.1")) {
      return refused(
          BadConfiguration,
          "publicIp takes a network interface, so the launch template must have its security groups "
          "on one too; move them there, or to securityGroupIds");
    }
    lay_over(details_, {{detail::kTemplateId, version.id},
                        {detail::kTemplateVersion, version.number},
                        {detail::kTemplateData, form_encoded(template_)}});
    return {};
  }

  Outcome<> resolve_image() {
    const std::string id = first_of({aws_.image_id, value_of(template_, "ImageId")});
    if (id.empty()) return refused(BadConfiguration, "the launch template has no image; give an imageId");
    const Document image =
        WEIR_TRY(api_.call({"DescribeImages", {{"ImageId.1", id}}}, deadline_))["imagesSet"].first();
    if (!image)
      return refused(BadConfiguration, "{} has no image {} that this account can use", aws_.region, id);
    const Architecture architecture =
        image["architecture"].text() == "arm64" ? Architecture::Arm64 : Architecture::Amd64;
    for (const InstanceType& type : group_.instance_types) {
      if (type.architecture != architecture) {
        return refused(BadConfiguration,
                       "the image {} is for {}, but {} is {}; give that type a group of its own", id,
                       architecture, type.name, type.architecture);
      }
    }
    Labels sizes;
    for (const Document& mapping : image["blockDeviceMapping"].children()) {
      if (mapping["ebs"]) sizes[mapping["deviceName"].text()] = mapping["ebs"]["volumeSize"].text();
    }
    lay_over(details_, {{detail::kImage, id},
                        {detail::kRootDevice, image["rootDeviceName"].text()},
                        {detail::kImageVolumes, form_encoded(sizes)}});
    return {};
  }

  /// Of several in one zone, the one with the most free addresses.
  Outcome<> resolve_subnets() {
    Parameters wanted;
    put(wanted, "SubnetId.1", value_of(template_, "NetworkInterface.1.SubnetId"));
    put_list(wanted, "SubnetId", aws_.subnet_ids);
    if (wanted.empty()) wanted = filters({{"default-for-az", {"true"}}});
    auto subnets = WEIR_TRY(api_.describe({"DescribeSubnets", wanted}, "subnetSet", deadline_));
    if (subnets.empty())
      return refused(BadConfiguration, "{} has no default VPC; list subnetIds", aws_.region);
    sort_by_most(subnets, "availableIpAddressCount");
    for (const Document& subnet : subnets)
      subnets_by_zone_.emplace(subnet["availabilityZone"].text(), subnet["subnetId"].text());
    return {};
  }

  Offer offer(const InstanceType& type, Purchase purchase, const std::string& zone) const {
    Offer offer{.type = type, .purchase = purchase, .zone = zone, .details = details_};
    offer.details[detail::kSubnet] = subnets_by_zone_.at(zone);
    return offer;
  }

  Outcome<> add_market_offers() {
    std::vector<std::string> names;
    for (const InstanceType& type : group_.instance_types) names.push_back(type.name);
    Action action{"DescribeInstanceTypeOfferings", filters({{"instance-type", names}})};
    action.parameters["LocationType"] = "availability-zone";
    std::set<std::pair<std::string, std::string>> sold;
    for (const Document& each : WEIR_TRY(api_.describe(action, "instanceTypeOfferingSet", deadline_)))
      sold.emplace(each["instanceType"].text(), each["location"].text());

    for (const InstanceType& type : group_.instance_types) {
      for (const Purchase purchase : group_.purchase) {
        for (const auto& [zone, subnet] : subnets_by_zone_) {
          if (!is_reserved(purchase) && sold.contains({type.name, zone}))
            offers_.push_back(offer(type, purchase, zone));
        }
      }
    }
    return {};
  }

  /// Of several that would make the same offer, the one with the most room.
  Outcome<> add_reserved_offers() {
    std::vector<Document> reservations;
    // One by one, since EC2 fails a whole call for a reservation that has expired and been forgotten.
    for (const std::string& id : reservation_ids_) {
      Action action{"DescribeCapacityReservations"};
      put_list(action.parameters, "CapacityReservationId", std::vector{id});
      const auto found = api_.describe(action, "capacityReservationSet", deadline_);
      if (found) {
        reservations.insert(reservations.end(), found->begin(), found->end());
      } else if (found.error().code != "InvalidCapacityReservationId.NotFound") {
        return Failed(found.error());
      }
    }
    sort_by_most(reservations, "availableInstanceCount");
    std::set<std::string> keys;
    for (const Document& reservation : reservations) {
      if (std::ranges::count(kUsableReservationStates, reservation["state"].text()) == 0) continue;
      Offer offer = WEIR_TRY(offer_in(reservation));
      if (keys.insert(offer.key()).second) offers_.push_back(std::move(offer));
    }
    return {};
  }

  Outcome<Offer> offer_in(const Document& reservation) const {
    const std::string id = reservation["capacityReservationId"].text();
    const std::string zone = reservation["availabilityZone"].text();
    const std::string type_name = reservation["instanceType"].text();
    const Purchase purchase = purchase_of(reservation);
    const auto type = std::ranges::find(group_.instance_types, type_name, &InstanceType::name);
    if (type == group_.instance_types.end())
      return refused(BadConfiguration, "{} is for {}; list that under instanceTypes", id, type_name);
    if (std::ranges::count(group_.purchase, purchase) == 0)
      return refused(BadConfiguration, "{} is of the kind {}; list that under purchase", id, purchase);
    if (!subnets_by_zone_.contains(zone))
      return refused(BadConfiguration, "{} is in {}; list a subnet there under subnetIds", id, zone);

    Offer reserved = offer(*type, purchase, zone);
    reserved.details[detail::kReservation] = id;
    if (reservation["state"].text() == "scheduled") reserved.opens_at = reservation["startDate"].time();
    reserved.closes_at = reclaimed_at(reservation);
    return reserved;
  }

  Api& api_;
  const NodeGroupSpec& group_;
  const AwsSettings& aws_;
  Deadline deadline_;
  std::vector<std::string> reservation_ids_ = aws_.capacity_reservation_ids;
  Parameters template_;
  /// Those that all the offers share.
  Labels details_;
  Labels subnets_by_zone_;
  std::vector<Offer> offers_;
};

}  // namespace

Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline) {
  return Survey(api, group, deadline).offers();
}

}  // namespace weir::providers::aws
