#include "model/units.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

struct SizeUnit {
  std::string_view suffix;
  std::int64_t bytes;
};
constexpr std::array kBinaryUnits{SizeUnit{"Pi", 1LL << 50}, SizeUnit{"Ti", 1LL << 40},
                                  SizeUnit{"Gi", 1LL << 30}, SizeUnit{"Mi", 1LL << 20},
                                  SizeUnit{"Ki", 1LL << 10}};
constexpr std::array kDecimalUnits{SizeUnit{"T", 1'000'000'000'000}, SizeUnit{"G", 1'000'000'000},
                                   SizeUnit{"M", 1'000'000}, SizeUnit{"K", 1'000}};

// Far above any real node, and low enough that sums over a whole cluster cannot overflow.
constexpr Bytes kLargestSize{1LL << 50};
constexpr Cpus kMostCpus = whole_cpus(1'000'000);
constexpr GpuAmount kMostGpus = whole_gpus(1'000'000'000);
constexpr Money kMostMoney{1'000'000'000'000'000'000};

std::optional<std::int64_t> bytes_in(std::string_view suffix) {
  std::string wanted = lower(suffix);
  if (wanted == "b") return 1;
  if (wanted.ends_with('b')) wanted.pop_back();
  for (const auto units :
       {std::span<const SizeUnit>(kBinaryUnits), std::span<const SizeUnit>(kDecimalUnits)}) {
    for (const SizeUnit& unit : units) {
      if (lower(unit.suffix) == wanted) return unit.bytes;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<Bytes> TextForm<Bytes>::parse(std::string_view text) {
  std::string_view suffix = trim(text);
  const std::string_view number = take_number(suffix);
  if (number == "0" && suffix.empty()) return Bytes();
  if (suffix.empty() && parse_decimal(number, 1)) {
    return fail(ErrorCode::Invalid, "the size {0} needs a unit, as in {0}Mi or {0}Gi", number);
  }
  const auto unit = bytes_in(trim(suffix));
  const auto size = unit ? parse_decimal(number, *unit) : std::nullopt;
  if (!size || Bytes(size->value) > kLargestSize) {
    return fail(ErrorCode::Invalid, "{} is not a size of up to 1Pi; write it like 512Mi or 64Gi",
                in_quotes(text));
  }
  return Bytes(size->value);
}

std::string TextForm<Bytes>::print(Bytes value) {
  if (value == Bytes()) return "0";
  for (const auto units :
       {std::span<const SizeUnit>(kBinaryUnits).first(4), std::span<const SizeUnit>(kDecimalUnits)}) {
    for (const SizeUnit& unit : units) {
      if (value.units() % unit.bytes == 0 && unit.bytes > 1'000) {
        return fmt::format("{}{}", value.units() / unit.bytes, unit.suffix);
      }
    }
  }
  if (value.units() % 1024 == 0) return fmt::format("{}Ki", value.units() / 1024);
  return fmt::format("{}B", value.units());
}

std::string rounded(Bytes size) {
  for (const SizeUnit& unit : kBinaryUnits) {
    if (size.units() < unit.bytes) continue;
    const std::int64_t tenths = scaled(size.units(), 10, unit.bytes);
    return print_decimal(tenths, {.stored = 1, .least_shown = 0}).append(unit.suffix);
  }
  return to_text(size);
}

void Cost::add(const Cost& part) {
  if (part.currency == currency) {
    amount += part.amount;
  } else if (part.amount != Money()) {
    *this = part;
  }
}

Result<Cpus> TextForm<Cpus>::parse(std::string_view text) {
  const auto count = parse_decimal(trim(text), whole_cpus(1).units());
  if (!count || !count->exact || Cpus(count->value) > kMostCpus) {
    return fail(ErrorCode::Invalid, "{} is not a number of CPUs; write it like 8 or 0.5", in_quotes(text));
  }
  return Cpus(count->value);
}

std::string TextForm<Cpus>::print(Cpus value) {
  return print_decimal(value.units(), {.stored = 3, .least_shown = 0});
}

Result<GpuAmount> TextForm<GpuAmount>::parse(std::string_view text) {
  const auto count = parse_decimal(trim(text), kWholeGpu.units());
  if (!count || !count->exact || GpuAmount(count->value) > kMostGpus) {
    return fail(ErrorCode::Invalid,
                "{} is not a number of GPUs; write it like 2 or 0.25, with at most three decimals",
                in_quotes(text));
  }
  return GpuAmount(count->value);
}

std::string TextForm<GpuAmount>::print(GpuAmount value) {
  return print_decimal(value.units(), {.stored = 3, .least_shown = 0});
}

Result<Money> TextForm<Money>::parse(std::string_view text) {
  const auto amount = parse_decimal(trim(text), 1'000'000);
  if (!amount || !amount->exact || Money(amount->value) > kMostMoney) {
    return fail(
        ErrorCode::Invalid,
        "{} is not an amount of money; write it like 4.60, with no sign or symbol and at most six decimals",
        in_quotes(text));
  }
  return Money(amount->value);
}

std::string TextForm<Money>::print(Money value) {
  return print_decimal(value.units(), {.stored = 6, .least_shown = 2});
}

}  // namespace weir
