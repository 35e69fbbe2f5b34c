#include "providers/cloud/signing.hpp"

#include <ranges>

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::providers {

std::string Post::url() const {
  return fmt::format("{}{}{}{}", endpoint.print(), path, query.empty() ? "" : "?", form_encoded(query));
}

std::string Post::header_names() const {
  return join(std::views::keys(headers), ";");
}

std::string Post::digest() const {
  std::string header_lines;
  for (const auto& [name, value] : headers) header_lines += fmt::format("{}:{}\n", name, value);
  return auth::sha256_hex(fmt::format("{}\n{}{}\n{}\n{}\n{}\n{}", method, endpoint.prefix, path,
                                      form_encoded(query), header_lines, header_names(),
                                      auth::sha256_hex(body)));
}

}  // namespace weir::providers
