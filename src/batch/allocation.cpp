#include "batch/allocation.hpp"

#include <unistd.h>

#include "model/batch_variables.hpp"
#include "model/text.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace weir::batch {

Result<std::vector<Peer>> job_nodes() {
  const std::string names = os::environment_variable("SLURM_JOB_NODELIST").value_or("");
  const std::string places = os::environment_variable(kBatchPeers).value_or("");
  const std::vector<std::string_view> each_name = split(names, ',');
  const std::vector<std::string_view> each_place = split(places, ',');
  if (places.empty() || each_name.size() != each_place.size())
    return fail(ErrorCode::Invalid,
                "this works only in a script that was given to `weir submit`, with its variables");
  std::vector<Peer> nodes;
  for (const std::string_view place : each_place) {
    const std::size_t colon = place.rfind(':');
    nodes.push_back({.name = std::string(each_name[nodes.size()]),
                     .host = std::string(place.substr(0, colon)),
                     .port = static_cast<int>(parse_integer(place.substr(colon + 1)).value_or(0))});
  }
  return nodes;
}

std::string expand_file_name(std::string_view pattern, const Environment& variables) {
  const bool is_element = variables.contains("SLURM_ARRAY_JOB_ID");
  const std::map<char, std::string> names{{'j', "SLURM_JOB_ID"},
                                          {'J', "SLURM_JOB_ID"},
                                          {'A', is_element ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID"},
                                          {'a', "SLURM_ARRAY_TASK_ID"},
                                          {'x', "SLURM_JOB_NAME"},
                                          {'u', "SLURM_JOB_USER"},
                                          {'N', "SLURMD_NODENAME"},
                                          {'n', "SLURM_NODEID"},
                                          {'t', "SLURM_PROCID"}};
  constexpr std::int64_t kWidest = 10;
  std::string name;
  for (std::size_t percent = pattern.find('%'); percent != std::string_view::npos;
       percent = pattern.find('%')) {
    const std::size_t letter = pattern.find_first_not_of("0123456789", percent + 1);
    if (letter == std::string_view::npos) break;
    name += pattern.substr(0, percent);
    if (const auto variable = names.find(pattern[letter]); variable != names.end()) {
      const auto width = parse_integer(pattern.substr(percent + 1, letter - percent - 1)).value_or(0);
      const std::string value = value_of(variables, variable->second);
      name += fmt::format("{:0>{}}", value, parse_integer(value) ? std::min(width, kWidest) : 0);
    } else {
      name += pattern[letter] == '%' ? "%" : pattern.substr(percent, letter + 1 - percent);
    }
    pattern.remove_prefix(letter + 1);
  }
  return name.append(pattern);
}

std::string value_of(const Environment& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

int report(std::string_view program, const Error& error) {
  std::ignore =
      os::write_all(STDERR_FILENO, fmt::format("{}: {}\n", program, error.message), "standard error");
  return 1;
}

}  // namespace weir::batch
