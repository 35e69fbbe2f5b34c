#pragma once

// What every chain of credentials is made of. No error here quotes what was read.

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/document.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers {

/// Empty if it is not set.
std::string variable(const char* name);
bool is_switched_on(const char* variable_name);

/// The first that is not empty.
std::string first_of(std::initializer_list<std::string> choices);

/// A path in the home directory, or nothing if there is no such directory.
std::string in_home(std::string_view path);

/// Without the space around it.
Outcome<std::string> read_secret_file(const std::string& path);

/// The JSON that a shell command prints.
Outcome<Document> run_credential_process(const std::string& command, Deadline deadline);

Outcome<net::Url> parse_endpoint(std::string_view text);

/// `key`, unless a part of it is missing.
Outcome<AccessKey> whole_key(AccessKey key, std::string_view source);

/// Reads the members AccessKeyId and Expiration, and the secret and the token under any of the vendors'
/// names.
Outcome<AccessKey> read_access_key(const Document& members, std::string_view source);

}  // namespace weir::providers
