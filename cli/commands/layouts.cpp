#include <fmt/format.h>

#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/text.hpp"
#include "study/layouts/layout_search.hpp"

namespace collsim::layouts_command {
namespace {

const Parameter<std::int64_t> top{
    {.key = "--top",
     .kind = Kind::integer,
     .help = "How many layouts are simulated: the best by an estimate.",
     .fallback = "8",
     .min = "1",
     .max = "100000"}};

std::string short_key(const std::string& key) {
  return key.substr(key.rfind('.') + 1);
}

/// Only the keys of the split, and of those only the ones above 1.
std::string split_text(const SweptValues& point) {
  constexpr std::size_t keys_of_split = 5;
  std::vector<std::string> words;
  for (const auto& [key, value] : std::span(point).first(keys_of_split)) {
    if (value != Value{std::int64_t{1}}) words.push_back(short_key(key) + "=" + to_text(value));
  }
  return words.empty() ? "one rank" : join(words, " ");
}

/// For each kind of reason, how many splits it rules out, and the nearest misses.
std::string exclusions(const std::vector<CandidateLayout>& excluded) {
  constexpr std::size_t examples = 3;
  std::array<std::vector<std::string>, 3> kinds;
  for (const CandidateLayout& each : excluded) {
    const std::string why = each.estimated_seconds
                                ? fmt::format("about {:.0f} ms", *each.estimated_seconds * 1e3)
                                : each.reason;
    const int impossible_or_large = each.peak_memory_bytes ? 1 : 2;
    kinds[each.estimated_seconds ? 0 : impossible_or_large].push_back(split_text(each.point) +
                                                                      ": " + why);
  }
  constexpr std::array titles{"Slower by their estimates (--top simulates more)",
                              "Too large for a GPU's memory", "Impossible"};
  std::string text;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const std::vector<std::string>& lines = kinds[kind];
    if (lines.empty()) continue;
    text += fmt::format("# {}: {}\n", titles[kind], counted(lines.size(), "split"));
    for (const std::string& line : std::span(lines).first(std::min(lines.size(), examples)))
      text += fmt::format("#   {}\n", line);
  }
  return text;
}

Record record_of(const Row& row) {
  Record record;
  for (const auto& [key, value] : row.point) record.emplace_back(short_key(key), value);
  record.insert(
      record.end(),
      {{"step_ms", row.time_us.value_or(0) / 1e3},
       {"MFU", fmt::format("{:.1f}%", 100 * row.mfu.value_or(0))},
       {"tokens/s", fmt::format("{:.0f}", row.tokens_per_s.value_or(0))},
       {"GiB", fmt::format("{:.1f}", Bytes{row.peak_memory_bytes.value_or(0)}.real() / (1 << 30))},
       {"bottleneck", row.bottleneck}});
  return record;
}

void print_for_people(const std::vector<Result>& results, const LayoutSearch& search) {
  std::vector<Record> records;
  records.reserve(results.size());
  for (const Result& result : results) records.push_back(record_of(result.row));
  if (!records.empty()) {
    print_records("table", {}, "", records);
    std::vector<std::string> words;
    for (const auto& [key, value] : results.front().row.point)
      words.push_back(key + "=" + to_text(value));
    fmt::print("#\n# For `collsim run`, the first is: {}\n#\n", join(words, " "));
  }
  fmt::print("{}", exclusions(search.excluded));
}

void print_json(const std::vector<Result>& results, const LayoutSearch& search) {
  std::vector<std::string> rows;
  rows.reserve(results.size());
  for (const Result& result : results)
    rows.push_back(result_text(result, cells_of(result.row), false));
  std::vector<std::string> others;
  for (const CandidateLayout& each : search.excluded) {
    Cells cells{{"reason", each.reason},
                {"estimated_us", {}},
                {"peak_memory_bytes", each.peak_memory_bytes}};
    if (each.estimated_seconds) cells[1].second = *each.estimated_seconds * 1e6;
    Result result;
    result.row.point = each.point;
    others.push_back(result_text(result, cells, false));
  }
  fmt::print(
      "{{\"version\": {},\n\"scenario\": {},\n\"results\": [\n{}\n],\n\"excluded\": [\n{}\n]}}\n",
      Row::format_version, scenario_text(search.finalists), join(rows, ",\n"), join(others, ",\n"));
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const std::string format = flags[format_flag];
  const Scenario scenario = load_scenario(arguments.subject, arguments.rest);
  LayoutSearch search = search_layouts(scenario, make_scenario(arguments.rest), flags.count(top));
  std::vector<Result> results;
  int status = 0;
  if (search.fits) {
    const Sweep sweep(search.finalists);
    status = SweepRunner(sweep, flags).run(run_options(flags), [&](const Result& result) {
      const Row& row = result.row;
      if (row.status == status::ok) {
        results.push_back(result);
      } else {
        search.excluded.push_back({.point = row.point, .reason = row.status + ": " + row.reason});
      }
    });
    if (format == "table") {
      for (const std::string& line : sweep.overview().lines()) fmt::print("# {}\n", line);
      fmt::print("# {:<11} {} tried, the best {} simulated\n#\n", "layouts", search.tried,
                 sweep.scenario().point_count());
    }
  }
  std::ranges::stable_sort(results, {}, [](const Result& result) { return result.row.time_us; });
  if (format == "table") print_for_people(results, search);
  if (format == "json") print_json(results, search);
  if (format == "csv") {
    const auto printer = make_csv_printer(search.finalists, {});
    for (const Result& result : results) printer->print(result);
    printer->finish();
    fmt::print(stderr, "{}", exclusions(search.excluded));
  }
  if (!results.empty()) return status;
  fmt::print(stderr, "error: no layout can run; use more GPUs, or leave more keys open\n");
  return 1;
}

const Registered<Command> command{
    {.name = "layouts",
     .help = "Ranks the parallel layouts of a model that fit in memory, and says why the others "
             "are out.",
     .example = "scenarios/workloads/llama-70b.yaml workload.parallelism.tensor=4,8",
     .subject = {"SCENARIO", "A YAML file with a workload.model. Its own parallelism is replaced.",
                 true},
     .rest = {"OVERRIDES",
              "key=value, with a dotted key. A key of the layout is held to its values."},
     .flags = {&format_flag, &top, &sweep_flags::workers, &sweep_flags::time_limit,
               &sweep_flags::memory_limit},
     .run = run}};

}  // namespace
}  // namespace collsim::layouts_command
