#include <random>

#include <gmock/gmock.h>

#include "model/array_range.hpp"
#include "model/ids.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The text as Weir prints it after reading it as a `T`, or the error.
template <class T>
std::string reprinted(std::string_view text) {
  const Result<T> value = parse<T>(text);
  return value ? to_text(*value) : value.error().message;
}

template <class T>
void expect_refused(std::initializer_list<std::string_view> texts, const std::string& cause) {
  for (const std::string_view text : texts) EXPECT_THAT(reprinted<T>(text), HasSubstr(cause)) << text;
}

TEST(Duration, IsASumOfPartsWithUnits) {
  EXPECT_EQ(parse<Duration>("90s"), 90'000ms);
  EXPECT_EQ(parse<Duration>("0d4h0m"), 14'400'000ms);
  EXPECT_EQ(parse<Duration>(" 1h 30m "), 5'400'000ms);
  EXPECT_EQ(parse<Duration>("1.5h"), 5'400'000ms);
  EXPECT_EQ(parse<Duration>("1m1ms"), 60'001ms);
  EXPECT_EQ(reprinted<Duration>("90061001ms"), "1d1h1m1s1ms");
  EXPECT_EQ(reprinted<Duration>("0"), "0s");
  EXPECT_EQ(reprinted<Duration>("36500d"), "36500d");
}

TEST(Duration, IsRefusedWithTheCause) {
  EXPECT_EQ(reprinted<Duration>("90"), "the duration 90 needs a unit, as in 90s, 90m or 90h");
  expect_refused<Duration>({"", "h", "-5s", "1h30", "1w", "1..5s", "4:00:00", "never"}, "is not a duration");
  expect_refused<Duration>({"36501d", "36500d1ms"}, "longer than 100 years");
}

TEST(Timeout, MayBeNever) {
  EXPECT_EQ(reprinted<Timeout>(" Never"), "never");
  EXPECT_EQ(parse<Timeout>("never")->from(Time(1s)), std::nullopt);
  EXPECT_EQ(parse<Timeout>("2s")->from(Time(1s)), Time(3s));
}

TEST(Backoff, DoublesUpToItsLimit) {
  EXPECT_EQ(backoff(0, 2s, 1min), 2s);
  EXPECT_EQ(backoff(1, 2s, 1min), 2s);
  EXPECT_EQ(backoff(4, 2s, 1min), 16s);
  EXPECT_EQ(backoff(1000, 2s, 1min), 1min);
}

TEST(Time, IsUtcToTheMillisecond) {
  EXPECT_EQ(parse<Time>("2024-02-29T23:59:59.999Z"), Time(1'709'251'199'999ms));
  EXPECT_EQ(parse<Time>("2024-02-29T23:59:59Z"), Time(1'709'251'199s));
  EXPECT_EQ(to_text(Time(1'000'000'000'007ms)), "2001-09-09T01:46:40.007Z");
}

TEST(Time, MustBeOnTheCalendarAndTheClock) {
  expect_refused<Time>(
      {"", "2026-11-05", "2026-02-29T00:00:00.000Z", "2026-13-01T00:00:00.000Z", "2026-11-00T00:00:00.000Z",
       "2026-11-05T24:00:00.000Z", "2026-11-05T00:60:00.000Z", "2026-11-05T00:00:60.000Z"},
      "is not a time");
}

TEST(Month, EndsWhereTheNextBegins) {
  const Period december = parse_month("2026-12").value();
  EXPECT_EQ(to_text(december.from), "2026-12-01T00:00:00.000Z");
  EXPECT_EQ(to_text(december.to), "2027-01-01T00:00:00.000Z");
  EXPECT_TRUE(december.contains(december.from));
  EXPECT_FALSE(december.contains(december.to));
  for (const char* text : {"", "2026-00", "2026-13", "2026-1", "2026-11-05"})
    EXPECT_FALSE(parse_month(text)) << text;
}

TEST(Size, TakesBinaryAndDecimalUnits) {
  EXPECT_EQ(parse<Bytes>("64Gi"), Bytes(68'719'476'736));
  EXPECT_EQ(parse<Bytes>("1.5 gib"), Bytes(1'610'612'736));
  EXPECT_EQ(parse<Bytes>("2GB"), Bytes(2'000'000'000));
  for (const char* text : {"0", "7B", "3Ki", "1536Mi", "2G", "1Pi"}) EXPECT_EQ(reprinted<Bytes>(text), text);
  EXPECT_EQ(rounded(mebibytes(24'064)), "23.5Gi");
  EXPECT_EQ(rounded(Bytes(12)), "12B");
}

TEST(Size, IsRefusedWithTheCause) {
  EXPECT_EQ(reprinted<Bytes>("64"), "the size 64 needs a unit, as in 64Mi or 64Gi");
  expect_refused<Bytes>({"", "Gi", "-1Gi", "1Xi", "1.2.3", "1025Ti", "99999999999Pi"}, "is not a size");
  EXPECT_LT(reprinted<Bytes>(std::string(10'000, '9')).size(), 200);
}

TEST(Cpus, AreExactToAThousandth) {
  EXPECT_EQ(parse<Cpus>("0.001"), Cpus(1));
  EXPECT_EQ(reprinted<Cpus>("8.0"), "8");
  EXPECT_EQ(reprinted<Cpus>(".50"), "0.5");
  expect_refused<Cpus>({"", ".", "-1", "500m", "0.0001", "1000001"}, "is not a number of CPUs");
}

TEST(Money, IsExactToAMillionth) {
  EXPECT_EQ(parse<Money>("0.29"), Money(290'000));
  EXPECT_EQ(reprinted<Money>("4.6"), "4.60");
  EXPECT_EQ(reprinted<Money>("300"), "300.00");
  EXPECT_EQ(to_text(Money(-1)), "-0.000001");
  expect_refused<Money>({"", "$4", "-4", "4,60", "1e3", "0.0000001", "1000000000001"},
                        "is not an amount of money");
}

TEST(Cost, NeverAddsTwoCurrencies) {
  Cost total{Money(5), "USD"};
  total.add({Money(2), "USD"});
  total.add({Money(), "EUR"});
  EXPECT_EQ(total, (Cost{Money(7), "USD"}));
  total.add({Money(3), "EUR"});
  EXPECT_EQ(total, (Cost{Money(3), "EUR"}));
}

TEST(Quantities, ReadBackAsTheyWerePrinted) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto units = static_cast<std::int64_t>((random() % 1'000'000) << (random() % 22));
    EXPECT_EQ(parse<Duration>(to_text(Duration(units))), Duration(units));
    EXPECT_EQ(parse<Time>(to_text(Time(Duration(units)))), Time(Duration(units)));
    EXPECT_EQ(parse<Bytes>(to_text(Bytes(units))), Bytes(units));
    EXPECT_EQ(parse<Money>(to_text(Money(units))), Money(units));
    EXPECT_EQ(parse<Cpus>(to_text(Cpus(units % 1'000'000))), Cpus(units % 1'000'000));
  }
}

TEST(ArrayRange, ListsEachIndexOnceInRisingOrder) {
  const ArrayRange range = parse<ArrayRange>("9, 0-10:4, 3-4 % 2").value();
  EXPECT_THAT(range.indexes(), ElementsAre(0, 3, 4, 8, 9));
  EXPECT_EQ(range.limit(), 2);
  EXPECT_EQ(to_text(range), "9,0-10:4,3-4%2");
  EXPECT_THAT(parse<ArrayRange>("0-1000000000:1000000000")->indexes(), ElementsAre(0, 1'000'000'000));
  EXPECT_EQ(parse<ArrayRange>("1-100000")->indexes().size(), 100'000);
}

TEST(ArrayRange, IsRefusedWithTheCause) {
  expect_refused<ArrayRange>({"", "-1", "1-", "5-4", "1,,2", "1-2-3", "0-9:0", "0-9%0", "0-9%", "1000000001"},
                             "is not a range");
  expect_refused<ArrayRange>({"0-100000"}, "has 100001 elements");
}

TEST(JobId, NamesAJobOrAnElement) {
  EXPECT_EQ(parse<JobId>("42"), JobId{{42}});
  EXPECT_EQ(parse<JobId>("42.0"), (JobId{{42}, 0}));
  EXPECT_EQ(reprinted<JobId>("42.7"), "42.7");
  expect_refused<JobId>({"", "x", "-1", "42.", ".7", "42.-1", "1.2.3", "1.2147483648", "9223372036854775808"},
                        "is not a job id");
}

TEST(JobId, SortsByNumberWithElementsAfterTheirArray) {
  EXPECT_LT(JobId{{9}}, (JobId{{9}, 0}));
  EXPECT_LT((JobId{{9}, kLargestIndex}), last_under({{9}}));
  EXPECT_LT(last_under({{9}}), JobId{{10}});
  EXPECT_EQ(last_under({{9}, 3}), (JobId{{9}, 3}));
}

TEST(Printable, EscapesControlsAndInvalidBytesOnly) {
  EXPECT_EQ(printable("naïve 日本 🙂"), "naïve 日本 🙂");
  EXPECT_EQ(printable("a\n\t\r\x1b[2J\x7f"), R"(a\n\t\x0d\x1b[2J\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\xe2\x80\xae!\xe2\x80\xac…"), R"(\xe2\x80\xae!\xe2\x80\xac…)");
  for (const char* bytes :
       {"\xff", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe6\x97"}) {
    EXPECT_FALSE(is_utf8(bytes));
    EXPECT_EQ(printable(bytes).size(), 4 * std::string_view(bytes).size());
  }
}

TEST(Quoting, CutsLongTextBetweenCharacters) {
  const std::string start(79, 'a');
  EXPECT_EQ(in_quotes(start + "b"), '"' + start + "b\"");
  EXPECT_EQ(in_quotes(start + "日本"), '"' + start + "日...\"");
}

TEST(Nearest, ForgivesSlipsCaseAndShortForms) {
  constexpr auto kKeys = words("env", "timeLimit", "priority", "minNodes", "maxNodes");
  EXPECT_EQ(nearest("priorty", kKeys), "priority");
  EXPECT_EQ(nearest("MAX_NODES", kKeys), "maxNodes");
  EXPECT_EQ(nearest("time", kKeys), "timeLimit");
  EXPECT_EQ(nearest("environment", kKeys), "env");
  EXPECT_EQ(nearest("env", {}), std::nullopt);
}

}  // namespace
}  // namespace weir
