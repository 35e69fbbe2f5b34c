#include "providers/cloud/http.hpp"

#include <curl/curl.h>

#include <memory>

#include "model/text.hpp"
#include "model/version.hpp"
#include "os/environment.hpp"

namespace weir::providers {
namespace {

/// A page of Google's price list is about a sixth of this.
constexpr Bytes kLargestReply = mebibytes(32);
constexpr Duration kConnectTimeout = 10s;
constexpr Duration kMetadataTimeout = 2s;

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

std::size_t append_to_body(const char* data, std::size_t /*one*/, std::size_t size, std::string* body) {
  if (std::cmp_greater(body->size() + size, kLargestReply.units())) return 0;
  body->append(data, size);
  return size;
}

HeaderList header_list(const Labels& headers) {
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const auto& [name, value] : headers) {
    std::string line = fmt::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
    list = curl_slist_append(list, line.c_str());
  }
  return {list, curl_slist_free_all};
}

/// Each request gets a connection of its own. On a reused one that dies, libcurl would send the request again
/// unasked, and the second copy's refusal would hide that the first had an effect.
Handle new_handle() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  Handle handle(curl_easy_init(), curl_easy_cleanup);
  ensure(kStarted == CURLE_OK && handle, "libcurl starts");
  return handle;
}

}  // namespace

std::string_view origin_of(std::string_view url) {
  return url.substr(0, url.find_first_of("/?", std::string_view("https://").size()));
}

Outcome<HttpReply> send(const HttpRequest& request, Deadline deadline) {
  const Duration patience =
      request.is_for_metadata ? std::min(deadline.left(), kMetadataTimeout) : deadline.left();
  // To libcurl, no time at all means no limit.
  if (patience == 0ms) return unknown("no time was left to call {}", origin_of(request.url));

  const HeaderList headers = header_list(request.headers);
  const std::string ca_file =
      request.ca_file.empty() ? os::environment_variable("SSL_CERT_FILE").value_or("") : request.ca_file;
  HttpReply reply;
  const Handle handle = new_handle();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, fmt::format("weir/{}", version()).c_str());
  set(CURLOPT_ACCEPT_ENCODING, "gzip");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, long{patience.count()});
  set(CURLOPT_CONNECTTIMEOUT_MS, long{kConnectTimeout.count()});
  // Otherwise a timeout still waits for a name server that is silent.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_WRITEFUNCTION, append_to_body);
  set(CURLOPT_WRITEDATA, &reply.body);
  if (request.method == "POST" || request.method == "PUT") set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (request.is_for_metadata) set(CURLOPT_PROXY, "");
  if (!ca_file.empty()) set(CURLOPT_CAINFO, ca_file.c_str());

  const CURLcode result = curl_easy_perform(handle.get());
  if (result == CURLE_WRITE_ERROR)
    return unknown("the reply from {} is larger than {}", origin_of(request.url), kLargestReply);
  if (result != CURLE_OK)
    return unknown("no reply from {}: {}", origin_of(request.url), curl_easy_strerror(result));
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(handle.get(), CURLH_HEADER, -1, header)) != nullptr;)
    reply.headers[lower(header->name)] = header->value;
  return reply;
}

Outcome<std::string> ask_metadata(HttpRequest request, Deadline deadline) {
  request.is_for_metadata = true;
  const HttpReply reply = WEIR_TRY(send(request, deadline));
  if (reply.is_ok()) return std::string(trim(reply.body));
  return unknown("{} answered with the HTTP status {}", origin_of(request.url), reply.status);
}

}  // namespace weir::providers
