#pragma once

#include <string>

namespace weir {

/// The files of a server's state directory that people and other programs look for.
struct ServerFiles {
  std::string directory;

  std::string database() const { return directory + "/weir.db"; }
  std::string admin_token() const { return directory + "/admin.token"; }
  std::string join_token() const { return directory + "/join.token"; }
  /// How this machine reaches the server. It is written once the server listens.
  std::string url() const { return directory + "/server.url"; }
  std::string ca_certificate() const { return directory + "/ca.crt"; }
  /// Only a store that began with schema 1 has this. It is copied among the blobs, and removed when the CA is
  /// replaced.
  std::string ca_key() const { return directory + "/ca.key"; }
  /// It exists if the store is in PostgreSQL.
  std::string postgres_mark() const { return directory + "/in-postgresql"; }
  /// Emptied at each start.
  std::string scratch() const { return directory + "/scratch"; }
  std::string master_key() const { return directory + "/master.key"; }
};

}  // namespace weir
