#include "common/job/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/job/job.hpp"

namespace collsim {
namespace {

std::string checked_entry_name(std::string_view text) {
  std::string name = canonical_key(text);
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw InputError(fmt::format("'{}' is no name; use letters, digits, - and _", text));
  }
  return name;
}

void add_entry(std::vector<NamedEntry>& entries, NamedEntry entry) {
  const auto earlier = std::ranges::find(entries, entry.name, &NamedEntry::name);
  if (earlier == entries.end()) {
    entries.push_back(std::move(entry));
    return;
  }
  if (entry.is_listed || !earlier->is_listed) {
    throw InputError(entry.origin, fmt::format("the name '{}' is taken (at {}); choose another",
                                               entry.name, earlier->origin));
  }
  for (const auto& [key, assignment] : entry.settings.assignments()) {
    earlier->settings.set(key, assignment);
  }
}

const std::pair<const std::string, Assignment>* first_in(const Settings& settings,
                                                         const std::string& section) {
  const auto found = settings.assignments().lower_bound(section + ".");
  const bool inside =
      found != settings.assignments().end() && found->first.starts_with(section + ".");
  return inside ? &*found : nullptr;
}

Declaration of_job(const std::string& part, Kind kind, std::string min = "", std::string max = "") {
  return declared_like("job." + part, kind,
                       {.key = "jobs.*." + part,
                        .help = fmt::format("This job's own job.{}.", part),
                        .when_absent = "job." + part,
                        .min = std::move(min),
                        .max = std::move(max),
                        .list = part == "placement" ? ListUse::value : ListUse::refused});
}

const Key<std::string> job_collective{of_job("collective", Kind::name)};
const Key<std::string> job_algorithm{of_job("algorithm", Kind::text)};
const Key<std::string> job_type{of_job("type", Kind::name)};
const Key<std::string> job_placement{of_job("placement", Kind::text)};
const Key<Bytes> job_size{of_job("size", Kind::size, "0B", "4TiB")};
const Key<std::int64_t> job_ranks{of_job("ranks", Kind::integer, "1", std::to_string(max_ranks))};
const Key<std::int64_t> job_warmup{of_job("warmup", Kind::integer, "0", "1000000")};
const Key<std::int64_t> job_iterations{of_job("iterations", Kind::integer, "1", "1000000")};
const FileKey job_trace{
    {.key = "jobs.*.trace", .help = "This job's own job.trace.", .when_absent = "job.trace"}};

}  // namespace

const FileKey keys::trace{
    {.key = "job.trace",
     .help = "A file, a folder or the start of the files' names, replayed in place of a "
             "collective: PyTorch profiles, Chakra, SMPI, GOAL or an htsim connection matrix.",
     .when_absent = "none"}};
const Key<std::string> keys::trace_start_unit{
    {.key = "job.trace_start_unit",
     .kind = Kind::name,
     .help = "The unit of a connection matrix's start times.",
     .when_absent = "required if one is not 0",
     .options = fixed_options(
         {{"ps", "As in csg-htsim and its generators."}, {"ns", ""}, {"us", "As in htsim_uec."}})}};
const FileKey keys::arrival_file{
    {.key = "job.arrival.file",
     .help = "Measured arrivals: CSV with the columns step, rank and arrival_us. Each of "
             "job.iterations makes one timed call for every step.",
     .when_absent = "none"}};
const Key<std::int64_t> keys::arrival_step{{.key = "job.arrival.step",
                                            .kind = Kind::integer,
                                            .help = "Replays only this step of job.arrival.file.",
                                            .when_absent = "all",
                                            .min = "0"}};
const Key<std::string> keys::job_name{{.key = "job.name",
                                       .help = "The entry of `jobs` that a row describes.",
                                       .when_absent = "each in turn",
                                       .canonical = checked_entry_name}};

const Key<std::string> keys::jobs::name{
    entry_name_declaration("jobs", "Names a job of a list. The jobs share the fabric.")};
const FileKey keys::jobs::scenario{
    {.key = "jobs.*.scenario",
     .help = "A scenario whose `job` and `workload` sections this job starts from.",
     .when_absent = "this scenario"}};
const Key<Time> keys::jobs::start{{.key = "jobs.*.start",
                                   .kind = Kind::time,
                                   .help = "When the job begins its first call.",
                                   .fallback = "0",
                                   .max = "86400s"}};

Declaration declared_like(const std::string& original, Kind kind, Declaration declaration) {
  declaration.kind = kind;
  if (kind == Kind::name) {
    declaration.options = [original] { return find_scenario_key(original)->options(); };
  } else if (kind == Kind::text) {
    declaration.canonical = [original](std::string_view text) {
      return to_text(find_scenario_key(original)->parse(text));
    };
  }
  return declaration;
}

Declaration entry_name_declaration(const std::string& section, std::string help) {
  return {.key = section + ".*.name",
          .help = std::move(help),
          .when_absent = "its place in the list, from 0, or its key in a map",
          .canonical = checked_entry_name};
}

std::vector<NamedEntry> named_entries(const Settings& settings, const Key<std::string>& name_key) {
  std::vector<NamedEntry> entries;
  for (auto& [label, written] : settings.entries(name_key.key.substr(0, name_key.key.find(".*")))) {
    NamedEntry entry{label, is_numeral(label), written.source(), std::move(written)};
    try {
      entry.name = entry.settings.find(name_key).value_or(checked_entry_name(entry.name));
    } catch (const InputError& error) {
      throw InputError(entry.origin, error.what());
    }
    add_entry(entries, std::move(entry));
  }
  return entries;
}

bool has_section(const Settings& settings, const std::string& section) {
  return first_in(settings, section) != nullptr;
}

bool is_one_collective(const Settings& settings) {
  return !has_section(settings, "workload") && !has_section(settings, "jobs") &&
         !settings.given(keys::trace);
}

void require_one_collective(const Settings& settings, std::string_view command) {
  const std::string cause =
      fmt::format("{} takes one collective; remove this, or use `collsim run`", command);
  if (settings.given(keys::trace)) settings.refuse(keys::trace, cause);
  for (const char* section : {"workload", "jobs"}) {
    if (const auto* first = first_in(settings, section)) {
      throw InputError(first->second.origin, fmt::format("{}: {}", section, cause));
    }
  }
}

void refuse_measured_arrivals(const Settings& settings, std::string_view command) {
  if (!settings.given(keys::arrival_file)) return;
  settings.refuse(keys::arrival_file,
                  fmt::format("{} cannot replay measured arrivals; give job.arrival.pattern and "
                              "job.arrival.skew, or use `collsim run`",
                              command));
}

}  // namespace collsim
