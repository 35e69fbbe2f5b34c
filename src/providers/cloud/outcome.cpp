#include "providers/cloud/outcome.hpp"

#include "model/text.hpp"
#include "net/url.hpp"

namespace weir::providers {
namespace {

std::optional<Refusal> refusal_by_status(int status) {
  if (status == 401 || status == 403) return Refusal::Denied;
  if (status == 429) return Refusal::Throttled;
  if (status == 400 || status == 404) return Refusal::BadConfiguration;
  return std::nullopt;
}

void hide(std::string& text, std::string_view secret) {
  constexpr std::string_view kHidden = "[hidden]";
  if (secret.empty()) return;
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += kHidden.size())
    text.replace(at, secret.size(), kHidden);
}

}  // namespace

Fault vendor_fault(int status, std::string code, std::string_view message,
                   std::span<const Meaning> meanings) {
  if (code.empty()) return unknown("an unreadable reply with the HTTP status {}", status).error();
  const auto meaning =
      std::ranges::find_if(meanings, [&](const Meaning& each) { return code.contains(each.part_of_code); });
  return {{.refusal = meaning != meanings.end() ? meaning->refusal : refusal_by_status(status),
           .message = fmt::format("{}: {}", code, message)},
          std::move(code)};
}

std::string presentable(std::string_view message) {
  constexpr std::size_t kLongest = 600;
  return printable(message.substr(0, kLongest)) + (message.size() > kLongest ? "..." : "");
}

Fault without_secrets(Fault fault, std::initializer_list<std::string_view> secrets) {
  for (const std::string_view secret : secrets) {
    hide(fault.message, secret);
    hide(fault.message, net::percent_encode(secret));
  }
  return fault;
}

}  // namespace weir::providers
