#pragma once

// TensorFusion's GPUNodeClass, as it is written and read back. It is a NodeClass.

#include "manifest/value.hpp"
#include "model/node_class.hpp"

namespace weir::api::tensorfusion {

inline constexpr std::string_view kApiVersion = "tensor-fusion.ai/v1";

struct Selector {
  std::string id;
  std::string name;
  Labels tags;

  static void describe(auto& field) {
    field("id", &Selector::id, "What Weir goes by.");
    field("name", &Selector::name, "Serves only for a launch template.");
    field("tags", &Selector::tags, "Kept.");
  }
};

enum class ImageType : std::uint8_t { Private, Public, System };
constexpr auto names(ImageType /*tag*/) {
  return words("Private", "Public", "System");
}

struct MetadataOptions {
  std::optional<bool> has_endpoint;
  std::optional<bool> has_ipv6;
  std::optional<int> hop_limit;
  std::string tokens;

  static void describe(auto& field) {
    field("httpEndpoint", &MetadataOptions::has_endpoint, "Weir's nodes always have it.");
    field("httpProtocolIPv6", &MetadataOptions::has_ipv6, "Kept.");
    field("httpPutResponseHopLimit", &MetadataOptions::hop_limit, "From 1 to 64.");
    field("httpTokens", &MetadataOptions::tokens, "On AWS, Weir's nodes always require them.");
  }
};

struct Ebs {
  std::string size;
  std::string type;
  std::optional<bool> is_deleted;
  std::optional<bool> is_encrypted;

  static void describe(auto& field) {
    field("volumeSize", &Ebs::size, "Such as 100Gi. A bare number is in GiB.");
    field("volumeType", &Ebs::type, "In the cloud's own words.");
    field("deleteOnTermination", &Ebs::is_deleted, "Weir always deletes it.");
    field("encrypted", &Ebs::is_encrypted, "Default true.");
  }
};

struct BlockDevice {
  std::string device;
  Ebs ebs;

  static void describe(auto& field) {
    field("deviceName", &BlockDevice::device, "Such as /dev/xvda.", Use::Required);
    field("ebs", &BlockDevice::ebs, "The volume.");
  }
};

struct ClassSpec {
  static constexpr std::string_view kKind = "GPUNodeClass";

  std::optional<Selector> launch_template;
  std::optional<ImageType> image_type;
  std::vector<Selector> images;
  std::vector<Selector> security_groups;
  std::vector<Selector> subnets;
  std::string instance_profile;
  Labels tags;
  std::string user_data;
  std::optional<MetadataOptions> metadata_options;
  std::vector<BlockDevice> block_devices;

  static void describe(auto& field) {
    field("launchTemplate", &ClassSpec::launch_template, "What the other settings are laid over.");
    field("osImageType", &ClassSpec::image_type, "Kept. An id finds an image of any type.");
    field("osImageSelectorTerms", &ClassSpec::images, "The first with an id is used.");
    field("securityGroupSelectorTerms", &ClassSpec::security_groups, "All with an id are used.");
    field("subnetSelectorTerms", &ClassSpec::subnets, "Likewise. Each is a zone to buy in.");
    field("instanceProfile", &ClassSpec::instance_profile, "On Alibaba Cloud, the RAM role.");
    field("tags", &ClassSpec::tags, "For instances.");
    field("userData", &ClassSpec::user_data,
          "A script for a node's first boot. Any user of Weir can read it.");
    field("metadataOptions", &ClassSpec::metadata_options, "Of the metadata service.");
    field("blockDeviceMappings", &ClassSpec::block_devices, "The node's volumes.");
  }
};

/// Kubernetes' own, so that what kubectl prints can be applied.
struct ObjectMeta {
  std::string name;
  Labels labels;
  Labels annotations;
  std::string uid;
  std::optional<Time> created_at;
  std::optional<manifest::Value> ignored;

  static void describe(auto& field) {
    field("name", &ObjectMeta::name, "What a group gives as its nodeClass.", Use::Required);
    field("labels", &ObjectMeta::labels, "Free keys and values.");
    field("annotations", &ObjectMeta::annotations, "Likewise.");
    field("uid", &ObjectMeta::uid, "Never used twice.", Use::ReadOnly);
    field("creationTimestamp", &ObjectMeta::created_at, "When it was first applied.", Use::ReadOnly);
    for (const char* name : {"resourceVersion", "generation", "finalizers", "managedFields"})
      field(name, &ObjectMeta::ignored, "Kubernetes sets this, and Weir does not.", Use::ReadOnly);
  }
};

struct GpuNodeClass {
  using Spec = ClassSpec;

  std::string api_version{kApiVersion};
  std::string kind{ClassSpec::kKind};
  ObjectMeta metadata;
  ClassSpec spec;
  NodeClassStatus status;

  static void describe(auto& field) {
    field("apiVersion", &GpuNodeClass::api_version, "Always tensor-fusion.ai/v1.", Use::Required);
    field("kind", &GpuNodeClass::kind, ClassSpec::kKind, Use::Required);
    field("metadata", &GpuNodeClass::metadata, "What it is called.", Use::Required);
    field("spec", &GpuNodeClass::spec, "What is wanted.");
    field("status", &GpuNodeClass::status, "What Weir has observed.", Use::ReadOnly);
  }
};

}  // namespace weir::api::tensorfusion
