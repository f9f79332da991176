// Chooses the runs in which to look for culprits, and puts the case against each into words.

#include "validate/health/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "topologies/hostlist.hpp"
#include "validate/health/culprits.hpp"

namespace collsim::health {
namespace {

struct Accusation {
  Suspect suspect;
  bool is_vague = false;  ///< it is of a run's hosts as a whole
  double loss = 0;        ///< the mean share of the speed that its runs lost
};

/// "a", "a and b", or a hostlist.
std::string listed(const Names& hosts, const char* conjunction) {
  return hosts.size() == 2 ? join(hosts, conjunction) : mention_names(hosts);
}

std::string share_of_runs(std::size_t bad, std::size_t all, const char* owner) {
  if (bad < all) return fmt::format("{} of {} {} runs", bad, owner, all);
  if (all == 1) return fmt::format("{} only run", owner);
  return all == 2 ? fmt::format("both of {} runs", owner)
                  : fmt::format("all {} of {} runs", all, owner);
}

/// One search: among broken runs and whole ones, or among slow runs and sound ones.
class Inquiry {
 public:
  explicit Inquiry(bool of_failures) : of_failures_(of_failures) {}

  /// `stated` narrows a bad run down to the hosts that its log names.
  void add(const ExaminedRun& run, bool is_bad, const Names& stated) {
    if (run.run->hosts.empty() || run.has_only_witnesses) return;
    runs_.push_back(&run);
    is_bad_.push_back(is_bad);
    sites_.push_back({is_bad && !stated.empty() ? stated : run.run->hosts, run.run->rail});
    for (const std::string& host : sites_.back().hosts) ++(is_bad ? bad_ : good_)[host];
    if (!is_bad) good_of_test_[run.test].push_back(&run);
  }

  void accuse(const Racks& racks, std::vector<Accusation>& accusations,
              Observations& observations) {
    const Blame blame = find_culprits(sites_, is_bad_, racks);
    for (const Culprit& culprit : blame.culprits) {
      if (culprit.part.kind == Part::Kind::rail) continue;
      accused_.insert(culprit.part.hosts.begin(), culprit.part.hosts.end());
    }
    const auto cleared =
        std::ranges::find_if(good_, [&](auto& each) { return !accused_.contains(each.first); });
    sound_host_ = cleared == good_.end() ? "a host that is known to be sound" : cleared->first;
    for (const Culprit& culprit : blame.culprits) accusations.push_back(accusation_of(culprit));
    if (blame.scattered > 0) {
      observations.push_back(
          {Observation::Weight::fault, of_failures_ ? "scattered failures" : "scattered",
           fmt::format("{} that {} have no host, rack or rail in common. Look for a cause that all "
                       "share: {}",
                       counted(blame.scattered, "run"), of_failures_ ? "failed" : "are slow",
                       of_failures_ ? "the launcher, the software or the fabric"
                                    : "routing, spine links or other jobs' traffic")});
      return;
    }
    Names unseen;
    for (const auto& [host, count] : bad_) {
      if (!good_.contains(host) && !accused_.contains(host)) unseen.push_back(host);
    }
    if (unseen.empty()) return;
    std::ranges::sort(unseen, in_natural_order);
    observations.push_back(
        {Observation::Weight::doubt, "unseen " + mention_names(unseen),
         fmt::format("Not cleared, for having run only with suspects: {}. Run each with {}",
                     mention_names(unseen), sound_host_)});
  }

 private:
  double loss_of(std::size_t index) const {
    const ExaminedRun& run = *runs_[index];
    if (of_failures_) return 1;
    const double usual = run.usual_speed > 0 ? run.usual_speed
                                             : bus_bandwidth(run.telling.point->measured,
                                                             run.telling.point->predicted_us);
    return 1 - std::min(1.0, run.telling.speed() / usual);
  }

  /// Such as "41 to 43", and the count of the runs that have the same size as `like`.
  static std::pair<std::string, std::size_t> span_of(const std::vector<const ExaminedRun*>& runs,
                                                     const Reading& like) {
    std::vector<double> speeds;
    for (const ExaminedRun* run : runs) {
      // Another run's size may be a little larger.
      const Bytes size = like.point->measured.size;
      auto reading = run->reading_at(size, like.is_in_place);
      if (!reading)
        reading = run->reading_at(Bytes{size.count + (size.count / 10)}, like.is_in_place);
      if (reading) speeds.push_back(reading->speed());
    }
    if (speeds.empty()) return {};
    const std::string low = fmt::format("{:.3g}", std::ranges::min(speeds));
    const std::string high = fmt::format("{:.3g}", std::ranges::max(speeds));
    return {low == high ? low : low + " to " + high, speeds.size()};
  }

