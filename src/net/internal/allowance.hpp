#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace weir::net {

/// Memory that many connections draw on together.
class Allowance {
 public:
  /// So many bytes count as used while it lasts. It may outlive its allowance, and end on any thread.
  class Share {
   public:
    Share() = default;
    Share(Share&& other) noexcept : used_(std::move(other.used_)), size_(std::exchange(other.size_, 0)) {}
    Share& operator=(Share other) noexcept {
      std::swap(used_, other.used_);
      std::swap(size_, other.size_);
      return *this;
    }
    ~Share() {
      if (used_) *used_ -= size_;
    }

    explicit operator bool() const { return size_ > 0; }

   private:
    friend Allowance;
    Share(std::shared_ptr<std::atomic<std::size_t>> used, std::size_t size)
        : used_(std::move(used)), size_(size) {
      *used_ += size_;
    }

    std::shared_ptr<std::atomic<std::size_t>> used_;
    std::size_t size_ = 0;
  };

  explicit Allowance(std::size_t total) : total_(total) {}

  std::size_t total() const { return total_; }
  /// What is larger than the total has room when it is alone.
  bool has_room_for(std::size_t size) const { return *used_ == 0 || *used_ + size <= total_; }
  /// Takes it even if there is no room.
  Share take(std::size_t size) { return {used_, size}; }

 private:
  std::size_t total_;
  std::shared_ptr<std::atomic<std::size_t>> used_ = std::make_shared<std::atomic<std::size_t>>();
};

}  // namespace weir::net
