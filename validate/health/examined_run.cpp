#include "validate/health/examined_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/health/host_names.hpp"
#include "validate/logs/conditions.hpp"

namespace collsim::health {
namespace {

/// The settings that the user chose. What NCCL found is left out: it differs on a sick host, and
/// only some logs state it.
std::string chosen_settings(Measurement measurement) {
  std::erase_if(measurement.conditions, [](const auto& entry) {
    const std::string& key = entry.first;
    return key == "host.nics" || key == "host.nvls" || key == "job.calls" ||
           key.find("channels") != std::string::npos || key.starts_with("host.nccl.plugin") ||
           key == "host.nccl.gpudirect" || key == "host.nccl.protocols" ||
           key == "host.nccl.version";
  });
  return measurement.conditions_text();
}

std::string family_of(const Measurement& each) {
  return fmt::format(
      "{}, {} a node{}{}{}", subject_of(each), counted(each.ranks_per_node(), "rank"),
      each.jobs_per_host > 1 ? fmt::format(" in each of {} groups", each.jobs_per_host) : "",
      each.memory == "host" ? ", from host memory" : "", what_ifs_of(each));
}

/// Runs that stop at different sizes are of one test if the longer ones pass the others' ends.
void name_tests(std::vector<ExaminedRun>& runs) {
  std::vector<ExaminedRun*> longest_first;
  longest_first.reserve(runs.size());
  for (ExaminedRun& each : runs) longest_first.push_back(&each);
  std::ranges::stable_sort(longest_first, std::greater{},
                           [](const ExaminedRun* run) { return run->last().size; });
  // For each job and its settings: the sizes so far, each with the largest of its test.
  std::map<std::string, std::map<Bytes, Bytes>> tops;
  for (ExaminedRun* run : longest_first) {
    const Measurement& last = run->last();
    run->family = family_of(last);
    const std::string rest =
        fmt::format("on {};{}", counted(last.nodes, "node"), chosen_settings(last));
    Bytes top = last.size;
    if (run->large() != nullptr) {
      std::map<Bytes, Bytes>& known = tops[run->family + rest];
      const auto next = known.lower_bound(top);
      if (next != known.end() && is_nearly(top, next->first)) top = next->second;
      for (const Point* point : run->points) known.try_emplace(point->measured.size, top);
    }
    run->test = fmt::format("{}, {} {}", run->family, short_size(top), rest);
  }
}

}  // namespace

std::string Reading::where() const {
  return short_size(point->measured.size) + (is_in_place ? " in place" : "");
}

std::optional<Reading> ExaminedRun::reading_at(Bytes size, bool is_in_place) const {
  const auto after = std::ranges::upper_bound(
      points, size, {}, [](const Point* point) { return point->measured.size; });
  if (after == points.begin()) return std::nullopt;
  const Reading reading{*std::prev(after), is_in_place};
  if (!is_nearly(reading.point->measured.size, size) || reading.time_us() == 0) return std::nullopt;
  return reading;
}

bool ExaminedRun::has_wrong_results() const {
  return std::ranges::any_of(points, [](const Point* point) { return point->measured.wrong > 0; });
}

std::vector<ExaminedRun> gather_runs(std::span<const Point> points, const BenchmarkRuns& runs) {
  struct Passes {
    std::map<Bytes, std::size_t> repeats;
    std::vector<std::size_t> places;
  };
  std::map<std::pair<const BenchmarkRun*, std::string>, Passes> passes;
  std::set<const BenchmarkRun*> with_points;
  std::vector<ExaminedRun> all;
  for (const Point& point : points) {
    const Measurement& each = point.measured;
    Passes& own =
        passes[{each.run.get(), fmt::format("{} {} {} {}{}", each.source, family_of(each),
                                            each.nodes, each.ranks, chosen_settings(each))}];
    const std::size_t pass = own.repeats[each.size]++;
    if (pass == own.places.size()) {
      own.places.push_back(all.size());
      all.push_back(
          {each.run ? each.run
                    : std::make_shared<const BenchmarkRun>(BenchmarkRun{each.source, each.line})});
      with_points.insert(each.run.get());
    }
    all[own.places[pass]].points.push_back(&point);
  }
  for (ExaminedRun& each : all) {
    std::ranges::sort(each.points, {}, [](const Point* point) { return point->measured.size; });
    each.telling = {each.points.back()};
  }
  name_tests(all);
  for (const auto& run : runs) {
    if (!with_points.contains(run.get())) all.push_back({run});
  }
  settle_hosts(all);
  return all;
}

std::map<std::string, std::vector<ExaminedRun*>> runs_by(std::string ExaminedRun::* key,
                                                         std::vector<ExaminedRun>& runs) {
  std::map<std::string, std::vector<ExaminedRun*>> sets;
  for (ExaminedRun& each : runs) {
    if (!(each.*key).empty()) sets[each.*key].push_back(&each);
  }
  return sets;
}

std::string subject_of(const Measurement& measurement) {
  return measurement.job() + (measurement.nodes > 1 ? " between nodes" : " inside a node");
}

std::string in_words(double share) {
  const std::map<long, std::string> parts{{2, "half"},    {3, "a third"}, {4, "a quarter"},
                                          {5, "a fifth"}, {6, "a sixth"}, {8, "an eighth"},
                                          {10, "a tenth"}};
  const auto part = parts.find(std::lround(1 / std::max(share, 1e-3)));
  if (part == parts.end() || share > 0.57) return percent(share);
  return fmt::format("about {} ({})", part->second, percent(share));
}

std::string short_size(Bytes size) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  double count = size.real();
  std::size_t unit = 0;
  for (; count >= 1023.5 && unit + 1 < units.size(); ++unit) count /= 1024;
  return fmt::format("{:.4g}{}", count, units.at(unit));
}

}  // namespace collsim::health