  /// The figures of the test in which the culprit did worst.
  std::string evidence_of(const Culprit& culprit, const ExaminedRun& worst) {
    const std::string where = worst.run->source();
    if (const auto& failure = worst.run->failure) {
      return fmt::format("See {}: {}", where,
                         failure->text.substr(0, failure->text.find(". Line ")));
    }
    if (of_failures_) return fmt::format("See the wrong results in {}", where);
    if (!worst.stated_fault.empty()) return worst.stated_fault;
    if (!worst.is_behind_peers && !worst.is_below_prediction) {
      if (worst.is_slow_in_place) return fmt::format("See the times in place in {}", where);
      return fmt::format("See the {} in {}", worst.has_dip ? "dip" : "small sizes", where);
    }
    std::vector<const ExaminedRun*> own;
    for (const std::size_t run : culprit.own_runs) {
      if (runs_[run]->test == worst.test) own.push_back(runs_[run]);
    }
    std::string& against = sound_spans_[worst.test + worst.telling.where()];
    if (against.empty()) {
      const auto [span, count] = span_of(good_of_test_[worst.test], worst.telling);
      against = count == 0
                    ? "but the whole fabric may be as slow: a like run on other hosts would tell"
                    : fmt::format("against {} in {}", span, counted(count, "sound run"));
    }
    return fmt::format("{} of {} on {} ranks reaches {} GB/s, {}. See {}", worst.last().job(),
                       worst.telling.where(), worst.last().ranks, span_of(own, worst.telling).first,
                       against, where);
  }

  std::string next_run_for(const Part& part) const {
    const Names& hosts = part.hosts;
    const auto did_well = [&](const std::string& host) { return good_.contains(host); };
    if (part.kind == Part::Kind::group && hosts.size() > 1 &&
        std::ranges::all_of(hosts, did_well)) {
      return ". Each did well with others, so suspect the path between them or a passing fault; "
             "run "
             "them together again";
    }
    if (part.kind > Part::Kind::nic || hosts.size() == 1) return "";
    const Names half(hosts.begin(), hosts.begin() + std::ssize(hosts) / 2);
    const Names rest(hosts.begin() + std::ssize(half), hosts.end());
    return fmt::format(". The logs cannot tell them apart: run {0} with {2}, and then {1}{3}",
                       mention_names(half), mention_names(rest), sound_host_,
                       part.kind == Part::Kind::nic ? ", on that rail" : "");
  }

  static std::string name_of(const Part& part) {
    switch (part.kind) {
      case Part::Kind::host:
        return listed(part.hosts, " or ");
      case Part::Kind::nic:
        return fmt::format("{} of {}", part.name, listed(part.hosts, " or "));
      case Part::Kind::rack:
        return fmt::format("the rack {} ({})", part.name, mention_names(part.hosts));
      case Part::Kind::uplinks:
        return fmt::format("the links from {} to other racks", mention_names(part.hosts));
      case Part::Kind::rail:
        return "the rail of " + part.name;
      default:
        return listed(part.hosts, " with ");
    }
  }

  Accusation accusation_of(const Culprit& culprit) {
    const Part& part = culprit.part;
    const std::size_t worst =
        std::ranges::max(culprit.own_runs, {}, [&](auto run) { return loss_of(run); });
    double loss = 0;
    for (const std::size_t run : culprit.bad_runs) loss += loss_of(run);
    const std::size_t bad = culprit.bad_runs.size();
    const bool is_one =
        part.hosts.size() == 1 || part.kind == Part::Kind::rack || part.kind == Part::Kind::rail;
    std::string count = share_of_runs(bad, part.runs.size(), is_one ? "its" : "their");
    if (part.kind == Part::Kind::group) count = counted(bad, "run");
    if (part.kind == Part::Kind::nic || part.kind == Part::Kind::rail) count += " on " + part.name;
    if (part.kind == Part::Kind::rack) count += fmt::format(" (rack {})", part.name);
    if (part.kind == Part::Kind::uplinks) count += " with hosts of other racks";
    const char* slow = bad == 1 ? "is slow" : "are slow";
    const bool is_vague = part.kind == Part::Kind::group && part.hosts.size() > 1;
    return {{part.hosts, name_of(part),
             fmt::format("{} {}. {}{}", count, of_failures_ ? "failed" : slow,
                         evidence_of(culprit, *runs_[worst]), next_run_for(part))},
            is_vague,
            loss / static_cast<double>(part.runs.size())};
  }

