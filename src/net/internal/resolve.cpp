#include "net/internal/resolve.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <nss.h>

#include <cstring>
#include <memory>
#include <mutex>

#include "model/text.hpp"

namespace weir::net {
namespace {

Endpoint copy_endpoint(const void* address, socklen_t size) {
  Endpoint endpoint{.size = size};
  std::memcpy(&endpoint.storage, address, size);
  return endpoint;
}

Endpoint ip_endpoint(const std::string& ip, std::uint16_t port) {
  sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(port)};
  if (inet_pton(AF_INET, ip.c_str(), &ipv4.sin_addr) == 1) return copy_endpoint(&ipv4, sizeof(ipv4));
  sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  inet_pton(AF_INET6, ip.c_str(), &ipv6.sin6_addr);
  return copy_endpoint(&ipv6, sizeof(ipv6));
}

Result<std::vector<Endpoint>> look_up(const Address& address) {
  // These two sources are built into glibc. Any other would be loaded from the host, whose glibc need not be
  // the one in a static program.
  static std::once_flag configured;
  std::call_once(configured, [] { __nss_configure_lookup("hosts", "files dns"); });

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (status != 0) {
    return fail(ErrorCode::Unavailable, "{} is in neither /etc/hosts nor DNS ({})", address.host,
                lower(gai_strerror(status)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    endpoints.push_back(copy_endpoint(found->ai_addr, found->ai_addrlen));
  }
  return endpoints;
}

}  // namespace

bool needs_lookup(const Address& address) {
  return !address.is_ip() && !address.is_loopback();
}

Result<std::vector<Endpoint>> resolve(const Address& address) {
  if (needs_lookup(address)) return look_up(address);
  if (address.is_ip()) return std::vector{ip_endpoint(address.host, address.port)};
  return std::vector{ip_endpoint("127.0.0.1", address.port), ip_endpoint("::1", address.port)};
}

}  // namespace weir::net
