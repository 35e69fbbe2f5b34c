#pragma once

#include "model/certificate_status.hpp"

namespace weir::api {

/// What routes need of the server's CA. For any thread.
class Certificates {
 public:
  virtual ~Certificates() = default;

  virtual CertificateStatus status() const = 0;
  /// What new tokens pin.
  virtual std::string pin() const = 0;
  /// It blocks.
  virtual Result<> rotate(CertificateRotation rotation) = 0;
};

}  // namespace weir::api
