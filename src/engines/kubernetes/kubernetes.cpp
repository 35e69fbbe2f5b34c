#include "engines/kubernetes/kubernetes.hpp"

namespace weir::engines::kubernetes {

std::unique_ptr<Engine> connect(Context /*context*/) {
  return nullptr;
}

}  // namespace weir::engines::kubernetes
