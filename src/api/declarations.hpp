#pragma once

// From what a user wrote to what `control` takes.

#include "api/call.hpp"

namespace weir::api {

/// Reads a resource of one known kind, strictly. Errors name `source` and the line.
template <class R>
Result<R> read_resource(std::string_view source, const manifest::Value& document) {
  const auto expect = [&](std::string key, std::string_view wanted) -> Result<> {
    const manifest::Value* given = document.find(key);
    if (given == nullptr || given->text == wanted) return {};
    return manifest::locate(source, document, fail_at(std::move(key), "expected {}", wanted).error());
  };
  WEIR_TRY(expect("apiVersion", kApiVersion));
  WEIR_TRY(expect("kind", R::Spec::kKind));
  R resource = WEIR_TRY(manifest::decode<R>(source, document, manifest::Reading::Strict));
  if (Result<> sound = check_annotations(resource.metadata); !sound)
    return manifest::locate(source, document, std::move(sound).error());
  return resource;
}

/// Reads a Job, checks it by itself, checks that the caller may submit it, and seals its inherited
/// environment.
Result<control::JobRequest> read_job(const Call& call, std::string_view source,
                                     const manifest::Value& document);

/// The same for a resource of any kind. Nothing for a kind that only Weir writes, such as an event: there is
/// nothing in it to apply.
Result<std::optional<control::Declaration>> read_declaration(const Call& call, std::string_view source,
                                                             const manifest::Value& document);

/// Fills in the service's owner and workspace, and checks that the caller may apply it.
Result<> claim_service(const Caller& caller, const control::State& state, Declared<ServiceSpec>& service);

/// Fills in `request.earlier`, if the caller may compare the request with it.
Result<> find_earlier(store::Store& store, const Caller& caller, control::JobRequest& request);

}  // namespace weir::api
