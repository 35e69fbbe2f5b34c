#include "cli/kinds.hpp"

#include "cli/client.hpp"
#include "cli/foreign_tables.hpp"
#include "cli/tables.hpp"
#include "cli/workload_tables.hpp"
#include "model/plural.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

template <class R>
Result<Table> tabulate_values(std::span<const manifest::Value> items, Format format) {
  std::vector<R> resources;
  for (const manifest::Value& item : items) resources.push_back(WEIR_TRY(Client::decode<R>(item)));
  if constexpr (std::same_as<R, JobResource>) {
    if (format == Format::Csv) return job_records(resources);
  }
  return tabulate(std::span<const R>(resources));
}

template <class R>
constexpr Kind kind_of(std::string_view all_parameter = {}, std::string_view all_value = {}) {
  return {.name = R::Spec::kKind,
          .api_version = [] { return R{}.api_version; },
          .tabulate = tabulate_values<R>,
          .schema = manifest::schema_of<R>,
          .all_parameter = all_parameter,
          .all_value = all_value};
}

constexpr std::array kKinds{kind_of<PoolResource>(),
                            kind_of<NodeGroupResource>("all", "true"),
                            kind_of<NodeClassResource>(),
                            kind_of<OfferResource>("all", "true"),
                            kind_of<NodeResource>("all", "true"),
                            kind_of<JobResource>("all", "true"),
                            kind_of<TemplateResource>(),
                            kind_of<ServiceResource>(),
                            kind_of<SecretResource>(),
                            kind_of<WorkspaceResource>(),
                            kind_of<UserResource>(),
                            kind_of<EventResource>("after", "0"),
                            kind_of<WebhookResource>(),
                            kind_of<KeyResource>(),
                            kind_of<JoinTokenResource>(),
                            kind_of<api::smarter::Compute>(),
                            kind_of<api::smarter::Host>(),
                            kind_of<api::tensorfusion::GpuNodeClass>()};

}  // namespace

std::string Kind::collection() const {
  return plural(lower(name));
}

std::span<const Kind> all_kinds() {
  return kKinds;
}

Checked<const Kind*> find_kind(std::string_view word) {
  std::string wanted = lower(word);
  std::erase(wanted, '-');
  std::vector<std::string> collections;
  for (const Kind& kind : kKinds) {
    collections.push_back(kind.collection());
    if (wanted == collections.back() || wanted == lower(kind.name)) return &kind;
  }
  return wrong_usage("unknown kind {}; the kinds are {}", in_quotes(word), join(collections, ", "));
}

}  // namespace weir::cli
