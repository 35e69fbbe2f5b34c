#pragma once

// How another system's resources are kept as native ones.
//
// A resource's spec is the only truth about what Weir does. What its client wrote beyond that, such as a
// setting that Weir has no use for or the spelling of a duration, is a *record* in one of its annotations. So
// there is no second store, and a change through the native API shows in every dialect.

#include "api/call.hpp"
#include "api/dialects/json.hpp"

namespace weir::api {

/// Nothing if the resource has no such record, or one that someone has mangled.
template <class Record>
std::optional<Record> recall(const Labels& annotations) {
  const auto found = annotations.find(std::string(Record::kAnnotation));
  if (found == annotations.end()) return std::nullopt;
  Result<Record> record = manifest::from_json<Record>(found->second);
  return record ? std::optional(*std::move(record)) : std::nullopt;
}

void forget(Metadata& metadata, std::string_view annotation);
void annotate(Metadata& metadata, std::string_view annotation, std::string json,
              const std::vector<std::string>& not_acted_on);

/// The resource's status then lists `not_acted_on`, a line each.
template <class Record>
void remember(Metadata& metadata, const Record& record, const std::vector<std::string>& not_acted_on = {}) {
  annotate(metadata, Record::kAnnotation, manifest::to_json(record), not_acted_on);
}

/// Checked by itself, as `control` needs it.
template <class Spec>
Result<control::Declaration> checked(Declared<Spec> declared) {
  WEIR_TRY(check_annotations(declared.metadata));
  WEIR_TRY(complete(declared.spec));
  return declared;
}

/// All or nothing.
Result<> apply(control::Controller& controller, const Caller& caller,
               std::vector<control::Declaration> declarations);

template <class Spec>
Result<> apply(control::Controller& controller, const Caller& caller, Declared<Spec> declared) {
  return apply(controller, caller, std::vector{WEIR_TRY(checked(std::move(declared)))});
}

/// For a request that a program wrote: errors name the field, and not the line.
template <class T>
Result<T> read_as(const manifest::Value& document) {
  T request{};
  WEIR_TRY(manifest::read(document, request, manifest::Reading::Strict));
  return request;
}

/// With its field in front, for clients that show only the message.
std::string sentence_of(const Error& error);

/// Twelve digits that stand for the installation, where a system expects an account's number.
std::string account_number(const control::State& state);

}  // namespace weir::api
