#include "validate/health/host_names.hpp"

#include <algorithm>
#include <filesystem>

#include "validate/comparison/errors.hpp"

namespace collsim::health {
namespace {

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

bool lacks_its_list(const ExaminedRun& run) {
  return run.run->failure && run.run->gpus.empty() && run.points.empty();
}

/// A run that died before its list of devices may still have its hosts in the name of its file.
void add_hosts_from_files(std::vector<ExaminedRun>& runs) {
  std::set<std::string> patterns;
  for (const ExaminedRun& each : runs) {
    for (const std::string& host : each.run->hosts) {
      patterns.insert({pattern_of(host), pattern_of(short_host_name(host))});
    }
  }
  for (ExaminedRun& each : runs) {
    if (!lacks_its_list(each)) continue;
    BenchmarkRun named = *each.run;
    named.add_hosts(hosts_in(named.file, patterns));
    each.run = std::make_shared<const BenchmarkRun>(std::move(named));
  }
}

/// Calls `visit` for each name of a host in the run, and lets it change the name.
template <class Visit>
void for_each_name(BenchmarkRun& run, Visit visit) {
  Names hosts = std::exchange(run.hosts, {});
  std::ranges::for_each(hosts, visit);
  run.add_hosts(hosts);
  for (Sign& sign : run.signs) visit(sign.host);
  if (!run.failure) return;
  visit(run.failure->host);
  for (std::string witness : std::exchange(run.failure->witnesses, {})) {
    visit(witness);
    run.failure->witnesses.insert(witness);
  }
}

/// n1, n1.hpc and n1.hpc.org are one host, which gets the shortest name. n1.a and n1.b are two.
void unify_names(std::vector<ExaminedRun>& runs) {
  std::map<std::shared_ptr<const BenchmarkRun>, std::shared_ptr<BenchmarkRun>> copies;
  std::map<std::string, std::set<std::string>> spellings;
  for (ExaminedRun& each : runs) {
    std::shared_ptr<BenchmarkRun>& copy = copies[each.run];
    if (!copy) {
      copy = std::make_shared<BenchmarkRun>(*each.run);
      for_each_name(*copy, [&](auto& name) { spellings[short_host_name(name)].insert(name); });
    }
    each.run = copy;
  }
  std::erase_if(spellings, [](const auto& entry) {
    const auto differ = [](auto& name, auto& next) { return !next.starts_with(name + "."); };
    return std::ranges::adjacent_find(entry.second, differ) != entry.second.end();
  });
  for (const auto& [original, copy] : copies) {
    for_each_name(*copy, [&](std::string& name) {
      const auto found = spellings.find(short_host_name(name));
      if (found != spellings.end()) name = *found->second.begin();
    });
  }
}

/// Witnesses are all of a run's hosts only if they are as many as the other runs have.
void mark_runs_of_witnesses(std::vector<ExaminedRun>& runs) {
  std::vector<double> counts{2};
  for (const ExaminedRun& each : runs) {
    const auto count = static_cast<double>(each.run->hosts.size());
    if (!lacks_its_list(each) && count > 1) counts.push_back(count);
  }
  const double usual = percentile(counts, 0.5);
  for (ExaminedRun& each : runs) {
    const Names& hosts = each.run->hosts;
    const std::optional<Failure>& failure = each.run->failure;
    if (!failure || !lacks_its_list(each) || hosts.empty()) continue;
    const std::set<std::string>& witnesses = failure->witnesses;
    each.has_only_witnesses =
        static_cast<double>(hosts.size()) < usual &&
        std::ranges::all_of(hosts, [&](const auto& host) { return witnesses.contains(host); });
  }
}

}  // namespace

std::string short_host_name(const std::string& name) {
  const std::size_t dot = name.find('.');
  return name.find_first_not_of("0123456789") < dot ? name.substr(0, dot) : name;
}

void settle_hosts(std::vector<ExaminedRun>& runs) {
  add_hosts_from_files(runs);
  unify_names(runs);
  mark_runs_of_witnesses(runs);
}

}  // namespace collsim::health
