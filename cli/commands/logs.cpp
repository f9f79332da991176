#include "cli/commands/logs.hpp"

#include <filesystem>

#include "algorithms/algorithm.hpp"
#include "common/job/keys.hpp"
#include "sim/run/experiment.hpp"
#include "validate/comparison/prediction.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim {
namespace {

Declaration count_flag(std::string key, std::string help) {
  return {.key = std::move(key),
          .kind = Kind::integer,
          .help = std::move(help),
          .min = "1",
          .max = std::to_string(max_ranks)};
}

const Parameter<std::string> collective{{.key = "--collective",
                                         .kind = Kind::text,
                                         .help = "For logs that do not name theirs.",
                                         .canonical = [](std::string_view text) {
                                           return std::string(name_of(collective_named(text)));
                                         }}};
const Parameter<std::string> algorithm{
    {.key = "--algorithm",
     .kind = Kind::text,
     .help = "For logs that do not name theirs.",
     .when_absent = "nccl or mpi, the library's own choice",
     .canonical = [](std::string_view text) { return Choice::parse(text).text(); }}};
const Parameter<std::int64_t> nodes{count_flag("--nodes", "For logs that do not state them.")};
const Parameter<std::int64_t> ranks{
    count_flag("--ranks", "Of all nodes, for logs that do not state them.")};

LogHints hints_for(const std::vector<std::string>& files, const Settings& flags) {
  if (files.empty()) throw InputError("no log is named; give at least one");
  LogHints hints{.algorithm = flags.find(algorithm)};
  if (flags.given(collective)) hints.collective = collective_named(flags[collective]);
  if (flags.given(nodes)) hints.nodes = flags.count(nodes);
  if (flags.given(ranks)) hints.ranks = flags.count(ranks);
  return hints;
}

}  // namespace

std::vector<std::string> operands(const Arguments& arguments, bool overrides) {
  std::vector<std::string> chosen;
  for (const std::string& word : arguments.rest) {
    const bool is_override = word.find('=') < word.find('/') && !std::filesystem::exists(word);
    if (is_override == overrides) chosen.push_back(word);
  }
  return chosen;
}

std::vector<const Declaration*> with_log_flags(std::vector<const Declaration*> flags) {
  flags.insert(flags.end(), {&collective, &algorithm, &nodes, &ranks});
  return flags;
}

Measurements read_logs(const std::vector<std::string>& files, const Settings& flags) {
  std::vector<std::string> warnings;
  Measurements measurements = read_measurements(files, hints_for(files, flags), warnings);
  for (const std::string& warning : warnings) warn(warning);
  return measurements;
}

ScenarioAndLogs::ScenarioAndLogs(const Arguments& arguments, FailedRuns failed)
    : scenario(load_scenario(arguments.subject, operands(arguments, true))),
      cluster(cluster_of(scenario)) {
  const std::vector<std::string> files = operands(arguments, false);
  if (failed == FailedRuns::kept) {
    Campaign campaign = read_campaign(files, hints_for(files, arguments.flags));
    std::ranges::for_each(campaign.warnings, warn);
    measurements = std::move(campaign.measurements);
    runs = std::move(campaign.runs);
    has_folder = campaign.has_folder;
  } else {
    measurements = read_logs(files, arguments.flags);
  }
  require_one_collective(cluster, "a comparison with logs");
  if (measurements.empty()) return;
  const Settings stated = make_scenario(operands(arguments, true)).fixed();
  if (const auto unused = state_conditions(cluster, stated, measurements)) warn(*unused);
  const Measurement& largest = *std::ranges::max_element(measurements, {}, &Measurement::ranks);
  for (const std::string& warning : Experiment(sized_for(cluster, largest)).warnings())
    warn(warning);
  for (const std::string& operand : operands(arguments, true)) {
    const std::string key = canonical_key(operand.substr(0, operand.find('=')));
    if (key == keys::algorithm.key || key == keys::size.key || key == keys::collective.key ||
        key == keys::ranks.key) {
      warn(key +
           " does not apply to the measurements, which name their own; see --help for flags that "
           "do");
    }
  }
  if (cluster[keys::repeats] > 1) warn("repeats has no effect: each measurement is simulated once");
}

}  // namespace collsim
