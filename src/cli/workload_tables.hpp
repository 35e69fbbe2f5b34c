#pragma once

// The columns that templates, services and secrets are shown with.

#include "cli/output.hpp"
#include "model/secret.hpp"
#include "model/service.hpp"
#include "model/template.hpp"
#include "model/webhook.hpp"

namespace weir::cli {

Table tabulate(std::span<const TemplateResource> templates);
Table tabulate(std::span<const ServiceResource> services);
Table tabulate(std::span<const SecretResource> secrets);
Table tabulate(std::span<const WebhookResource> webhooks);

}  // namespace weir::cli
