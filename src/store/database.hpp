#pragma once

#include "store/blobs.hpp"
#include "store/history.hpp"
#include "store/store.hpp"

namespace weir::store {

/// Where an installation is kept. Any number of servers may have it open, and the one that leads has its
/// Store.
///
/// Only the epoch keeps a former leader from committing. The lead just says when a standby may take the next.
class Database {
 public:
  virtual ~Database() = default;

  /// Whether no server has ever led it.
  virtual Result<bool> is_new() = 0;

  /// Migrates the schema, and takes the lead and the next epoch. Null while another server has the lead.
  /// `installation` is used only if the database is new.
  virtual Result<std::unique_ptr<Store>> take_over(const std::string& installation) = 0;
  /// How long the lead lasts from when taking or renewing it began. Nothing if it lasts as long as the
  /// process.
  virtual std::optional<Duration> term() const = 0;
  /// Conflict if another server has taken the lead.
  virtual Result<> renew_lead() = 0;
  /// Lets a standby take over at once.
  virtual Result<> resign() = 0;

  /// These three are for any thread, and those above for one at a time.
  virtual History& history() = 0;
  virtual Blobs& blobs() = 0;
  /// Writes all but the blobs, as of one moment, to a new SQLite database. It holds up no commit.
  virtual Result<> export_to(const std::string& path) = 0;
};

}  // namespace weir::store
