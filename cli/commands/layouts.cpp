#include <fmt/format.h>

#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "cli/sweeps/sweep_runner.hpp"
#include "common/base/text.hpp"
#include "common/job/training_keys.hpp"
#include "study/layouts/layout_ranking.hpp"

namespace collsim::layouts_command {
namespace {

const Parameter<std::int64_t> top{
    {.key = "--top",
     .kind = Kind::integer,
     .help =
         "How many layouts are simulated at first: the best by an estimate. Up to three times as "
         "many follow, while their estimates beat the fastest.",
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

/// The place of its title in `exclusions`.
std::size_t kind_of(const CandidateLayout& layout) {
  if (layout.was_simulated) return 3;
  if (layout.estimated_seconds) return 0;
  return layout.peak_memory_bytes ? 1 : 2;
}

/// For each kind of reason, how many splits it rules out, and the nearest misses.
std::string exclusions(const std::vector<CandidateLayout>& excluded) {
  constexpr std::size_t examples = 3;
  std::array<std::vector<std::string>, 4> kinds;
  for (const CandidateLayout& each : excluded) {
    const std::string why = each.estimated_seconds ? fmt::format("about {:.0f} ms or more",
                                                                 *each.estimated_seconds * 1e3)
                                                   : each.reason;
    kinds[kind_of(each)].push_back(split_text(each.point) + ": " + why);
  }
  constexpr std::array titles{"Only estimated (--top simulates more)",
                              "Too large for a GPU's memory", "Impossible",
                              "Simulated, but without a time"};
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

std::size_t most_repeats(const LayoutRanking& ranking) {
  std::size_t most = 1;
  for (const RankedLayout& layout : ranking.ranked) most = std::max(most, layout.repeats.size());
  return most;
}

std::string range_text(const RankedLayout& layout) {
  if (layout.repeats.size() == 1) return "unknown";
  const auto [least, most] = layout.range_us();
  return fmt::format("{:+.1f}%,{:+.1f}%", 100 * ((least / layout.time_us()) - 1),
                     100 * ((most / layout.time_us()) - 1));
}

std::vector<Record> records_of(const LayoutRanking& ranking) {
  const std::vector<RankedLayout>& ranked = ranking.ranked;
  const bool has_ranges = most_repeats(ranking) > 1;
  const bool has_doubts = std::ranges::any_of(ranked, &RankedLayout::is_doubtful);
  const bool has_algorithms = ranking.scenario.list(keys::algorithm).size() > 1;
  std::vector<Record> records;
  for (const RankedLayout& layout : ranked) {
    const Row& row = layout.typical_row();
    const double to_mean = row.time_us.value_or(0) / layout.time_us();
    Record& record = records.emplace_back();
    for (const auto& [key, value] : row.point) record.emplace_back(short_key(key), value);
    if (has_algorithms) record.emplace_back("algorithm", row.algorithm);
    record.emplace_back("step_ms", layout.time_us() / 1e3);
    if (has_ranges) record.emplace_back("range", range_text(layout));
    if (has_doubts) {
      record.emplace_back(
          "doubt", fmt::format("{:.1f}%", 100 * layout.mean(&Row::doubt_us) / layout.time_us()));
    }
    record.insert(record.end(),
                  {{"MFU", fmt::format("{:.1f}%", 100 * row.mfu.value_or(0) * to_mean)},
                   {"tokens/s", fmt::format("{:.0f}", row.tokens_per_s.value_or(0) * to_mean)},
                   {"GiB", fmt::format("{:.1f}", Bytes{row.peak_memory_bytes.value_or(0)}.real() /
                                                     (1 << 30))},
                   {"bottleneck", row.bottleneck}});
  }
  return records;
}

void print_for_people(const LayoutRanking& ranking, Overview overview, int tried) {
  if (!ranking.ranked.empty()) {
    const RankedLayout& first = ranking.ranked.front();
    overview.topics.push_back(
        {"layouts",
         {fmt::format("{} tried", tried),
          fmt::format("the best {} simulated", ranking.scenario.point_count())}});
    for (const std::string& line : overview.lines()) fmt::print("# {}\n", line);
    fmt::print("#\n");
    print_records("table", {}, "", records_of(ranking));
    if (const std::size_t repeats = most_repeats(ranking); repeats > 1) {
      fmt::print(
          "#\n# range: of up to {} repeats, whose mean is the time. Each draws anew what is "
          "random, such as ECMP's hashes.\n",
          repeats);
    }
    if (std::ranges::any_of(ranking.ranked, &RankedLayout::is_doubtful)) {
      fmt::print(
          "#\n# doubt: how far off the time may be. Above 1.4%, contention was too costly to "
          "simulate in full.\n");
    }
    std::vector<std::string> words;
    for (const auto& [key, value] : first.first_row().point)
      words.push_back(key + "=" + to_text(value));
    if (ranking.scenario.list(keys::algorithm).size() > 1)
      words.push_back("job.algorithm=" + first.first_row().algorithm);
    fmt::print("#\n# For `collsim run`, the first is: {}\n#\n", join(words, " "));
  }
  fmt::print("{}", exclusions(ranking.excluded));
}

void warn_of_open_questions(const LayoutRanking& ranking) {
  if (ranking.ranked.empty()) return;
  if (const auto lost = std::ranges::find_if(
          ranking.ranked, [](const RankedLayout& each) { return !each.setback.empty(); });
      lost != ranking.ranked.end()) {
    warn(fmt::format("place {} keeps its earlier time, since a further run ended as {}",
                     lost - ranking.ranked.begin() + 1, lost->setback));
  } else if (const RankedLayout& first = ranking.ranked.front();
             first.repeats.size() == 1 && first.first_row().ecmp_draw) {
    warn("the order rests on one draw of ECMP's hashes; repeats=5 ranks by the mean of five");
  }
  if (const std::size_t more = ranking.promising(); more > 0) {
    warn(fmt::format("by its estimate, any of {} more may be faster than the first; raise --top",
                     counted(more, "split")));
  }
  std::vector<std::string> places;
  std::int64_t messages = INT64_MAX;
  for (const RankedLayout* layout : ranking.unsettled()) {
    places.push_back(std::to_string(layout - ranking.ranked.data() + 1));
    messages = std::min(messages, layout->messages_to_settle());
  }
  if (messages < INT64_MAX && !ranking.scenario.fixed().given(keys::workload::most_doubt)) {
    warn(fmt::format(
        "contention is only estimated in place {}, which may be the fastest; simulating it "
        "takes workload.most_messages={} or more",
        join(places), messages));
  }
}

void print_json(const LayoutRanking& ranking) {
  std::vector<std::string> rows;
  for (const RankedLayout& layout : ranking.ranked) {
    for (const Result& result : layout.repeats)
      rows.push_back(result_text(result, cells_of(result.row), false));
  }
  std::vector<std::string> others;
  for (const CandidateLayout& each : ranking.excluded) {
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
      Row::format_version, scenario_text(ranking.scenario), join(rows, ",\n"), join(others, ",\n"));
}

void print_csv(const LayoutRanking& ranking) {
  const auto printer = make_csv_printer(ranking.scenario, {});
  for (const RankedLayout& layout : ranking.ranked) {
    for (const Result& result : layout.repeats) printer->print(result);
  }
  printer->finish();
  fmt::print(stderr, "{}", exclusions(ranking.excluded));
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const std::string format = flags[format_flag];
  const LayoutSearch search = search_layouts(load_scenario(arguments.subject, arguments.rest),
                                             make_scenario(arguments.rest));
  Overview overview;
  int status = 0;
  const LayoutRanking ranking = rank_layouts(search, flags.count(top), [&](const Sweep& sweep) {
    overview.merge(sweep.overview());
    std::vector<Result> results;
    status |= SweepRunner(sweep, flags).run(run_options(flags), [&](const Result& result) {
      results.push_back(result);
    });
    return results;
  });
  warn_of_open_questions(ranking);
  if (format == "table") print_for_people(ranking, overview, search.tried);
  if (format == "json") print_json(ranking);
  if (format == "csv") print_csv(ranking);
  if (!ranking.ranked.empty()) return status;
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
