#include "engines/kubernetes/carrier.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "model/text.hpp"
#include "model/version.hpp"

namespace weir::engines::kubernetes {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

/// What a transfer and the carrier's thread share.
struct Passage {
  std::shared_ptr<const Access> access;
  Request request;

  std::mutex mutex;
  std::condition_variable changed;
  net::Exchange::Progress progress;
  bool is_paused = false;

  // For the carrier's thread alone.
  net::Response arriving;
  HeaderList headers{nullptr, curl_slist_free_all};
  HeaderList detour{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> complaint{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{nullptr, curl_easy_cleanup};
};

struct Hub {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  std::mutex mutex;
  /// Those that are new, have room again, or were aborted.
  std::vector<std::shared_ptr<Passage>> touched;
  bool is_closing = false;
};

namespace {

constexpr std::size_t kWindow = 1 << 20;
constexpr long kIdleSeconds = 30;

void touch(Hub& hub, std::shared_ptr<Passage> passage) {
  const std::scoped_lock guard(hub.mutex);
  if (hub.is_closing) return;
  hub.touched.push_back(std::move(passage));
  curl_multi_wakeup(hub.multi.get());
}

/// False if it had ended before.
bool end(Passage& passage, Result<> outcome) {
  const std::scoped_lock guard(passage.mutex);
  if (passage.progress.end) return false;
  passage.progress.end = std::move(outcome);
  passage.changed.notify_all();
  return true;
}

bool has_ended(Passage& passage) {
  const std::scoped_lock guard(passage.mutex);
  return passage.progress.end.has_value();
}

void finish(Passage& passage, Result<> outcome) {
  if (end(passage, std::move(outcome)) && passage.request.wake) passage.request.wake();
}

std::size_t take_header(const char* data, std::size_t /*one*/, std::size_t size, Passage* passage) {
  const std::string_view line = trim({data, size});
  net::Response& head = passage->arriving;
  if (line.starts_with("HTTP/")) {
    head = {.status = static_cast<int>(parse_integer(line.substr(line.find(' ') + 1, 3)).value_or(0))};
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    head.headers.add(std::string(line.substr(0, colon)), std::string(trim(line.substr(colon + 1))));
  } else if (line.empty() && head.status >= 200) {
    {
      const std::scoped_lock guard(passage->mutex);
      passage->progress.head = head;
    }
    passage->changed.notify_all();
    if (passage->request.wakes_eagerly) passage->request.wake();
  }
  return size;
}

std::size_t take_body(const char* data, std::size_t /*one*/, std::size_t size, Passage* passage) {
  std::unique_lock lock(passage->mutex);
  std::string& body = passage->progress.body;
  const bool is_full = passage->is_paused = body.size() >= kWindow;
  const bool is_news = is_full || (body.empty() && passage->request.wakes_eagerly);
  if (!is_full) body.append(data, size);
  lock.unlock();
  passage->changed.notify_all();
  if (is_news && passage->request.wake) passage->request.wake();
  return is_full ? CURL_WRITEFUNC_PAUSE : size;
}

HeaderList header_list(const Request& request, const Identity& identity) {
  net::Headers headers = request.headers;
  if (!identity.token.empty()) headers.add("Authorization", "Bearer " + identity.token);
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  // Or libcurl makes one up.
  if (!headers.find("Content-Type")) list = curl_slist_append(list, "Content-Type:");
  for (const auto& [name, value] : headers.fields) {
    std::string line = value.empty() ? name + ';' : fmt::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
    list = curl_slist_append(list, line.c_str());
  }
  return {list, curl_slist_free_all};
}

void prepare(Passage& passage) {
  const Access& access = *passage.access;
  const Request& request = passage.request;
  passage.handle.reset(curl_easy_init());
  ensure(passage.handle != nullptr, "libcurl makes a handle");
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(passage.handle.get(), option, value);
  };
  const auto set_pem = [&](CURLoption option, std::string pem) {
    curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  };

  net::Url url = access.server;
  if (!access.server_name.empty()) {
    url.address.host = access.server_name;
    passage.detour.reset(curl_slist_append(nullptr, ("::" + access.server.address.print()).c_str()));
    set(CURLOPT_CONNECT_TO, passage.detour.get());
  }
  set(CURLOPT_URL, (url.print() + request.target).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // With HTTP/2, one reader that is slow or one connection that is dead would hold up all.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  if (!access.proxy.empty()) set(CURLOPT_PROXY, access.proxy.c_str());
  if (access.proxy.empty() && access.server.address.is_loopback()) set(CURLOPT_PROXY, "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);

  if (!access.authority.empty() || access.skips_verification) {
    set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  set_pem(CURLOPT_CAINFO_BLOB, access.authority);
  set_pem(CURLOPT_SSLCERT_BLOB, access.identity.certificate);
  set_pem(CURLOPT_SSLKEY_BLOB, access.identity.key);
  set(CURLOPT_SSL_VERIFYPEER, access.skips_verification ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, access.skips_verification ? 0L : 2L);

  passage.headers = header_list(request, access.identity);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, passage.headers.get());
  set(CURLOPT_USERAGENT, fmt::format("weir/{}", version()).c_str());
  if (request.method != "GET" || !request.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }

  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise a timeout still waits for a name server that is silent.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, long{request.timeout.count()});
  if (!request.is_endless) set(CURLOPT_TIMEOUT_MS, long{request.timeout.count()});
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, kIdleSeconds);
  set(CURLOPT_TCP_KEEPINTVL, kIdleSeconds / 3);
  set(CURLOPT_MAXAGE_CONN, kIdleSeconds);
  set(CURLOPT_FRESH_CONNECT, request.is_once ? 1L : 0L);
  set(CURLOPT_ERRORBUFFER, passage.complaint.data());
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &passage);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &passage);
}

Result<> outcome_of(const Passage& passage, CURLcode code) {
  if (code == CURLE_OK) return {};
  const std::string_view complaint = passage.complaint.data();
  return fail(ErrorCode::Unavailable, "no reply from {}: {}", passage.access->server.print(),
              complaint.empty() ? curl_easy_strerror(code) : complaint);
}

void carry(Hub& hub) {
  CURLM* multi = hub.multi.get();
  std::map<CURL*, std::shared_ptr<Passage>> active;
  const auto drop = [&](CURL* handle) {
    const auto held = active.extract(handle);
    if (held.empty()) return;
    curl_multi_remove_handle(multi, handle);
    held.mapped()->handle.reset();
  };
  for (bool is_closing = false; !is_closing;) {
    curl_multi_poll(multi, nullptr, 0, static_cast<int>(Duration(1min).count()), nullptr);
    std::unique_lock lock(hub.mutex);
    is_closing = hub.is_closing;
    const auto touched = std::exchange(hub.touched, {});
    lock.unlock();
    for (const std::shared_ptr<Passage>& passage : touched) {
      if (has_ended(*passage)) {
        drop(passage->handle.get());
      } else if (passage->handle) {
        curl_easy_pause(passage->handle.get(), CURLPAUSE_CONT);
      } else {
        prepare(*passage);
        active.emplace(passage->handle.get(), passage);
        curl_multi_add_handle(multi, passage->handle.get());
      }
    }
    int count = 0;
    curl_multi_perform(multi, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi, &count)) {
      Passage& passage = *active.at(done->easy_handle);
      finish(passage, outcome_of(passage, done->data.result));
      drop(done->easy_handle);
    }
  }
  while (!active.empty()) {
    finish(*active.begin()->second, fail(ErrorCode::Unavailable, "the pool's engine was closed"));
    drop(active.begin()->first);
  }
}

}  // namespace

