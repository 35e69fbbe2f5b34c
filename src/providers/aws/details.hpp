#pragma once

// The keys of `Offer::details`. They are stored with each launch, so they must not change.

namespace weir::providers::aws::detail {

inline constexpr const char* kSubnet = "subnet";
inline constexpr const char* kReservation = "reservation";
inline constexpr const char* kImage = "image";
inline constexpr const char* kRootDevice = "rootDevice";
/// The size of each of the image's EBS volumes by its device, encoded as a form.
inline constexpr const char* kImageVolumes = "imageVolumes";
inline constexpr const char* kTemplateId = "templateId";
inline constexpr const char* kTemplateVersion = "templateVersion";
/// What that version holds, as the form of a request.
inline constexpr const char* kTemplateData = "templateData";

}  // namespace weir::providers::aws::detail
