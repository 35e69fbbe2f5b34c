#pragma once

#include <string>

#include "model/hardware.hpp"

namespace weir::os {

/// Executes as the very program that is running, even if its file has been replaced.
inline constexpr const char* kOwnProgram = "/proc/self/exe";

/// Where this program was when it started, even if it has been replaced since.
Result<std::string> executable_path();

std::string hostname();

/// Differs for each boot of this machine.
Result<std::string> boot_id();

/// The CPUs that this process may run on.
Cpus machine_cpus();
Bytes machine_memory();

/// For each network interface that is up: its first IPv4 address or, if it has none, a global IPv6 one.
std::map<std::string, std::string> network_addresses();

/// That of this program, which is what the jobs beside it can count on.
Architecture machine_architecture();

}  // namespace weir::os
