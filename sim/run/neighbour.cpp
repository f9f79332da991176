#include "sim/run/neighbour.hpp"

#include <fmt/format.h>

#include <set>

#include "algorithms/algorithm.hpp"
#include "common/job/keys.hpp"

namespace collsim {
namespace neighbour_keys {
namespace {

std::vector<Option> patterns() {
  std::vector<Option> options{{"none", "There is no neighbour."},
                              {"incast", "All its ranks send to its first at once."}};
  for (const Option& each : keys::collective.options()) options.push_back({each.name, ""});
  return options;
}

const Key<std::string> collective{
    {.key = "neighbour.collective",
     .kind = Kind::name,
     .help = "What a job on other hosts loops for as long as this one runs.",
     .fallback = "none",
     .options = patterns}};
const Key<Bytes> message{{.key = "neighbour.message",
                          .kind = Kind::size,
                          .help = "Its vector's size, for each of its ranks. In an incast or an "
                                  "alltoall, that is one message.",
                          .fallback = "2MiB",
                          .min = "4B",
                          .max = "4GiB"}};
const Key<Bytes> size{{.key = "neighbour.size",
                       .kind = Kind::size,
                       .help = "Its whole vector, as job.size.",
                       .when_absent = "neighbour.message for each rank",
                       .min = "4B",
                       .max = "4TiB"}};
const Key<std::string> algorithm{declared_like(
    "job.algorithm", Kind::text,
    {.key = "neighbour.algorithm",
     .help = "Its algorithm.",
     .when_absent = "direct, with all messages at once, for an incast or an alltoall; otherwise "
                    "the preset's"})};
const Key<std::int64_t> hosts{{.key = "neighbour.hosts",
                               .kind = Kind::integer,
                               .help = "Its hosts. Unless job.ranks is set, the job has the rest.",
                               .when_absent = "as many as the job's, or all that are left",
                               .min = "2",
                               .max = "4000000"}};
std::vector<Option> rules() {
  return {{"interleaved", "In turn."},
          {"random", "Drawn anew for each repeat."},
          {"apart", "The job has the first ones."}};
}

bool is_rule(std::string_view text) {
  return std::ranges::count(rules(), text, &Option::name) > 0;
}

std::string canonical_rule_or_list(std::string_view text) {
  if (is_rule(canonical_name(text))) return canonical_name(text);
  if (text.find_first_of("0123456789[") != std::string_view::npos)
    return to_text(keys::placement.parse(text));
  throw InputError(unknown_name("placement", text, {"interleaved", "random", "apart"}) +
                   ", or a list such as [0, 4, 8-11]");
}

const Key<std::string> placement{
    {.key = "neighbour.placement",
     .kind = Kind::text,
     .help =
         "How the two divide the hosts that job.placement gives them together, or a list of the "
         "neighbour's own.",
     .fallback = "interleaved",
     .options = rules,
     .canonical = canonical_rule_or_list,
     .list = ListUse::value}};
const Key<Time> burst{{.key = "neighbour.burst",
                       .kind = Kind::time,
                       .help = "For how long it starts new calls before a pause.",
                       .fallback = "0",
                       .max = "3600s"}};
const Key<Time> pause{{.key = "neighbour.pause",
                       .kind = Kind::time,
                       .help = "How long it rests after each burst.",
                       .fallback = "0",
                       .max = "3600s"}};

bool is_by_rule(const Settings& job) {
  return std::ranges::count(keys::placement.option_names(), job[keys::placement]) > 0;
}

/// A job that lists its hosts keeps them, whatever the rule.
std::string placement_in(const Settings& scenario) {
  return is_rule(scenario[placement]) && !is_by_rule(scenario) ? "apart" : scenario[placement];
}

/// If it lists its hosts.
std::optional<Placement> own_list(Settings scenario, int fabric_hosts) {
  if (is_rule(scenario[placement])) return std::nullopt;
  scenario.set(keys::placement.key, {scenario[placement], scenario.origin_of(placement)});
  scenario.erase(keys::ranks.key);
  return Placement(scenario, fabric_hosts, 1);
}

int hosts_in(const Settings& scenario, int fabric_hosts, int otherwise) {
  const std::optional<Placement> list = own_list(scenario, fabric_hosts);
  return list ? list->nodes() : static_cast<int>(scenario.find(hosts).value_or(otherwise));
}

}  // namespace
}  // namespace neighbour_keys

bool Neighbour::any(const Settings& settings) {
  return settings[neighbour_keys::collective] != "none";
}

void Neighbour::leave_room(Settings& job, int fabric_hosts, int ranks_per_host) {
  if (job.find(keys::ranks) || !neighbour_keys::is_by_rule(job)) return;
  const std::int64_t left =
      fabric_hosts - neighbour_keys::hosts_in(job, fabric_hosts, fabric_hosts / 2);
  job.set(keys::ranks.key, {std::max<std::int64_t>(1, left) * ranks_per_host, {}});
}

Neighbour::Neighbour(const Settings& scenario, int job_hosts, int fabric_hosts, int ranks_per_host)
    : settings(scenario),
      hosts(neighbour_keys::hosts_in(scenario, fabric_hosts,
                                     std::min(std::max(2, job_hosts), fabric_hosts - job_hosts))),
      burst(scenario[neighbour_keys::burst]),
      pause(scenario[neighbour_keys::pause]),
      scenario_(scenario),
      job_hosts_(job_hosts) {
  if (hosts < 2 || job_hosts + hosts > fabric_hosts) {
    scenario.refuse(
        neighbour_keys::collective,
        fmt::format("it needs {} hosts beside the job's {}, and the fabric has {}; raise "
                    "fabric.hosts, or lower job.ranks or neighbour.hosts",
                    std::max(2, hosts), job_hosts, fabric_hosts));
  }
  const std::string pattern = scenario[neighbour_keys::collective];
  const bool is_direct = pattern == "incast" || pattern == "alltoall";
  const std::int64_t ranks = std::int64_t{hosts} * ranks_per_host;
  const Origin& origin = scenario.origin_of(neighbour_keys::collective);
  for (const char* section : {"job.", "workload.", "neighbour."}) settings.erase_all(section);
  settings.add_implied();
  settings.set(keys::collective.key, {pattern == "incast" ? "gather" : pattern, origin});
  settings.set(keys::ranks.key, {ranks, origin});
  settings.set(
      keys::size.key,
      {scenario.find(neighbour_keys::size).value_or(scenario[neighbour_keys::message] * ranks),
       origin});
  if (const std::optional<std::string> name = scenario.find(neighbour_keys::algorithm)) {
    settings.set(keys::algorithm.key, {*name, origin});
  } else if (is_direct) {
    settings.set(keys::algorithm.key, {std::string("direct:throttle=0"), origin});
  }
}

std::vector<std::vector<int>> Neighbour::share_hosts(const Fabric& fabric, Seed seed) const {
  Settings both = scenario_;
  both.erase(keys::ranks.key);
  std::vector<int> all = Placement(both, fabric.hosts(), 1).hosts(fabric, seed);
  const int total = job_hosts_ + hosts;
  const std::string rule = neighbour_keys::placement_in(scenario_);
  if (const std::optional<Placement> list = neighbour_keys::own_list(scenario_, fabric.hosts())) {
    const std::vector<int> own = list->hosts(fabric, seed);
    const std::set<int> taken(own.begin(), own.end());
    std::erase_if(all, [&](int host) { return taken.contains(host); });
    if (std::ssize(all) < job_hosts_) {
      scenario_.refuse(neighbour_keys::placement,
                       "job.placement lists one of these hosts too; give each its own");
    }
    all.resize(job_hosts_);
    return {all, own};
  }
  if (!neighbour_keys::is_by_rule(scenario_)) {
    // The job keeps the hosts that it lists.
    all.resize(job_hosts_);
    const std::set<int> taken(all.begin(), all.end());
    for (int host = 0; host < fabric.hosts(); ++host) {
      if (!taken.contains(host)) all.push_back(host);
    }
  }
  const std::vector<int> drawn = Random(seed.child("neighbour")).order(total);
  std::vector<std::vector<int>> shares(2);
  for (int place = 0; place < total; ++place) {
    bool is_neighbours = (rule == "random" ? drawn[place] : place) >= job_hosts_;
    if (rule == "interleaved") {
      is_neighbours =
          (place + std::int64_t{1}) * hosts / total > std::int64_t{place} * hosts / total;
    }
    shares[is_neighbours ? 1 : 0].push_back(all[place]);
  }
  return shares;
}

std::vector<std::string> Neighbour::warnings() const {
  namespace own = neighbour_keys;
  std::vector<std::string> lines;
  const auto note_idle = [&](const Declaration& key, bool is_idle, std::string_view when) {
    if (is_idle && scenario_.given(key))
      lines.push_back(fmt::format("{} has no effect {}", key.key, when));
  };
  note_idle(own::placement, own::placement_in(scenario_) != scenario_[own::placement],
            "when job.placement lists the job's hosts");
  note_idle(own::hosts, !own::is_rule(scenario_[own::placement]),
            "when neighbour.placement lists them");
  note_idle(own::message, scenario_.given(own::size), "beside neighbour.size");
  note_idle(own::burst, pause == Time{} && burst > Time{}, "without neighbour.pause");
  if (pause > Time{} && scenario_.text_of("repeats") == "1") {
    lines.emplace_back(
        "the job starts at one drawn point of the neighbour's bursts and pauses; raise repeats to "
        "see the others");
  }
  return lines;
}

std::string Neighbour::summary() const {
  std::string text =
      fmt::format("{} of {} on {} hosts, {}", scenario_[neighbour_keys::collective],
                  settings.text_of(keys::size.key), hosts, neighbour_keys::placement_in(scenario_));
  if (pause == Time{}) return text;
  return fmt::format("{}, for {} with pauses of {}", text, to_text(burst), to_text(pause));
}

}  // namespace collsim
