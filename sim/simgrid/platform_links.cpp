#include "sim/simgrid/platform_links.hpp"

#include <fmt/format.h>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xbt/log.h>

#include <fstream>
#include <set>
#include <sstream>
#include <unordered_map>

#include "common/base/text.hpp"
#include "common/error.hpp"
#include "common/job/job.hpp"
#include "sim/simgrid/engine.hpp"
#include "topologies/hostlist.hpp"

namespace collsim {
namespace {

namespace s4u = simgrid::s4u;

/// SimGrid knows routes, not switches. A switch is where one link of a route ends and the next
/// begins.
class SwitchFinder {
 public:
  explicit SwitchFinder(std::vector<s4u::Host*> hosts) : hosts_(std::move(hosts)) {
    for (const s4u::Host* host : hosts_) {
      found_.hosts.push_back(host->get_name());
      add_end();
    }
  }

  PlatformLinks find() {
    // Of a large platform, a sample of the routes keeps the time linear.
    const auto all = std::ssize(hosts_);
    const std::int64_t tried = std::min(all - 1, std::max<std::int64_t>(4, (1 << 18) / all));
    for (std::int64_t from = 0; from < all; ++from) {
      Random random(Seed{static_cast<std::uint64_t>(from)});
      for (std::int64_t turn = 0; turn < tried; ++turn) {
        const std::int64_t ahead =
            tried == all - 1 || turn == 0 ? turn : random.below(static_cast<int>(all) - 1);
        follow(static_cast<int>(from), static_cast<int>((from + 1 + ahead) % all));
      }
    }
    if (tried < all - 1) require_all_links();
    if (found_.obstacle.empty()) number_switches();
    if (found_.obstacle.empty()) return std::move(found_);
    found_.switches = 1;
    found_.cables.clear();
    for (int host = 0; host < all; ++host) {
      found_.cables.push_back(
          {host, static_cast<int>(all), {highest_rate_}, Time::from_seconds(least_latency_ / 2)});
    }
    return std::move(found_);
  }

 private:
  /// Its UP half leads from `tail` to the end after that.
  struct DuplexLink {
    int tail;
    const s4u::Link* link;
  };

  int add_end() {
    parents_.push_back(static_cast<int>(parents_.size()));
    return parents_.back();
  }
  int place_of(int end) {
    while (parents_[end] != end) end = parents_[end] = parents_[parents_[end]];
    return end;
  }
  /// The lower one stands for both, so a host does for its place.
  void join(int end, int other) {
    const auto [low, high] = std::minmax({place_of(end), place_of(other)});
    parents_[high] = low;
  }
  void note_obstacle(const std::string& obstacle) {
    if (found_.obstacle.empty()) found_.obstacle = obstacle;
  }

  /// Where it begins and ends.
  std::pair<int, int> ends_of(const s4u::Link* link) {
    if (const auto known = ends_.find(link); known != ends_.end()) return known->second;
    const std::string& name = link->get_name();
    const bool is_up = name.ends_with("_UP");
    if (!is_up && !name.ends_with("_DOWN")) {
      note_obstacle(fmt::format("link {} is no SPLITDUPLEX cable", name));
      return {0, 0};
    }
    const auto [cable, is_new] = tails_.try_emplace(name.substr(0, name.rfind('_')));
    if (is_new) {
      cable->second = add_end();
      add_end();
      links_.push_back({cable->second, link});
    }
    const int tail = cable->second;
    return ends_[link] = is_up ? std::pair(tail, tail + 1) : std::pair(tail + 1, tail);
  }

  void follow(int from, int to) {
    std::vector<s4u::Link*> route;
    double latency = 0;
    hosts_[from]->route_to(hosts_[to], route, &latency);
    if (route.empty()) {
      throw InputError(
          fmt::format("no route leads from {} to {}", found_.hosts[from], found_.hosts[to]));
    }
    least_latency_ = std::min(least_latency_, latency);
    highest_rate_ = std::max(
        highest_rate_, std::ranges::min(route, {}, &s4u::Link::get_bandwidth)->get_bandwidth());
    int at = from;
    for (const s4u::Link* link : route) {
      if (!found_.obstacle.empty()) return;
      const auto [tail, head] = ends_of(link);
      join(std::exchange(at, head), tail);
    }
    join(at, to);
  }

  void require_all_links() {
    for (const s4u::Link* link : s4u::Engine::get_instance()->get_all_links()) {
      const std::string& name = link->get_name();
      if (!name.ends_with("_UP") || tails_.contains(name.substr(0, name.rfind('_')))) continue;
      note_obstacle(fmt::format("link {} lies on none of the routes that were sampled", name));
      return;
    }
  }