Transfer::Progress Transfer::take() {
  std::unique_lock lock(passage_->mutex);
  Progress& held = passage_->progress;
  Progress taken{.head = held.head, .body = std::exchange(held.body, {}), .end = held.end};
  const bool was_paused = std::exchange(passage_->is_paused, false);
  lock.unlock();
  if (was_paused) touch(*hub_, passage_);
  return taken;
}

Transfer::Progress Transfer::wait() {
  std::unique_lock lock(passage_->mutex);
  passage_->changed.wait(lock, [&] { return !passage_->progress.body.empty() || passage_->progress.end; });
  lock.unlock();
  return take();
}

void Transfer::await_head(Duration patience) {
  std::unique_lock lock(passage_->mutex);
  passage_->changed.wait_for(lock, patience,
                             [&] { return passage_->progress.head || passage_->progress.end; });
}

void Transfer::abort() {
  if (end(*passage_, fail(ErrorCode::Unavailable, "the request was given up"))) touch(*hub_, passage_);
}

Carrier::Carrier() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  hub_ = std::make_shared<Hub>();
  ensure(kStarted == CURLE_OK && hub_->multi, "libcurl starts");
  thread_.post([hub = hub_] { carry(*hub); });
}

Carrier::~Carrier() {
  const std::scoped_lock guard(hub_->mutex);
  hub_->is_closing = true;
  curl_multi_wakeup(hub_->multi.get());
}

std::unique_ptr<Transfer> Carrier::open(std::shared_ptr<const Access> access, Request request) {
  const auto passage = std::make_shared<Passage>();
  passage->access = std::move(access);
  passage->request = std::move(request);
  touch(*hub_, passage);
  return std::make_unique<Transfer>(hub_, passage);
}

}  // namespace weir::engines::kubernetes
