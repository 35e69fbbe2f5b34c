#include "batch/options.hpp"

#include "model/describe.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

struct Known {
  std::string_view name;
  char letter = '\0';
  bool takes_value = true;
};

constexpr auto kKnown = std::to_array<Known>({
    {"account", 'A'},
    {"array", 'a'},
    {"begin", 'b'},
    {"chdir", 'D'},
    {"clusters", 'M'},
    {"comment"},
    {"constraint", 'C'},
    {"container-image"},
    {"container-mounts"},
    {"cores-per-socket"},
    {"cpu-bind"},
    {"cpu_bind"},
    {"cpus-per-gpu"},
    {"cpus-per-task", 'c'},
    {"deadline"},
    {"dependency", 'd'},
    {"distribution", 'm'},
    {"error", 'e'},
    {"exclude", 'x'},
    {"export"},
    {"gpu-bind"},
    {"gpus", 'G'},
    {"gpus-per-node"},
    {"gpus-per-task"},
    {"gres"},
    {"gres-flags"},
    {"hint"},
    {"input", 'i'},
    {"job-name", 'J'},
    {"jobid"},
    {"licenses", 'L'},
    {"mail-type"},
    {"mail-user"},
    {"mem"},
    {"mem-bind"},
    {"mem-per-cpu"},
    {"mem-per-gpu"},
    {"mpi"},
    {"nodelist", 'w'},
    {"nodes", 'N'},
    {"ntasks", 'n'},
    {"ntasks-per-core"},
    {"ntasks-per-gpu"},
    {"ntasks-per-node"},
    {"open-mode"},
    {"output", 'o'},
    {"partition", 'p'},
    {"priority"},
    {"qos", 'q'},
    {"relative", 'r'},
    {"reservation"},
    {"signal"},
    {"sockets-per-node"},
    {"switches"},
    {"tasks-per-node"},
    {"threads-per-core"},
    {"time", 't'},
    {"time-min"},
    {"tmp"},
    {"wait-all-nodes"},
    {"wckey"},
    {"exact", '\0', false},
    {"exclusive", '\0', false},
    {"hold", 'H', false},
    {"kill-on-bad-exit", 'K', false},
    {"label", 'l', false},
    {"no-kill", 'k', false},
    {"no-requeue", '\0', false},
    {"overcommit", 'O', false},
    {"overlap", '\0', false},
    {"oversubscribe", 's', false},
    {"quiet", 'Q', false},
    {"requeue", '\0', false},
    {"unbuffered", 'u', false},
    {"verbose", 'v', false},
    {"wait", 'W', false},
});

/// By its name, or by a beginning that no other has.
const Known* find_long(std::string_view name) {
  if (const auto* exact = std::ranges::find(kKnown, name, &Known::name); exact != kKnown.end()) return exact;
  const auto begins_so = [&](const Known& known) { return known.name.starts_with(name); };
  return std::ranges::count_if(kKnown, begins_so) == 1 ? std::ranges::find_if(kKnown, begins_so) : nullptr;
}

class Reader {
 public:
  explicit Reader(std::span<const std::string>& words) : words_(words) {}

  Result<std::vector<Option>> run() && {
    while (!words_.empty() && words_.front().starts_with('-') && words_.front() != "-") {
      const std::string_view word = next();
      if (word == "--") break;
      WEIR_TRY(word.starts_with("--") ? read_long(word.substr(2)) : read_short(word.substr(1)));
    }
    return std::move(options_);
  }

 private:
  std::string_view next() { return std::exchange(words_, words_.subspan(1)).front(); }

  Result<> add(std::string_view name, bool takes_value, std::optional<std::string_view> value) {
    if (takes_value && !value && words_.empty()) return fail(ErrorCode::Invalid, "--{} needs a value", name);
    if (takes_value && !value) value = next();
    options_.push_back({.name = std::string(name == "tasks-per-node" ? "ntasks-per-node" : name),
                        .value = std::string(value.value_or(""))});
    return {};
  }

  Result<> read_long(std::string_view word) {
    const std::size_t equals = word.find('=');
    const Known* known = find_long(word.substr(0, equals));
    return add(known == nullptr ? word.substr(0, equals) : known->name,
               known != nullptr && known->takes_value,
               equals == std::string_view::npos ? std::nullopt : std::optional(word.substr(equals + 1)));
  }

  Result<> read_short(std::string_view letters) {
    while (!letters.empty()) {
      const auto* known = std::ranges::find(kKnown, letters.front(), &Known::letter);
      if (known == kKnown.end()) return fail(ErrorCode::Invalid, "unknown option -{}", printable(letters));
      letters.remove_prefix(1);
      const bool has_value = !letters.empty() && (known->takes_value || parse_integer(letters));
      WEIR_TRY(add(known->name, known->takes_value,
                   has_value ? std::optional(std::exchange(letters, {})) : std::nullopt));
    }
    return {};
  }

  std::span<const std::string>& words_;
  std::vector<Option> options_;
};

}  // namespace

std::string Option::print() const {
  return printable(fmt::format("--{}{}{}", name, value.empty() ? "" : "=", value));
}

Result<int> Option::count() const {
  constexpr int kLargest = 1'000'000;
  const std::optional<std::int64_t> number = parse_integer(value);
  if (number && *number >= 1 && *number <= kLargest) return static_cast<int>(*number);
  return fail(ErrorCode::Invalid, "{}: this needs a whole number from 1", print());
}

Result<std::vector<Option>> take_options(std::span<const std::string>& words) {
  return Reader(words).run();
}

}  // namespace weir::batch
