#include "api/route.hpp"
#include "control/restoration.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "store/backup.hpp"

namespace weir::api {
namespace {

/// Sends what a source gives, at the pace at which the client takes it. It lives until either has ended.
class Download : public std::enable_shared_from_this<Download> {
 public:
  Download(const Services& services, os::Source source, net::BodyStream body)
      : services_(services), source_(std::move(source)), body_(std::move(body)) {}

  void start() {
    self_ = shared_from_this();
    body_->watch([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->go_on();
    });
    go_on();
  }

 private:
  void go_on() {
    constexpr std::size_t kMostBacklog = 1 << 20;
    if (is_reading_ || !body_) return;
    if (body_->is_over()) return end();
    if (body_->backlog() > kMostBacklog) return;
    is_reading_ = true;
    services_.workers.post([this] { services_.loop.post([this, part = source_()] { take(part); }); });
  }

  void take(const Result<std::string>& part) {
    const auto self = shared_from_this();
    is_reading_ = false;
    if (!part) os::log_warning("a backup has failed: {}", part.error().message);
    if (part && part->empty()) body_->finish();
    if (!part || part->empty()) return end();
    body_->write(*part);
    go_on();
  }

  void end() {
    body_.reset();
    self_.reset();
  }

  const Services& services_;
  os::Source source_;
  std::optional<net::BodyStream> body_;
  std::shared_ptr<Download> self_;
  bool is_reading_ = false;
};

Result<> back_up(Call& call) {
  return call.offload([](Call& call) -> Result<> {
    const Services& services = call.services;
    os::Source source = WEIR_TRY(store::open_backup(services.database, services.state_dir, os::now()));
    services.owner.record({.actor = call.actor(),
                           .action = "backedUp",
                           .kind = "Store",
                           .message = "to " + call.request.peer.host});
    services.loop.post([&services, source = std::move(source), responder = call.take_responder()]() mutable {
      net::Response head;
      head.headers.add("Content-Type", "application/x-tar");
      std::make_shared<Download>(services, std::move(source), responder.begin(std::move(head)))->start();
    });
    return {};
  });
}

Result<> reply_with_review(Call& call, const control::State& state) {
  return call.reply(control::review_of(state));
}

Result<> review(Call& call) {
  return call.read(reply_with_review);
}

Result<> accept(Call& call) {
  return call.write([acceptance = WEIR_TRY(call.body<Acceptance>())](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(controller.accept_restore(call.actor(), acceptance));
    return reply_with_review;
  });
}

}  // namespace

void add_backup_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/backup"),
                    .gate = Gate::Admin,
                    .summary = "Streams a backup: the store, its keys, and all logs and files.",
                    .handle = back_up});
  routes.push_back(
      {.method = "GET",
       .path = native("/review"),
       .gate = Gate::Admin,
       .summary = "Lists what may have changed since the backup, while a restored server is held.",
       .response = body_type<Review>("Review"),
       .handle = review});
  routes.push_back({.method = "POST",
                    .path = native("/review/accept"),
                    .gate = Gate::Admin,
                    .summary = "Lets a restored server start and end things again.",
                    .request = body_type<Acceptance>("Acceptance"),
                    .response = body_type<Review>("Review"),
                    .is_relief = true,
                    .handle = accept});
}

}  // namespace weir::api