  bool of_failures_;
  std::vector<const ExaminedRun*> runs_;
  std::vector<Site> sites_;
  std::vector<bool> is_bad_;
  std::map<std::string, int> good_, bad_;  ///< runs of each host
  std::map<std::string, std::vector<const ExaminedRun*>> good_of_test_;
  std::map<std::string, std::string> sound_spans_;
  std::set<std::string> accused_;
  std::string sound_host_;
};

Inquiry inquiry_into_failures(const std::vector<ExaminedRun>& runs) {
  Inquiry inquiry(true);
  std::set<const BenchmarkRun*> broken;
  for (const ExaminedRun& run : runs) {
    const std::string host = run.run->failure.value_or(Failure{}).host;
    if (run.is_broken() && !broken.insert(run.run.get()).second) continue;
    inquiry.add(run, run.is_broken(), host.empty() ? Names{} : Names{host});
  }
  return inquiry;
}

using RunList = std::vector<const ExaminedRun*>;

bool have_a_host_in_common(const RunList& runs) {
  std::map<std::string, std::size_t> counts;
  for (const ExaminedRun* run : runs) {
    for (const std::string& host : run->run->hosts) {
      if (++counts[host] == runs.size()) return true;
    }
  }
  return false;
}

/// The sound runs that have the same text in `key` as one of the slow ones.
RunList sound_like(const RunList& slow, std::string ExaminedRun::* key,
                   const std::vector<ExaminedRun>& runs) {
  std::set<std::string> keys;
  for (const ExaminedRun* run : slow) keys.insert(run->*key);
  RunList sound;
  for (const ExaminedRun& run : runs) {
    const bool is_sound =
        !run.stands_out && !run.is_broken() && (run.usual_speed > 0 || !run.is_slow());
    if (is_sound && keys.contains(run.*key)) sound.push_back(&run);
  }
  return sound;
}

/// A slow run tells against its hosts only beside a sound run of the same test. Failing any such,
/// the slow ones must have a host in common: with different partners, or beside more sound runs of
/// other sizes.
Inquiry inquiry_into_speed(const std::vector<ExaminedRun>& runs) {
  RunList slow;
  for (const ExaminedRun& run : runs) {
    if (run.stands_out) slow.push_back(&run);
  }
  RunList sound = sound_like(slow, &ExaminedRun::test, runs);
  const RunList of_family = sound_like(slow, &ExaminedRun::family, runs);
  const bool is_one_test =
      std::ranges::all_of(slow, [&](auto* run) { return run->test == slow[0]->test; });
  const bool has_partners =
      std::ranges::any_of(slow, [&](auto* run) { return run->run->hosts != slow[0]->run->hosts; });
  if (sound.empty() && (of_family.size() > slow.size() || (is_one_test && has_partners)) &&
      have_a_host_in_common(slow)) {
    sound = of_family;
  } else {
    std::set<std::string> with_sound_runs;
    for (const ExaminedRun* run : sound) with_sound_runs.insert(run->test);
    std::erase_if(slow, [&](const ExaminedRun* run) {
      return !with_sound_runs.contains(run->test) && run->stated_hosts.empty();
    });
  }
  Inquiry inquiry(false);
  for (const ExaminedRun* run : sound) inquiry.add(*run, false, {});
  for (const ExaminedRun* run : slow) inquiry.add(*run, true, run->stated_hosts);
  return inquiry;
}

}  // namespace

std::vector<Suspect> find_suspects(const std::vector<ExaminedRun>& runs, const Racks& racks,
                                   Observations& observations) {
  std::vector<Accusation> accusations;
  inquiry_into_failures(runs).accuse(racks, accusations, observations);
  inquiry_into_speed(runs).accuse(racks, accusations, observations);
  std::ranges::stable_sort(
      accusations, {}, [](const Accusation& each) { return std::pair(each.is_vague, -each.loss); });
  std::vector<Suspect> suspects;
  std::map<std::string, std::size_t> places;
  for (Accusation& each : accusations) {
    const auto [place, is_new] = places.try_emplace(each.suspect.name, suspects.size());
    if (is_new) {
      suspects.push_back(std::move(each.suspect));
    } else {
      suspects[place->second].reason += ". Also, " + each.suspect.reason;
    }
  }
  for (Suspect& suspect : suspects) suspect.reason += '.';
  return suspects;
}

}  // namespace collsim::health
