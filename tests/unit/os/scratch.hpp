#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include <gtest/gtest.h>

#include "os/file.hpp"

namespace weir::os {

/// Far longer than anything takes, so that only a hang reaches it.
inline constexpr Duration kPatience = 30s;

/// The value of a call that a test needs to succeed.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

/// The message of a call that should have failed.
template <class T>
std::string complaint(const Result<T>& result) {
  return result ? "it succeeded" : result.error().message;
}

/// A directory that lasts for one test.
class Scratch {
 public:
  Scratch() { ensure(::mkdtemp(path_.data()) != nullptr, "a scratch directory can be made"); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { EXPECT_TRUE(remove_tree(path_)); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

  std::string write(std::string_view name, std::string_view content, Mode mode = kPrivateFile) const {
    must(replace_file(*this / name, content, {.mode = mode, .durable = false}));
    return *this / name;
  }

 private:
  std::string path_ = testing::TempDir() + "weir-test-XXXXXX";
};

}  // namespace weir::os
