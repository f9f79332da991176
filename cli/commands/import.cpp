#include <set>

#include "cli/commands/logs.hpp"
#include "cli/output/records.hpp"
#include "topologies/hostlist.hpp"

namespace collsim::import_command {
namespace {

const Parameter<std::string> format{
    {.key = "--format",
     .kind = Kind::name,
     .help = "How to print the measurements.",
     .fallback = "csv",
     .options = fixed_options({{"table", ""}, {"csv", ""}, {"json", ""}})}};

int run(const Arguments& arguments) {
  const Measurements measurements = read_logs(arguments.rest, arguments.flags);
  const bool any_selected = std::ranges::any_of(
      measurements, [](const Measurement& each) { return !each.selected.empty(); });
  const bool any_grouped = std::ranges::max(measurements, {}, &Measurement::grouped).grouped > 1;
  const bool any_side_by_side =
      std::ranges::max(measurements, {}, &Measurement::jobs_per_host).jobs_per_host > 1;
  const bool any_hosts = std::ranges::any_of(
      measurements, [](const Measurement& each) { return each.run && !each.run->hosts.empty(); });
  std::set<std::string> conditions;
  for (const Measurement& each : measurements) {
    for (const auto& [key, value] : each.conditions) conditions.insert(key);
  }
  std::vector<Record> records;
  for (const Measurement& each : measurements) {
    Record& record =
        records.emplace_back(Record{{"collective", std::string(name_of(each.collective))},
                                    {"algorithm", each.algorithm},
                                    {"nodes", std::int64_t{each.nodes}},
                                    {"ranks", std::int64_t{each.ranks}},
                                    {"size_bytes", each.size.count},
                                    {"time_us", each.time_us},
                                    {"statistic", each.statistic_name()},
                                    {"memory", each.memory},
                                    {"wrong", each.wrong}});
    if (any_selected) record.emplace_back("selected", each.selected);
    if (any_grouped) record.emplace_back("grouped", std::int64_t{each.grouped});
    for (const std::string& key : conditions) {
      record.emplace_back(key,
                          each.conditions.contains(key) ? each.conditions.at(key) : std::string());
    }
    if (any_side_by_side) record.emplace_back("jobs_per_host", std::int64_t{each.jobs_per_host});
    if (any_hosts)
      record.emplace_back("host_names", each.run ? compress_hostlist(each.run->hosts) : "");
  }
  print_records(arguments.flags[format], {}, "measurements", records);
  return 0;
}

const Registered<Command> command{
    {.name = "import",
     .help = "Prints logs of nccl-tests, rccl-tests, OSU and Intel "
             "MPI Benchmarks as a measurement table.",
     .example = "osu_allreduce.out --nodes 4 --ranks 512",
     .rest = {"LOGS", "Benchmark logs, measurement tables, or folders of them.", true},
     .flags = with_log_flags({&format}),
     .run = run}};

}  // namespace
}  // namespace collsim::import_command
