#include "replay/times.hpp"

#include "model/decimal.hpp"
#include "model/text.hpp"

namespace weir::replay {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t kSecond = Duration(1s).count();
constexpr std::string_view kDigits = "0123456789";
constexpr Duration kLongest = chrono::days(36'500);
constexpr Time kLatest = chrono::sys_days(chrono::year(2200) / 1 / 1);

constexpr auto kMonths = words("january", "february", "march", "april", "may", "june", "july", "august",
                               "september", "october", "november", "december");
constexpr auto kWeekdays =
    words("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday");

/// The position of the name that `word` is, or is short for.
std::optional<int> find_name(std::string_view word, std::span<const std::string_view> names) {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  if (word.size() < 3 || found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

std::optional<int> small_number(std::string_view text) {
  if (text.size() > 5 || text.find_first_not_of(kDigits) != std::string_view::npos) return std::nullopt;
  return parse_integer(text).transform([](std::int64_t number) { return static_cast<int>(number); });
}

/// "H:MM" or "H:MM:SS.fff", with any number of hours.
std::optional<Duration> parse_clock(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  std::string last(parts.size() == 3 ? parts[2] : "0");
  std::ranges::replace(last, ',', '.');
  const auto hours = small_number(parts[0]);
  const auto minutes = small_number(parts[1]);
  const auto seconds = parse_decimal(last, kSecond);
  if (!hours || !minutes || !seconds || *minutes >= 60 || Duration(seconds->value) >= 61s)
    return std::nullopt;
  return chrono::hours(*hours) + chrono::minutes(*minutes) + Duration(seconds->value);
}

/// Removes the first of `prefixes` that `text` has after any spaces, and says whether there was one.
bool take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  text = trim(text);
  const auto* found = std::ranges::find_if(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

std::string_view take_any_of(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

/// "02", "0200" or "02:00".
std::optional<Duration> parse_offset(std::string_view text) {
  if (text.contains(':')) return parse_clock(text);
  return parse_clock(fmt::format("{}:{}", text.substr(0, 2), text.size() > 2 ? text.substr(2) : "0"));
}

/// Removes a time of day such as "7:01:55 pm +02:00", and gives it as a distance from midnight in UTC.
std::optional<Duration> take_time_of_day(std::string_view& text) {
  auto time = parse_clock(take_any_of(text, "0123456789:.,"));
  if (!time || *time >= 24h) return std::nullopt;
  if (take(text, {"am", "a.m."})) *time %= 12h;
  if (take(text, {"pm", "p.m."})) *time = *time % 12h + 12h;
  take(text, {"z", "utc", "gmt"});
  const bool is_east = take(text, {"+"});
  if (!is_east && !take(text, {"-"})) return time;
  const auto offset = parse_offset(take_any_of(text, "0123456789:"));
  return offset.transform([&](Duration by) { return is_east ? *time - by : *time + by; });
}

struct Date {
  int year = 0;
  int month = 0;
  int day = 0;
  /// It was written as in 03/04/2026, so month and day may be the other way round.
  bool is_open = false;
  Duration time_of_day{};

  bool could_swap() const { return is_open && month != day && month <= 12 && day <= 12; }
};

std::optional<Date> parse_day(std::string text) {
  const bool has_points = text.contains('.');
  std::ranges::replace_if(text, [](char letter) { return std::string_view("-/.,").contains(letter); }, ' ');
  std::vector<int> numbers;
  std::optional<int> month;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty() || find_name(word, kWeekdays)) continue;
    if (const auto number = small_number(word)) {
      numbers.push_back(*number);
      continue;
    }
    if (month) return std::nullopt;
    month = find_name(word, kMonths);
    if (!month) return std::nullopt;
  }
  if (numbers.size() != (month ? 2 : 3)) return std::nullopt;
  if (month) {
    const auto [day, year] = std::minmax(numbers[0], numbers[1]);
    return Date{.year = year, .month = *month + 1, .day = day};
  }
  if (numbers[0] > 31) return Date{.year = numbers[0], .month = numbers[1], .day = numbers[2]};
  if (has_points) return Date{.year = numbers[2], .month = numbers[1], .day = numbers[0]};
  return Date{.year = numbers[2], .month = numbers[0], .day = numbers[1], .is_open = true};
}

std::optional<Date> parse_date(std::string_view written) {
  const std::string text = lower(written);
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) return parse_day(text);
  const std::size_t gap = text.find_last_of(" t", colon);
  if (gap == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view(text).substr(gap + 1);
  const auto time_of_day = take_time_of_day(rest);
  // `date` puts the year last.
  auto date = time_of_day ? parse_day(fmt::format("{} {}", text.substr(0, gap), rest)) : std::nullopt;
  if (date) date->time_of_day = *time_of_day;
  return date;
}

Result<std::vector<Time>> read_dates(std::span<const Row> rows, Column column) {
  std::vector<Date> dates;
  for (const Row& row : rows) {
    const auto date = parse_date(row[column]);
    if (!date) return row.refuse(column, "is not a date like 2026-11-05 09:30:00, as the first row has");
    if (date->year < 1970) return row.refuse(column, "needs a year of four digits, from 1970");
    dates.push_back(*date);
  }
  const bool day_first =
      std::ranges::any_of(dates, [](const Date& date) { return date.is_open && date.month > 12; });
  const bool month_first =
      std::ranges::any_of(dates, [](const Date& date) { return date.is_open && date.day > 12; });

  std::vector<Time> times;
  for (Date& date : dates) {
    const Row& row = rows[times.size()];
    if (date.could_swap() && day_first == month_first)
      return row.refuse(column, "could have the day or the month first; write dates like 2026-11-05");
    if (date.is_open && day_first && !month_first) std::swap(date.month, date.day);
    const auto day = chrono::year(date.year) / date.month / date.day;
    if (date.month > 12 || date.day > 31 || date.year > 9999 || !day.ok())
      return row.refuse(column, "is not a day of the calendar");
    times.push_back(chrono::sys_days(day) + date.time_of_day);
  }
  return times;
}

/// A spreadsheet keeps a date as the days since 1900, with the time as a long fraction.
bool are_serial_dates(std::span<const Row> rows, Column column, std::span<const Time> as_seconds) {
  constexpr Period kThisCentury{.from = Time(36'526s), .to = Time(73'051s)};
  const auto is_finer_than_milliseconds = [&](const Row& row) {
    const std::size_t mark = row[column].find_first_of(".,");
    return mark != std::string_view::npos && row[column].size() > mark + 4;
  };
  return std::ranges::all_of(as_seconds, [&](Time time) { return kThisCentury.contains(time); }) &&
         std::ranges::any_of(rows, is_finer_than_milliseconds);
}

Result<std::vector<Time>> read_seconds(std::span<const Row> rows, Column column) {
  std::vector<Time> times;
  for (const Row& row : rows) {
    times.emplace_back(Duration(WEIR_TRY(row.decimal(column, kSecond))));
    if (times.back() > kLatest) return row.refuse(column, "is too large for seconds; is it in milliseconds?");
  }
  if (are_serial_dates(rows, column, times))
    return rows.front().refuse(column,
                               "looks like a spreadsheet's count of days; format the column as dates, or "
                               "round seconds to three decimals");
  return times;
}

/// Slurm's "[DAYS-]HH:MM:SS" and "MM:SS".
std::optional<Duration> parse_elapsed(std::string_view text) {
  const std::size_t hyphen = text.find('-');
  if (hyphen == std::string_view::npos)
    return parse_clock(std::ranges::count(text, ':') == 1 ? fmt::format("0:{}", text) : std::string(text));
  const auto days = small_number(text.substr(0, hyphen));
  const auto rest = parse_clock(text.substr(hyphen + 1));
  return days && rest ? std::optional(chrono::days(*days) + *rest) : std::nullopt;
}

Result<Duration> read_any_length(const Row& row, Column column, ShortClock short_clock) {
  const std::string_view text = row[column];
  if (text.contains(':')) {
    if (short_clock == ShortClock::Ambiguous && std::ranges::count(text, ':') == 1)
      return row.refuse(column, "could be hours or minutes; write seconds, or HH:MM:SS");
    if (const auto elapsed = parse_elapsed(text)) return *elapsed;
    return row.refuse(column, "is not a duration like 1-02:30:00");
  }
  const Result<std::int64_t> seconds = row.decimal(column, kSecond);
  if (seconds) return Duration(*seconds);
  if (const Result<Duration> with_units = parse<Duration>(text)) return with_units;
  return Failure(seconds.error());
}

}  // namespace

Result<std::vector<Time>> read_times(std::span<const Row> rows, Column column) {
  const bool has_dates = !rows.empty() && parse_date(rows.front()[column]);
  return has_dates ? read_dates(rows, column) : read_seconds(rows, column);
}

Result<Duration> read_duration(const Row& row, Column column, ShortClock short_clock) {
  const Duration length = WEIR_TRY(read_any_length(row, column, short_clock));
  if (length > kLongest) return row.refuse(column, "is longer than 100 years");
  return length;
}

}  // namespace weir::replay
