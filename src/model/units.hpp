#pragma once

#include <compare>
#include <cstdint>

#include "model/decimal.hpp"
#include "model/describe.hpp"
#include "model/time.hpp"

namespace weir {

/// A whole number of some smallest unit. Quantities of different kinds do not mix, and sums do not wrap.
template <class Kind>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(std::int64_t units) : units_(units) {}

  constexpr std::int64_t units() const { return units_; }

  /// The given part of this quantity, rounded down.
  constexpr Quantity part(std::int64_t numerator, std::int64_t denominator) const {
    return Quantity(scaled(units_, numerator, denominator));
  }

  Quantity& operator+=(Quantity other) {
    ensure(!__builtin_add_overflow(units_, other.units_, &units_), "a sum fits 64 bits");
    return *this;
  }
  Quantity& operator-=(Quantity other) {
    ensure(!__builtin_sub_overflow(units_, other.units_, &units_), "a difference fits 64 bits");
    return *this;
  }
  friend Quantity operator+(Quantity left, Quantity right) { return left += right; }
  friend Quantity operator-(Quantity left, Quantity right) { return left -= right; }
  auto operator<=>(const Quantity&) const = default;

 private:
  std::int64_t units_ = 0;
};

using Bytes = Quantity<struct ByteUnit>;
/// In thousandths of a CPU.
using Cpus = Quantity<struct MilliCpuUnit>;
/// In thousandths of a GPU.
using GpuAmount = Quantity<struct MilliGpuUnit>;
/// In millionths of a currency's main unit, so that one second of a cheap node is still well above zero.
using Money = Quantity<struct MicroMoneyUnit>;

constexpr Bytes mebibytes(std::int64_t count) {
  return Bytes(count << 20);
}
constexpr Bytes gibibytes(std::int64_t count) {
  return Bytes(count << 30);
}
constexpr Cpus whole_cpus(std::int64_t count) {
  return Cpus(count * 1000);
}

constexpr GpuAmount whole_gpus(std::int64_t count) {
  return GpuAmount(count * 1000);
}
inline constexpr GpuAmount kWholeGpu = whole_gpus(1);

/// How many GPUs an amount is spread over.
constexpr int devices_of(GpuAmount amount) {
  return static_cast<int>((amount.units() + kWholeGpu.units() - 1) / kWholeGpu.units());
}
constexpr bool is_share(GpuAmount amount) {
  return amount > GpuAmount() && amount < kWholeGpu;
}

template <>
struct TextForm<Bytes> {
  static constexpr std::string_view kName = "size";
  static constexpr std::string_view kExample = "64Gi";
  static Result<Bytes> parse(std::string_view text);
  /// Exact, in the largest unit that divides it.
  static std::string print(Bytes value);
};

template <>
struct TextForm<Cpus> {
  static constexpr std::string_view kName = "number";
  static constexpr std::string_view kExample = "8";
  static constexpr bool kIsNumber = true;
  static Result<Cpus> parse(std::string_view text);
  static std::string print(Cpus value);
};

template <>
struct TextForm<GpuAmount> {
  static constexpr std::string_view kName = "number";
  static constexpr std::string_view kExample = "2";
  static constexpr bool kIsNumber = true;
  static Result<GpuAmount> parse(std::string_view text);
  static std::string print(GpuAmount value);
};

template <>
struct TextForm<Money> {
  static constexpr std::string_view kName = "money";
  static constexpr std::string_view kExample = "4.60";
  static Result<Money> parse(std::string_view text);
  static std::string print(Money value);
};

/// A size for people to read, such as "23.5Gi".
std::string rounded(Bytes size);

inline constexpr std::string_view kDefaultCurrency = "USD";

/// Money that knows its currency.
struct Cost {
  Money amount;
  std::string currency{kDefaultCurrency};

  /// Currencies are never added together. A running total meets a second one only if an operator changes a
  /// group's currency, and then starts again in the new one. The ledger keeps both.
  void add(const Cost& part);

  bool operator==(const Cost&) const = default;
  static void describe(auto& field) {
    field("amount", &Cost::amount, "A decimal, exact to a millionth.");
    field("currency", &Cost::currency, "An ISO 4217 code.");
  }
};

}  // namespace weir
