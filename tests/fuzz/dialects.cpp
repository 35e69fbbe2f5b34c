// Other systems' manifests and requests.

#include "api/dialects/pcs/constraints.hpp"
#include "api/dialects/smarter/checks.hpp"
#include "cli/import/determined.hpp"
#include "manifest/file.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

manifest::Value first_document(std::string_view input) {
  auto documents = manifest::read_resources("input", input);
  return documents && !documents->empty() ? std::move(documents->front()) : manifest::Value();
}

template <class T>
Result<T> decoded(const manifest::Value& document) {
  return manifest::decode<T>("input", document, manifest::Reading::Strict);
}

template <class Settings>
bool passes_as(const manifest::Value& document) {
  const Result<Settings> settings = decoded<Settings>(document);
  return settings && api::pcs::check(*settings) && api::pcs::check_whole(*settings);
}

bool pcs(std::string_view input) {
  const manifest::Value document = first_document(input);
  return passes_as<api::pcs::GroupSettings>(document) || passes_as<api::pcs::ClusterSettings>(document) ||
         api::pcs::check_arn(input);
}

template <class Spec>
bool completes_as(const manifest::Value& document) {
  Result<Spec> spec = decoded<Spec>(document);
  return spec && api::smarter::complete(*spec);
}

bool smarter(std::string_view input) {
  const manifest::Value document = first_document(input);
  return completes_as<api::smarter::ComputeSpec>(document) ||
         completes_as<api::smarter::HostSpec>(document) || completes_as<api::smarter::Header>(document);
}

bool determined_import(std::string_view input) {
  const manifest::Value document = first_document(input);
  cli::Settings master(document);
  cli::Imported imported = cli::import_determined(master);
  if (master.error()) return false;
  master.notes();
  for (auto& group : imported.groups) std::ignore = complete(group.spec);
  for (Pool& pool : imported.pools) std::ignore = complete(pool.spec);
  return !imported.pools.empty();
}

}  // namespace

Targets dialect_targets() {
  return {{"pcs", pcs}, {"smarter", smarter}, {"determined_import", determined_import}};
}

}  // namespace weir::fuzz
