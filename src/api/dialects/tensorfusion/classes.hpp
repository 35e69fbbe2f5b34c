#pragma once

#include "api/dialects/tensorfusion/manifest.hpp"
#include "api/dialects/translation.hpp"

namespace weir::api::tensorfusion {

/// For admins.
Result<control::Declaration> translate(const Caller& caller, const GpuNodeClass& given);

/// Any NodeClass reads as one: as it was written, unless it has been changed since.
Result<GpuNodeClass> find_class(const Call& call, const control::State& state, std::string_view name);
std::vector<GpuNodeClass> list_classes(const Call& call, const control::State& state);

Result<> remove_class(const Call& call, control::Controller& controller, std::string_view name);

}  // namespace weir::api::tensorfusion
