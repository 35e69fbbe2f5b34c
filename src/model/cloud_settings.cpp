#include "model/cloud_settings.hpp"

namespace weir {

Result<> check(const AwsSettings& aws) {
  if (aws.image_id.empty() && !aws.launch_template)
    return fail_at("spec.aws.imageId", "name an image, or a launchTemplate that has one");
  return {};
}

Result<> check(const GcpSettings& gcp) {
  if (gcp.project.empty()) return fail_at("spec.gcp.project", "name the project");
  if (gcp.zones.empty()) return fail_at("spec.gcp.zones", "list at least one zone");
  if (gcp.image.empty()) return fail_at("spec.gcp.image", "name an image for the boot disk");
  return {};
}

Result<> check(const AlibabaSettings& alibaba) {
  if (alibaba.image_id.empty() && !alibaba.launch_template)
    return fail_at("spec.alibaba.imageId", "name an image, or a launchTemplate that has one");
  return {};
}

Result<> check_extra_params(const Labels& params, ProviderKind /*provider*/) {
  if (params.contains("ClientToken")) return fail_at("spec.extraParams.ClientToken", "Weir sets this itself");
  return {};
}

}  // namespace weir
