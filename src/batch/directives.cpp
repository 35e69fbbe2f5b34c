#include "batch/directives.hpp"

#include "batch/options.hpp"
#include "batch/quantities.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

constexpr std::string_view kMark = "#SBATCH";

/// Those that are a flag of Weir's by another name.
constexpr auto kRenamed =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"job-name", "--name"},
                                                                  {"partition", "--pool"},
                                                                  {"account", "--workspace"},
                                                                  {"array", "--array"},
                                                                  {"chdir", "--directory"},
                                                                  {"container-image", "--image"}});
/// Those that ask for what Weir does anyway.
constexpr auto kAlways = words("requeue", "parsable", "quiet", "wait-all-nodes", "kill-on-invalid-dep");
constexpr auto kRefused = words("begin", "hold", "input", "wrap");
constexpr auto kHints = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"constraint", "; --selector and --gpus MODEL:N choose nodes"},
     {"nodelist", "; --selector chooses nodes by their labels"},
     {"exclude", "; --selector chooses nodes by their labels"},
     {"exclusive", "; to have whole nodes, ask for all of their GPUs"},
     {"qos", "; see --priority and --template"},
     {"nice", "; see --priority"}});

/// Blanks part words, quotes join them, and a word that starts with # ends the line.
Result<std::vector<std::string>> words_of(std::string_view line) {
  std::vector<std::string> found;
  char quote = '\0';
  bool is_in_word = false;
  for (const char letter : line) {
    if (quote == '\0' && (letter == ' ' || letter == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word && letter == '#') break;
    if (!std::exchange(is_in_word, true)) found.emplace_back();
    if (quote == '\0' ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == '\0' ? letter : '\0';
    } else {
      found.back() += letter;
    }
  }
  if (quote != '\0') return fail(ErrorCode::Invalid, "a quote is not closed");
  return found;
}

int divided_up(int total, int parts) {
  return (total + parts - 1) / parts;
}

/// What Slurm lets a script say in many ways, and Weir wants for each node.
struct Wants {
  std::optional<int> nodes;
  std::optional<int> tasks_per_gpu;
  std::optional<Gpus> gpus_per_node;
  std::optional<Gpus> gpus_per_task;
  std::optional<Gpus> gpus;
  std::optional<int> cpus_per_gpu;
  std::optional<Bytes> memory;
  std::optional<Bytes> memory_per_cpu;
  std::optional<Bytes> memory_per_gpu;
};

class Translator {
 public:
  explicit Translator(std::string_view source) : source_(source) {}

  Result<Directives> run(std::string_view text) && {
    std::string script = replaced(text, text.contains('\n') ? "\r\n" : "\r", "\n");
    if (!script.starts_with("#!"))
      return fail(
          ErrorCode::Invalid,
          "{}:1: a batch script starts with a line such as #!/bin/bash; to run a command, put it after --",
          source_);
    bool has_commands = false;
    for (const std::string_view whole : split(script, '\n')) {
      ++line_;
      const std::string_view line = trim(whole);
      has_commands |= !line.empty() && !line.starts_with('#');
      if (!line.starts_with(kMark)) continue;
      if (has_commands || !whole.starts_with(kMark)) {
        note(fmt::format(
            "{} has no effect: as in Slurm, directives start their line, before the first command",
            in_quotes(line)));
      } else if (Result<> read = read_line(line.substr(kMark.size())); !read) {
        return within(fmt::format("{}:{}", source_, line_), std::move(read).error());
      }
    }
    if (Result<> sized = size_nodes(); !sized) return within(source_, std::move(sized).error());
    result_.batch.script = std::move(script);
    return std::move(result_);
  }

 private:
  void note(std::string_view text) {
    result_.notes.push_back(fmt::format("{}:{}: {}", source_, line_, text));
  }
  void set(std::string_view flag, std::string value) {
    result_.flags[std::string(flag)] = {std::move(value)};
  }
  void add(std::string_view flag, std::string_view value) {
    result_.flags[std::string(flag)].emplace_back(value);
  }

  Result<> read_line(std::string_view line) {
    const std::vector<std::string> all = WEIR_TRY(words_of(line));
    std::span<const std::string> rest = all;
    const std::vector<Option> options = WEIR_TRY(take_options(rest));
    for (const Option& option : options) {
      const Result<bool> is_honoured = read(option);
      if (!is_honoured) {
        const bool names_it = is_honoured.error().message.starts_with(option.print());
        return names_it ? Failure(is_honoured.error()) : within(option.print(), is_honoured.error());
      }
      if (*is_honoured) continue;
      const auto* hint = std::ranges::find(kHints, option.name, [](const auto& each) { return each.first; });
      note(fmt::format("{} has no effect in Weir{}", option.print(),
                       hint == kHints.end() ? "" : hint->second));
    }
    if (rest.empty()) return {};
    if (rest.front() == "hetjob")
      return fail(ErrorCode::Invalid, "hetjob: the nodes of a job are all alike in Weir");
    return fail(ErrorCode::Invalid, "unexpected {}; write options as --name=value", in_quotes(rest.front()));
  }

  /// Says whether it has its effect.
  Result<bool> read(const Option& option) {
    const std::string& name = option.name;
    if (std::ranges::count(kRefused, name) > 0)
      return fail(ErrorCode::Invalid, "Weir cannot honour this, and the job would be wrong without it");
    for (const auto& [theirs, ours] : kRenamed) {
      if (name != theirs) continue;
      if (option.value.empty()) return fail(ErrorCode::Invalid, "this needs a value");
      // Pyxis parts a registry from its image with #.
      set(ours, ours == "--image" ? replaced(option.value, "#", "/") : option.value);
      return true;
    }
    if (std::ranges::count(kAlways, name) > 0) return true;
    return WEIR_TRY(read_counts(option)) || WEIR_TRY(read_gpus(option)) || WEIR_TRY(read_memory(option)) ||
           WEIR_TRY(read_times(option)) || WEIR_TRY(read_surroundings(option));
  }

  Result<bool> read_counts(Option option) {
    if (const std::size_t hyphen = option.value.find('-');
        option.name == "nodes" && hyphen != std::string::npos) {
      if (option.value.substr(0, hyphen) != option.value.substr(hyphen + 1))
        note(fmt::format("{} gets the fewest nodes that it allows", option.print()));
      option.value.erase(hyphen);
    }
    BatchScript& batch = result_.batch;
    const std::map<std::string_view, std::optional<int>*> counts{{"nodes", &wants_.nodes},
                                                                 {"ntasks", &batch.tasks},
                                                                 {"ntasks-per-node", &batch.tasks_per_node},
                                                                 {"ntasks-per-gpu", &wants_.tasks_per_gpu},
                                                                 {"cpus-per-task", &batch.cpus_per_task},
                                                                 {"cpus-per-gpu", &wants_.cpus_per_gpu}};
    if (counts.contains(option.name)) *counts.at(option.name) = WEIR_TRY(option.count());
    return counts.contains(option.name);
  }

  Result<bool> read_gpus(const Option& option) {
    if (option.name == "gres") {
      for (const std::string_view item : split(option.value, ',')) {
        const std::optional<Gpus> gpus = WEIR_TRY(parse_gres(item));
        if (!gpus) note(fmt::format("--gres={} has no effect in Weir", printable(item)));
        if (gpus) wants_.gpus_per_node = gpus;
      }
      return true;
    }
    const std::map<std::string_view, std::optional<Gpus>*> fields{{"gpus", &wants_.gpus},
                                                                  {"gpus-per-node", &wants_.gpus_per_node},
                                                                  {"gpus-per-task", &wants_.gpus_per_task}};
    if (fields.contains(option.name)) *fields.at(option.name) = WEIR_TRY(parse_gpus(option.value));
    return fields.contains(option.name);
  }

  Result<bool> read_memory(const Option& option) {
    const std::map<std::string_view, std::optional<Bytes>*> fields{{"mem", &wants_.memory},
                                                                   {"mem-per-cpu", &wants_.memory_per_cpu},
                                                                   {"mem-per-gpu", &wants_.memory_per_gpu}};
    if (!fields.contains(option.name)) return false;
    if (const Bytes size = WEIR_TRY(parse_size(option.value)); size > Bytes()) {
      *fields.at(option.name) = size;
    } else {
      note(fmt::format("{} gives memory in proportion to the job's GPUs, and not all of a node's",
                       option.print()));
    }
    return true;
  }

  Result<bool> read_times(const Option& option) {
    if (option.name == "time") {
      set("--time", to_text(WEIR_TRY(parse_time(option.value))));
    } else if (option.name == "no-requeue") {
      set("--no-preempt", "true");
    } else if (option.name == "signal") {
      const std::vector<std::string_view> parts = split(split(option.value, ':').back(), '@');
      const std::map<std::string_view, std::string_view> numbered{
          {"1", "HUP"}, {"2", "INT"}, {"3", "QUIT"}, {"10", "USR1"}, {"12", "USR2"}, {"15", "TERM"}};
      set("--signal",
          std::string(numbered.contains(parts.front()) ? numbered.at(parts.front()) : parts.front()));
      set("--grace", fmt::format("{}s", parts.size() > 1 ? parts.back() : "60"));
    } else if (option.name == "dependency") {
      for (const std::string_view condition : split(option.value, ',')) {
        const std::vector<std::string_view> parts = split(condition, ':');
        if (parts.front() != "afterok" || parts.size() < 2 || condition.contains('?'))
          return fail(ErrorCode::Invalid,
                      "Weir knows only afterok:ID, and the job would start too early without this");
        for (const std::string_view id : std::span(parts).subspan(1))
          add("--after-ok", replaced(id, "_", "."));
      }
    } else {
      return false;
    }
    return true;
  }

  Result<bool> read_surroundings(const Option& option) {
    if (option.name == "output") {
      result_.batch.output = option.value;
    } else if (option.name == "error") {
      result_.batch.error = option.value;
    } else if (option.name == "open-mode") {
      result_.batch.append = WEIR_TRY(choose(option.value, words("truncate", "append"))) == 1;
    } else if (option.name == "container-mounts") {
      for (const std::string_view mount : split(option.value, ',')) add("--mount", mount);
    } else if (option.name == "export") {
      read_export(option.value);
    } else {
      return false;
    }
    return true;
  }

  void read_export(std::string_view list) {
    std::set<std::string> names;
    for (const std::string_view item : split(list, ',')) {
      if (item.contains('=')) add("--env", item);
      names.emplace(item);
    }
    result_.exported = names.contains("ALL") ? std::nullopt : std::optional(names);
  }

  /// Turns all that was said of tasks, GPUs, CPUs and memory into flags for each node.
  Result<> size_nodes() {
    BatchScript& batch = result_.batch;
    if (!wants_.nodes && batch.tasks && batch.tasks_per_node)
      wants_.nodes = divided_up(*batch.tasks, *batch.tasks_per_node);
    const int nodes = wants_.nodes.value_or(1);
    if (batch.tasks && *batch.tasks < nodes)
      return fail(ErrorCode::Invalid, "--ntasks={} leaves some of the {} nodes without a task", *batch.tasks,
                  nodes);
    const auto tasks_per_node = [&] {
      return batch.tasks ? divided_up(*batch.tasks, nodes) : batch.tasks_per_node.value_or(1);
    };

    std::optional<Gpus> gpus = wants_.gpus_per_node;
    if (const auto& each = wants_.gpus_per_task) {
      if (!gpus) gpus = {.model = each->model, .count = each->count * tasks_per_node()};
      add("--env", fmt::format("SLURM_GPUS_PER_TASK={}", each->count));
    }
    const bool is_spread = !gpus && wants_.gpus && !wants_.nodes && wants_.gpus->count > 1;
    if (!gpus && wants_.gpus && wants_.nodes && wants_.gpus->count % nodes != 0) {
      return fail(ErrorCode::Invalid,
                  "its {} GPUs cannot be shared equally by its {} nodes; use --gpus-per-node",
                  wants_.gpus->count, nodes);
    }
    if (!gpus && wants_.gpus)
      gpus = {.model = wants_.gpus->model, .count = divided_up(wants_.gpus->count, nodes)};
    const int gpus_per_node = gpus ? gpus->count : 0;
    if (wants_.tasks_per_gpu && gpus_per_node > 0 && !batch.tasks)
      batch.tasks = *wants_.tasks_per_gpu * gpus_per_node * nodes;

    std::optional<std::int64_t> cpus;
    if (batch.cpus_per_task) cpus = std::int64_t{*batch.cpus_per_task} * tasks_per_node();
    if (wants_.cpus_per_gpu && gpus_per_node > 0) cpus = std::int64_t{*wants_.cpus_per_gpu} * gpus_per_node;
    std::optional<Bytes> memory = wants_.memory;
    if (wants_.memory_per_cpu) memory = wants_.memory_per_cpu->part(cpus.value_or(tasks_per_node()), 1);
    if (wants_.memory_per_gpu && gpus_per_node > 0) memory = wants_.memory_per_gpu->part(gpus_per_node, 1);
    if (gpus_per_node == 0 && (wants_.tasks_per_gpu || wants_.cpus_per_gpu || wants_.memory_per_gpu))
      return fail(ErrorCode::Invalid, "it asks for something for each GPU, and for no GPU");

    // What is counted for a total of GPUs would be asked of each node, if they were spread.
    const bool is_total =
        is_spread && !wants_.cpus_per_gpu && !wants_.memory_per_gpu && tasks_per_node() == 1;
    if (gpus) set(is_total ? "--total-gpus" : "--gpus", print_gpus(*gpus));
    if (wants_.nodes) set("--nodes", std::to_string(nodes));
    if (cpus) set("--cpus", std::to_string(*cpus));
    if (memory) set("--memory", to_text(*memory));
    return {};
  }

  std::string_view source_;
  int line_ = 0;
  Wants wants_;
  Directives result_;
};

}  // namespace

Result<Directives> read_directives(std::string_view source, std::string_view script) {
  return Translator(source).run(script);
}

}  // namespace weir::batch
