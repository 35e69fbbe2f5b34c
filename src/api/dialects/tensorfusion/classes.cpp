#include "api/dialects/tensorfusion/classes.hpp"

#include "control/lookup.hpp"
#include "control/views.hpp"
#include "model/text.hpp"

namespace weir::api::tensorfusion {
namespace {

using Lines = std::vector<std::string>;

struct Record : ClassSpec {
  static constexpr std::string_view kAnnotation = "weir/tensorfusion-class";
};

Lines ids_of(const std::vector<Selector>& terms, std::string_view field, Lines& unused) {
  Lines ids;
  for (const Selector& term : terms) {
    if (!term.id.empty()) ids.push_back(term.id);
  }
  if (ids.size() < terms.size())
    unused.push_back(fmt::format("{}: a term without an id selects nothing", field));
  return ids;
}

Result<Volume> volume_for(const BlockDevice& mapping, const std::string& field, Lines& unused) {
  const Ebs& ebs = mapping.ebs;
  Volume volume{.device = mapping.device, .type = ebs.type, .encrypted = ebs.is_encrypted.value_or(true)};
  if (ebs.is_deleted == false)
    unused.push_back(field + ".ebs.deleteOnTermination: nothing of a node outlives it");
  if (ebs.size.empty()) return volume;
  const Result<Bytes> size = parse<Bytes>(parse_integer(ebs.size) ? ebs.size + "Gi" : ebs.size);
  if (!size) return fail_at(fmt::format("spec.{}.ebs.volumeSize", field), "{}", size.error().message);
  volume.size = gibibytes((size->units() - 1) / gibibytes(1).units() + 1);
  return volume;
}

void note_metadata_options(const MetadataOptions& options, Lines& unused) {
  if (options.has_endpoint == false)
    unused.emplace_back("metadataOptions.httpEndpoint: a node needs the metadata service");
  if (options.has_ipv6 == true)
    unused.emplace_back("metadataOptions.httpProtocolIPv6: set this in a group's extraParams");
  if (!options.tokens.empty() && options.tokens != "required")
    unused.emplace_back("metadataOptions.httpTokens: Weir decides this");
}

std::string script_in(const std::string& user_data, Lines& unused) {
  if (user_data.starts_with("#cloud-config") || user_data.starts_with("MIME-Version") ||
      user_data.starts_with("Content-Type")) {
    unused.emplace_back("userData: only a script is run, and this is for cloud-init");
    return "";
  }
  if (user_data.contains("__GPU_NODE_RESOURCE_NAME__"))
    unused.emplace_back("userData: __GPU_NODE_RESOURCE_NAME__ is not replaced");
  return user_data;
}

Result<NodeClassSpec> to_native(const ClassSpec& given, Lines& unused) {
  NodeClassSpec spec{
      .subnet_ids = ids_of(given.subnets, "subnetSelectorTerms", unused),
      .security_group_ids = ids_of(given.security_groups, "securityGroupSelectorTerms", unused),
      .instance_profile = given.instance_profile,
      .tags = given.tags,
      .startup_script = script_in(given.user_data, unused)};
  const Lines images = ids_of(given.images, "osImageSelectorTerms", unused);
  if (!images.empty()) spec.image_id = images.front();
  if (images.size() > 1) unused.emplace_back("osImageSelectorTerms: only the first with an id is used");
  if (given.image_type) unused.emplace_back("osImageType: an id finds an image of any type");

  const Selector chosen = given.launch_template.value_or(Selector{});
  if (!chosen.id.empty() || !chosen.name.empty()) {
    spec.launch_template = {.id = chosen.id, .name = chosen.id.empty() ? chosen.name : ""};
  } else if (!chosen.tags.empty()) {
    unused.emplace_back("launchTemplate: tags select nothing; give its id or its name");
  }
  for (const BlockDevice& mapping : given.block_devices)
    spec.volumes.push_back(
        WEIR_TRY(volume_for(mapping, fmt::format("blockDeviceMappings[{}]", spec.volumes.size()), unused)));
  if (given.metadata_options) {
    spec.metadata_hop_limit = given.metadata_options->hop_limit;
    note_metadata_options(*given.metadata_options, unused);
  }
  return spec;
}

ClassSpec from_native(const NodeClassSpec& native) {
  ClassSpec spec{
      .instance_profile = native.instance_profile, .tags = native.tags, .user_data = native.startup_script};
  if (const auto& chosen = native.launch_template)
    spec.launch_template = {.id = chosen->id, .name = chosen->name};
  if (!native.image_id.empty()) spec.images = {{.id = native.image_id}};
  for (const std::string& id : native.security_group_ids) spec.security_groups.push_back({.id = id});
  for (const std::string& id : native.subnet_ids) spec.subnets.push_back({.id = id});
  if (native.metadata_hop_limit)
    spec.metadata_options = MetadataOptions{.hop_limit = native.metadata_hop_limit};
  for (const Volume& each : native.volumes) {
    spec.block_devices.push_back({.device = each.device,
                                  .ebs = {.size = each.size ? to_text(*each.size) : "",
                                          .type = each.type,
                                          .is_encrypted = each.encrypted.value_or(false)}});
  }
  return spec;
}

GpuNodeClass as_manifest(const control::State& state, const NodeClass& native) {
  const Record written = recall<Record>(native.metadata.annotations).value_or(Record{});
  Lines unused;
  const bool is_as_written = to_native(written, unused) == native.spec;
  Metadata metadata = native.metadata;
  forget(metadata, Record::kAnnotation);
  return {.metadata = {.name = metadata.name,
                       .labels = metadata.labels,
                       .annotations = metadata.annotations,
                       .uid = metadata.uid,
                       .created_at = metadata.created_at},
          .spec = is_as_written ? static_cast<const ClassSpec&>(written) : from_native(native.spec),
          .status = control::present(state, native).status};
}

}  // namespace

Result<control::Declaration> translate(const Caller& caller, const GpuNodeClass& given) {
  WEIR_TRY(authorize(caller, Right::admin()));
  NodeClass native{.metadata = {.name = given.metadata.name,
                                .labels = given.metadata.labels,
                                .annotations = given.metadata.annotations}};
  Lines unused;
  native.spec = WEIR_TRY(to_native(given.spec, unused));
  remember(native.metadata, Record{given.spec}, unused);
  return checked(std::move(native));
}

Result<GpuNodeClass> find_class(const Call& /*call*/, const control::State& state, std::string_view name) {
  return as_manifest(state, *WEIR_TRY(control::find_named(state.configuration.node_classes, name)));
}

std::vector<GpuNodeClass> list_classes(const Call& /*call*/, const control::State& state) {
  std::vector<GpuNodeClass> classes;
  for (const auto& [name, each] : state.configuration.node_classes)
    classes.push_back(as_manifest(state, each));
  return classes;
}

Result<> remove_class(const Call& call, control::Controller& controller, std::string_view name) {
  WEIR_TRY(authorize(call.caller, Right::admin()));
  return controller.remove(call.actor(), control::Deletable::NodeClass, name);
}

}  // namespace weir::api::tensorfusion
