#pragma once

#include <initializer_list>
#include <span>

#include "model/instance.hpp"

namespace weir::providers {

/// A provider's error, with what the code around a call needs to tell one from another.
struct Fault : ProviderError {
  /// The vendor's own name for it, if the vendor has answered.
  std::string code;
};

template <class T = void>
using Outcome = std::expected<T, Fault>;

using Failed = std::unexpected<Fault>;

template <class... Args>
Failed refused(Refusal why, fmt::format_string<Args...> message, Args&&... args) {
  return Failed(Fault{{.refusal = why, .message = fmt::format(message, std::forward<Args>(args)...)}});
}

template <class... Args>
Failed unknown(fmt::format_string<Args...> message, Args&&... args) {
  return Failed(Fault{{.message = fmt::format(message, std::forward<Args>(args)...)}});
}

/// A part of a vendor's error codes, and what they mean. With no refusal, the outcome is unknown.
struct Meaning {
  std::string_view part_of_code;
  std::optional<Refusal> refusal;
};

/// The first meaning that fits the code. Failing that the HTTP status decides, and only a client's error that
/// bears a code is a refusal: any other may come from a proxy that had already passed the request on.
Fault vendor_fault(int status, std::string code, std::string_view message, std::span<const Meaning> meanings);

/// For a check that is only there to fail early: passes unless the configuration is certainly wrong.
template <class T>
Outcome<> only_if_misconfigured(const Outcome<T>& outcome) {
  if (outcome || outcome.error().refusal != Refusal::BadConfiguration) return {};
  return Failed(outcome.error());
}

/// A vendor's words, fit for an event or a terminal.
std::string presentable(std::string_view message);

template <class T>
Answer<T> answer(Outcome<T> outcome) {
  if (!outcome) outcome.error().message = presentable(outcome.error().message);
  return outcome;
}

/// Vendors quote requests in their errors.
Fault without_secrets(Fault fault, std::initializer_list<std::string_view> secrets);

}  // namespace weir::providers
