#pragma once

#include <vector>

#include "model/time.hpp"

namespace weir {

struct CertificateStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::vector<std::string> names;
  Time expires_at;
  std::string pin;
  std::string ca;

  static void describe(auto& field) {
    field("names", &CertificateStatus::names, "Those that the server's certificate covers.");
    field("expiresAt", &CertificateStatus::expires_at, "The server renews it a year before.");
    field("pin", &CertificateStatus::pin, "The CA's fingerprint, which new keys and join tokens carry.");
    field("ca", &CertificateStatus::ca, "The CA's certificate, in PEM.");
  }
};

struct CertificateRotation {
  bool ca = false;

  static void describe(auto& field) {
    field("ca", &CertificateRotation::ca, "Also replace the CA. What trusts the old one keeps working.");
  }
};

}  // namespace weir