  void number_switches() {
    const int all = static_cast<int>(hosts_.size());
    std::unordered_map<int, int> switches;
    std::vector<int> cables_of_host(all);
    const auto number_of = [&](int end) {
      const int place = place_of(end);
      if (place >= all) return switches.try_emplace(place, all + switches.size()).first->second;
      ++cables_of_host[place];
      return place;
    };
    for (const auto& [tail, link] : links_) {
      const int from = number_of(tail);
      const int to = number_of(tail + 1);
      if (from == to || std::max(from, to) < all) {
        note_obstacle(fmt::format("link {} leads to no switch", link->get_name()));
      }
      found_.cables.push_back(
          {from, to, {link->get_bandwidth()}, Time::from_seconds(link->get_latency())});
    }
    for (int host = 0; host < all; ++host) {
      if (cables_of_host[host] == 1) continue;
      note_obstacle(fmt::format("host {} has no single cable to a switch", found_.hosts[host]));
      break;
    }
    found_.switches = static_cast<int>(switches.size());
  }

  std::vector<s4u::Host*> hosts_;
  PlatformLinks found_;
  /// A forest of disjoint sets over the hosts and the links' ends.
  std::vector<int> parents_;
  std::unordered_map<std::string, int> tails_;
  std::unordered_map<const s4u::Link*, std::pair<int, int>> ends_;
  std::vector<DuplexLink> links_;
  double least_latency_ = 10;
  double highest_rate_ = 0;
};

/// One line of a platform can ask for billions of hosts.
void limit_loader() {
  constexpr rlim_t most_seconds = 120;
  constexpr rlim_t most_bytes = rlim_t{4} << 30;
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  for (const auto& [resource, most] : {std::pair(RLIMIT_CPU, most_seconds),
                                       {RLIMIT_AS, (pages * getpagesize()) + most_bytes},
                                       {RLIMIT_CORE, 0}}) {
    const rlimit limit{most, most};
    setrlimit(resource, &limit);
  }
}

void describe_platform(const std::string& file, std::FILE* out) {
  limit_loader();
  open_engine();
  xbt_log_control_set("root.fmt:%m%n");
  load_platform(file);
  std::vector<s4u::Host*> hosts = s4u::Engine::get_instance()->get_all_hosts();
  if (hosts.size() < 2 || hosts.size() > max_ranks) {
    throw InputError(
        fmt::format("it has {}; use 2 to {}", counted(hosts.size(), "host"), max_ranks));
  }
  std::ranges::sort(hosts, in_natural_order, &s4u::Host::get_name);
  const PlatformLinks found = SwitchFinder(hosts).find();
  fmt::print(out, "{} {} {}{}", found.hosts.size(), found.switches, found.cables.size(), '\0');
  fmt::print(out, "{}{}", found.obstacle, '\0');
  for (const std::string& host : found.hosts) fmt::print(out, "{}{}", host, '\0');
  for (const auto& [from, to, rate, latency] : found.cables) {
    fmt::print(out, "{} {} {} {}\n", from, to, std::clamp(rate.bytes_per_second, 0.0, 1e300),
               latency.ps);
  }
  if (std::fflush(out) != 0) throw RunError("cannot write a temporary file");
}

PlatformLinks parse_description(const std::string& text) {
  std::istringstream in(text);
  PlatformLinks found;
  std::size_t hosts = 0;
  std::size_t cables = 0;
  (in >> hosts >> found.switches >> cables).ignore();
  std::getline(in, found.obstacle, '\0');
  found.hosts.resize(hosts);
  for (std::string& host : found.hosts) std::getline(in, host, '\0');
  found.cables.resize(cables);
  for (auto& [from, to, rate, latency] : found.cables) {
    in >> from >> to >> rate.bytes_per_second >> latency.ps;
  }
  return found;
}

using TemporaryFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string contents_of(const TemporaryFile& file) {
  std::string text(lseek(fileno(file.get()), 0, SEEK_END), '\0');
  text.resize(std::max<ssize_t>(0, pread(fileno(file.get()), text.data(), text.size(), 0)));
  return text;
}

/// Its first lines, without the backtrace that may follow.
std::string complaint_in(const std::string& output) {
  std::vector<std::string> lines;
  std::istringstream in(output);
  for (std::string line; std::getline(in, line) && lines.size() < 4;) {
    if (line.starts_with("Backtrace") || line.starts_with("  ->") ||
        line.starts_with("Existing config"))
      break;
    if (!trim(line).empty()) lines.emplace_back(trim(line).substr(0, 300));
  }
  return lines.empty() ? "its loader crashed, or ran for two minutes" : join(lines, " ");
}

}  // namespace

PlatformLinks PlatformLinks::of(const std::string& file) {
  const TemporaryFile description(std::tmpfile(), std::fclose);
  const TemporaryFile output(std::tmpfile(), std::fclose);
  std::fflush(nullptr);
  const pid_t child = description && output ? fork() : -1;
  if (child < 0) throw RunError("cannot start SimGrid's loader: no process or no temporary file");
  if (child == 0) {
    dup2(fileno(output.get()), STDOUT_FILENO);
    dup2(fileno(output.get()), STDERR_FILENO);
    try {
      describe_platform(file, description.get());
      _exit(0);
    } catch (const std::bad_alloc&) {
      fmt::print(stderr, "it needs more than the limit of 4 GiB\n");
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
    }
    _exit(1);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    throw InputError(file, "SimGrid cannot use it: " + complaint_in(contents_of(output)));
  }
  return parse_description(contents_of(description));
}

}  // namespace collsim
