#pragma once

#include <mutex>

#include "engines/kubernetes/carrier.hpp"

namespace weir::engines::kubernetes {

struct Kind {
  std::string_view api;
  std::string_view plural;
  bool is_namespaced = true;
};

inline constexpr Kind kJobs{"/apis/batch/v1", "jobs"};
inline constexpr Kind kDeployments{"/apis/apps/v1", "deployments"};
inline constexpr Kind kPods{"/api/v1", "pods"};
inline constexpr Kind kSecrets{"/api/v1", "secrets"};
inline constexpr Kind kServices{"/api/v1", "services"};
inline constexpr Kind kClaims{"/api/v1", "persistentvolumeclaims"};
inline constexpr Kind kEvents{"/api/v1", "events"};
inline constexpr Kind kAllPods{"/api/v1", "pods", false};
inline constexpr Kind kNodes{"/api/v1", "nodes", false};

/// Some objects of one kind. The selectors are in the API's syntax.
struct Selection {
  Kind kind;
  std::string labels;
  std::string fields;
};

struct Deletion {
  /// If set, it is a Conflict for the object to have another.
  std::string uid;
  std::string version;
  std::optional<std::int64_t> grace_seconds;
};

/// What a reply that is no success stands for. Throttling and the server's own faults are Internal, so
/// Unavailable always means that there was no reply.
Failure failure_of(int status, std::string_view body);

/// Whether no other request would fare better, so that the round is over.
inline bool is_outage(const Error& error) {
  return error.code == ErrorCode::Unavailable || error.code == ErrorCode::Unauthenticated;
}

/// A result whose value is of no interest, and for which the error `expected` is as good as a success.
template <class T>
Result<> allowing(ErrorCode expected, const Result<T>& result) {
  return result || result.error().code == expected ? Result<>() : Failure(result.error());
}

/// Waits for all of a reply in JSON.
Result<manifest::Value> read_reply(Transfer& transfer);

/// The API server, as one pool uses it. Only `check` may come first.
class Client {
 public:
  using Fetch = std::function<Result<manifest::Value>(const std::string& target)>;

  Client(Credentials credentials, Duration timeout)
      : credentials_(std::move(credentials)), timeout_(timeout) {}

  // These block, and may run a plugin. For the thread of the rounds.

  /// Brings the credentials up to date, and sees that the server answers and takes them.
  Result<> check();
  Result<manifest::Value> create(Kind kind, const Json& object);
  /// Creates it, after deleting one of that name, which may be an earlier owner's. This needs no right to
  /// read.
  Result<> replace(Kind kind, std::string_view name, const Json& object);
  Result<manifest::Value> get(Kind kind, std::string_view name);
  /// By a strategic merge.
  Result<manifest::Value> patch(Kind kind, std::string_view name, const Json& changes);
  /// With what it owns. Succeeds if there is no such object.
  Result<> remove(Kind kind, std::string_view name, const Deletion& deletion = {});
  /// As they are now, and not as some cache has them.
  Result<> list(const Selection& selection, const std::function<void(Part)>& each);

  // For any thread.

  Duration timeout() const { return timeout_; }
  std::string path(Kind kind, std::string_view name = {}) const;
  std::string target(const Selection& selection, net::Query query) const;
  /// With the credentials that the last round had. Without a timeout of its own, it gets the pool's.
  std::unique_ptr<Transfer> open(Request request);
  /// Gets each page with `fetch`. Gives the version from which to watch.
  Result<std::string> list_with(const Fetch& fetch, const Selection& selection,
                                const std::function<void(Part)>& each) const;

 private:
  Result<> renew();
  Result<manifest::Value> call(const Request& request);
  std::shared_ptr<const Access> access() const;

  Credentials credentials_;
  const Duration timeout_;
  std::optional<Duration> renewed_at_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Access> access_;
  Carrier carrier_;
};

}  // namespace weir::engines::kubernetes
