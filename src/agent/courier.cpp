#include "agent/courier.hpp"

#include <unistd.h>

#include <csignal>

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "os/log.hpp"

namespace weir::agent {
namespace {

constexpr Duration kPauseInGrace = 500ms;
constexpr Duration kPauseWhileWritten = 5s;
constexpr Duration kPatienceWithWriters = 5min;
/// A checkpoint that changed this shortly before its job was killed may be half written.
constexpr Duration kTimeToSettle = 2s;

struct Delivery {
  std::vector<std::string> errors;
  bool keeps_directory = false;
};

std::optional<Outcome> bring_files(Haul& haul) {
  const message::Files& files = haul.consignment().files;
  if (const Result<> fetched = files.upload.empty() ? Result<>() : haul.fetch_upload(); !fetched) {
    return Outcome{
        .ending = fetched.error().code == ErrorCode::Unavailable ? Ending::NodeFault : Ending::StartFailed,
        .message = "cannot unpack its upload: " + fetched.error().message};
  }
  if (const Result<> restored = files.checkpoint.empty() ? Result<>() : haul.restore_checkpoint(); !restored)
    return Outcome{.ending = Ending::StartFailed,
                   .message = "cannot restore its checkpoint: " + restored.error().message};
  return std::nullopt;
}

/// The checkpoint goes first: on a node that is being taken back there may not be time for both.
Delivery deliver(Haul& haul, const Outcome& outcome, Time ended_at) {
  const Consignment& consignment = haul.consignment();
  const bool has_succeeded = outcome.ending == Ending::Exited && outcome.exit_code == 0;
  const bool was_killed = !outcome.exit_code || outcome.exit_code == 128 + SIGKILL;
  Delivery delivery;
  // A rank that has succeeded runs again if another fails.
  if (!consignment.files.checkpoint.empty() && (!has_succeeded || consignment.is_gang)) {
    const Result<> saved = haul.save_checkpoint(was_killed ? ended_at - kTimeToSettle : Time::max());
    if (!saved && !has_succeeded) delivery.errors.push_back("its last checkpoint: " + saved.error().message);
  }
  if (consignment.files.outputs.empty()) return delivery;

  const Result<std::vector<std::string>> missing = haul.store_outputs();
  if (missing && !missing->empty() && has_succeeded && !consignment.may_lack_outputs) {
    delivery.errors.push_back(fmt::format("it left no {}", join_some(*missing)));
  } else if (!missing && missing.error().code != ErrorCode::Forbidden) {
    delivery.keeps_directory = true;
    delivery.errors.push_back(
        fmt::format("its outputs, which stay in {}: {}", consignment.directory, missing.error().message));
  }
  return delivery;
}

}  // namespace

Courier::Courier(net::EventLoop& loop, const StateDirectory& state, std::string work_dir, ServerAccess server,
                 Handlers handlers)
    : loop_(loop),
      state_(state),
      work_dir_(std::move(work_dir)),
      server_(std::move(server)),
      handlers_(std::move(handlers)),
      threads_(loop) {}

Courier::~Courier() {
  for (const auto& [id, shipment] : shipments_) shipment.haul->cancel();
}

template <class Work, class Then>
void Courier::run(AttemptId id, Work work, Then then) {
  Shipment& shipment = shipments_.at(id);
  shipment.is_busy = true;
  threads_.run([haul = shipment.haul, work = std::move(work)] { return work(*haul); },
               [this, id, then = std::move(then)](auto result) mutable {
                 then(std::move(result));
                 shipments_.at(id).is_busy = false;
                 go_on(id);
               });
}

Result<> Courier::recover(std::map<AttemptId, Progress>& attempts) {
  for (Consignment& consignment : WEIR_TRY(stored_consignments(state_))) {
    const AttemptId id = consignment.attempt;
    shipments_[id].haul = std::make_shared<Haul>(std::move(consignment), server_);
    if (const auto found = attempts.find(id); found != attempts.end()) {
      observe(id, found->second);
    } else {
      forget(id);
    }
  }
  return {};
}

void Courier::stage(message::Start start, const os::Account& account, Runner::Prepared then) {
  const AttemptId id = start.attempt;
  const bool is_root = ::geteuid() == 0;
  // Its launch is refused, and until then nothing may be done for it under the agent's account.
  if (!is_root && account.uid != ::geteuid()) return then(std::move(start));
  if (!start.files.value().upload.empty())
    start.environment["PWD"] = start.directory =
        fmt::format("{}/weir-{}-{}", work_dir_, id, auth::random_hex(8));
  const Consignment consignment{.attempt = id,
                                .files = *start.files,
                                .directory = start.directory.empty() ? account.home : start.directory,
                                .account = is_root ? std::optional(account) : std::nullopt,
                                .umask = start.umask,
                                .is_gang = start.is_gang,
                                .may_lack_outputs = start.is_gang && start.environment["NODE_RANK"] != "0"};
  if (const Result<> stored = store_consignment(state_, consignment); !stored)
    return then(std::unexpected(Outcome{.ending = Ending::NodeFault, .message = stored.error().message}));
  shipments_[id].haul = std::make_shared<Haul>(consignment, server_);
  run(id, bring_files,
      [start = std::move(start), then = std::move(then)](std::optional<Outcome> failure) mutable {
        failure ? then(std::unexpected(*std::move(failure))) : then(std::move(start));
      });
}

void Courier::observe(AttemptId id, Progress& progress) {
  const auto found = shipments_.find(id);
  if (found == shipments_.end()) return;
  Shipment& shipment = found->second;
  const message::Files& files = shipment.haul->consignment().files;
  if (!progress.end) {
    if (!std::exchange(shipment.is_running, true)) save_after(id, files.checkpoint_every);
    return;
  }
  shipment.is_running = false;
  shipment.next_save.cancel();
  if (!progress.started_at || (files.outputs.empty() && files.checkpoint.empty()))
    return shipment.haul->cancel();
  progress.end->awaits_files = true;
  shipment.undelivered = progress.end;
  go_on(id);
}

void Courier::hurry(AttemptId id) {
  const auto found = shipments_.find(id);
  if (found != shipments_.end() && !std::exchange(found->second.is_hurried, true))
    save_after(id, kPauseInGrace);
}

void Courier::forget(AttemptId id) {
  const auto found = shipments_.find(id);
  if (found == shipments_.end()) return;
  found->second.is_forgotten = true;
  found->second.haul->cancel();
  go_on(id);
}

void Courier::go_on(AttemptId id) {
  Shipment& shipment = shipments_.at(id);
  if (shipment.is_busy) return;
  if (shipment.is_forgotten) {
    // A start that never got as far as its launch may come again, and must not lose its own record to this.
    std::ignore = os::remove_file(path_of_consignment(state_, id));
    if (!shipment.keeps_directory) {
      threads_.run([haul = shipment.haul] { return remove_directory(haul->consignment()); },
                   [](const Result<>& removed) {
                     if (!removed) os::log_warning("{}", removed.error().message);
                   });
    }
    shipments_.erase(id);
  } else if (const std::optional<End> end = std::exchange(shipment.undelivered, std::nullopt)) {
    const Time ended_at = os::now() - (steady_now() - end->at);
    run(
        id, [outcome = end->outcome, ended_at](Haul& haul) { return deliver(haul, outcome, ended_at); },
        [this, id](const Delivery& delivery) {
          shipments_.at(id).keeps_directory = delivery.keeps_directory;
          handlers_.on_delivered(id, join(delivery.errors, "; "));
        });
  }
}

void Courier::save_after(AttemptId id, Duration pause) {
  Shipment& shipment = shipments_.at(id);
  if (!shipment.is_running || shipment.haul->consignment().files.checkpoint.empty()) return;
  shipment.next_save = loop_.after(shipment.is_hurried ? kPauseInGrace : pause, [this, id] {
    if (shipments_.at(id).is_busy) return;
    run(
        id, [](Haul& haul) { return haul.save_checkpoint(); },
        [this, id](const Result<>& saved) { note_save(id, saved); });
  });
}

void Courier::note_save(AttemptId id, const Result<>& saved) {
  Shipment& shipment = shipments_.at(id);
  const Duration interval = shipment.haul->consignment().files.checkpoint_every;
  const bool is_being_written = !saved && saved.error().code == ErrorCode::Conflict;
  save_after(id, is_being_written ? std::min(interval, kPauseWhileWritten) : interval);
  if (saved) {
    shipment.failing_since.reset();
    shipment.has_complained = false;
    return;
  }
  shipment.failing_since = shipment.failing_since.value_or(os::uptime());
  const bool may_pass = is_being_written && os::uptime() < *shipment.failing_since + kPatienceWithWriters;
  if (!may_pass && shipment.is_running && !std::exchange(shipment.has_complained, true))
    handlers_.on_trouble(
        {.attempt = id, .text = "its checkpoint is not being saved: " + saved.error().message});
}

}  // namespace weir::agent
