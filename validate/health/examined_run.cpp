#include "validate/health/examined_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "validate/comparison/errors.hpp"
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

/// A name with each of its numbers as a 0.
std::string pattern_of(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    const bool is_digit = std::isdigit(static_cast<unsigned char>(letter)) != 0;
    if (!is_digit || !pattern.ends_with('0')) pattern += is_digit ? '0' : letter;
  }
  return pattern;
}

/// The words of a file's name that are like the names of the campaign's hosts.
Names hosts_in(const std::string& file, const std::set<std::string>& patterns) {
  const std::string name = std::filesystem::path(file).filename();
  const auto is_edge = [&](std::size_t at) {
    return at >= name.size() || std::isalnum(static_cast<unsigned char>(name[at])) == 0;
  };
  Names hosts;
  for (std::size_t start = 0; start < name.size(); ++start) {
    if (start > 0 && !is_edge(start - 1)) continue;
    for (std::size_t end = name.size(); end > start; --end) {
      std::string word = name.substr(start, end - start);
      if (!is_edge(end) || !patterns.contains(pattern_of(word))) continue;
      hosts.push_back(std::move(word));
      start = end;
    }
  }
  return hosts;
}

/// A run that died before its list of devices may still have its hosts in the name of its file.
void add_hosts_from_files(std::vector<ExaminedRun>& runs) {
  std::set<std::string> patterns;
  for (const ExaminedRun& each : runs) {
    for (const std::string& host : each.run->hosts) patterns.insert(pattern_of(host));
  }
  for (ExaminedRun& each : runs) {
    if (!each.run->failure || !each.run->gpus.empty() || !each.points.empty()) continue;
    BenchmarkRun named = *each.run;
    named.add_hosts(hosts_in(named.file, patterns));
    each.run = std::make_shared<const BenchmarkRun>(std::move(named));
  }
}

}  // namespace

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
    each.family = family_of(each.last());
    each.test = fmt::format("{}, {} on {};{}", each.family, short_size(each.last().size),
                            counted(each.last().nodes, "node"), chosen_settings(each.last()));
  }
  for (const auto& run : runs) {
    if (!with_points.contains(run.get())) all.push_back({run});
  }
  add_hosts_from_files(all);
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
