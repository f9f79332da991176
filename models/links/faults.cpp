#include "models/links/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "common/base/text.hpp"

namespace collsim {
namespace {

const Key<std::string> cable{
    {.key = "faults.*.link",
     .kind = Kind::text,
     .help = "The cable, by its ends, such as leaf0-spine1. A NIC's name alone, such as host3 or "
             "host3.1, means its cable. Both directions are affected.",
     .when_absent = "required"}};
const Key<std::int64_t> cables{
    {.key = "faults.*.cables",
     .kind = Kind::integer,
     .help = "How many are affected, where several cables join the two switches.",
     .fallback = "1",
     .min = "1",
     .max = "1000000"}};
const Key<Rate> bandwidth{{.key = "faults.*.bandwidth",
                           .kind = Kind::rate,
                           .help = "The cable's rate during the fault; 0 when it is down.",
                           .fallback = "0",
                           .max = "1000Tbps"}};
const Key<Time> at{{.key = "faults.*.at",
                    .kind = Kind::time,
                    .help = "When it begins, counted from the start of the first timed call.",
                    .when_absent = "long before the job, so that routing has settled",
                    .max = "86400s"}};
const Key<Time> duration{{.key = "faults.*.duration",
                          .kind = Kind::time,
                          .help = "How long it lasts.",
                          .when_absent = "for ever",
                          .min = "1ns",
                          .max = "86400s"}};
const Key<Time> period{{.key = "faults.*.period",
                        .kind = Kind::time,
                        .help = "For a flapping link, the time from one beginning to the next.",
                        .when_absent = "it happens once",
                        .min = "1ns",
                        .max = "86400s"}};
const Key<std::int64_t> count{{.key = "faults.*.count",
                               .kind = Kind::integer,
                               .help = "How often a fault with a period happens.",
                               .when_absent = "for as long as the job runs",
                               .min = "1",
                               .max = "1000000"}};
const Key<Time> reroute_delay{{.key = "fabric.reroute_delay",
                               .kind = Kind::time,
                               .help = "How long a link between switches must stay down, or up "
                                       "again, for routing to learn of it.",
                               .fallback = "10ms",
                               .max = "86400s"}};

/// The nodes by their canonical names.
class NodeNames {
 public:
  explicit NodeNames(const Fabric& fabric) {
    for (VertexId node = 0; node < fabric.vertex_count(); ++node) {
      ids_.emplace(canonical_name(names_.emplace_back(fabric.name(node))), node);
    }
  }

  /// The second is -1 for a single name. Names may have dashes of their own.
  std::pair<VertexId, VertexId> ends_of(const Settings& entry) const {
    const std::string text = canonical_name(entry[cable]);
    if (const VertexId only = find(text); only >= 0) return {only, -1};
    std::string unknown = text;
    for (std::size_t dash = 0; (dash = text.find('-', dash)) != std::string::npos; ++dash) {
      const std::string first = text.substr(0, dash);
      const std::string second = text.substr(dash + 1);
      if (find(first) >= 0 && find(second) >= 0) return {find(first), find(second)};
      if (find(first) >= 0) unknown = second;
      if (find(second) >= 0) unknown = first;
    }
    entry.refuse(
        cable, fmt::format("the fabric has no '{}'; did you mean '{}'? Its names run from {} to {}",
                           unknown, nearest(unknown, names_), names_.front(), names_.back()));
  }

 private:
  VertexId find(std::string_view name) const {
    const auto found = ids_.find(std::string(trim(name)));
    return found == ids_.end() ? -1 : found->second;
  }

  std::vector<std::string> names_;
  std::unordered_map<std::string, VertexId> ids_;
};

/// One direction of each cable that the fault strikes.
std::vector<LinkId> links_named(const Fabric& fabric, const NodeNames& names,
                                const Settings& entry) {
  auto [from, to] = names.ends_of(entry);
  if (to < 0 && fabric.is_nic(from)) to = fabric.leaf_of(from);
  std::vector<LinkId> links;
  LinkId example = 0;
  for (LinkId link = 0; link < std::ssize(fabric.links()); ++link) {
    if (fabric.link(link).from != from) continue;
    if (fabric.link(link).to == to) links.push_back(link & ~1);
    example = link;
  }
  if (links.empty()) {
    entry.refuse(
        cable,
        fmt::format("'{}' is no cable; name two ends that are joined, such as {}-{}", entry[cable],
                    fabric.name(fabric.link(example).from), fabric.name(fabric.link(example).to)));
  }
  if (entry[cables] > std::ssize(links)) {
    entry.refuse(cables,
                 fmt::format("'{}' has only {}; use at most that", entry[cable], links.size()));
  }
  links.resize(entry[cables]);
  return links;
}

}  // namespace

bool Faults::any(const Settings& settings) {
  return !settings.entries("faults").empty();
}

Faults::Faults(const Settings& settings, const Fabric& fabric, double nic_share)
    : reroute_delay_(settings[reroute_delay]) {
  if (!any(settings)) return;
  const NodeNames names(fabric);
  for (const auto& [label, entry] : settings.entries("faults")) {
    for (const LinkId link : links_named(fabric, names, entry)) {
      faults_.push_back(read(entry, fabric, link, nic_share));
    }
  }
}

Faults::Fault Faults::read(const Settings& entry, const Fabric& fabric, LinkId link,
                           double nic_share) {
  Fault fault{.link = link,
              .rate = entry[bandwidth] * (fabric.link(link).tier == 0 ? nic_share : 1),
              .at = entry.find(at),
              .duration = entry.find(duration),
              .period = entry.find(period).value_or(Time{})};
  if (fault.rate > fabric.link(link).rate) {
    entry.refuse(bandwidth, "a fault cannot speed a link up; use at most the link's own rate");
  }
  if (entry[bandwidth] > Rate{} && entry[bandwidth] < Rate{125}) {
    entry.refuse(bandwidth, "too slow to tell from a dead link; use 0, or at least 1kbps");
  }
  if (entry.given(period)) {
    if (fault.duration.value_or(Time::never()) >= fault.period) {
      entry.refuse(period, "a flapping link needs a duration that is shorter than its period");
    }
    fault.repeats_left = entry.find(count);
  } else if (entry.given(count)) {
    entry.refuse(count, "a fault repeats only with a period; add one");
  }
  if (fault.duration && !fault.at) fault.at = Time{};
  return fault;
}

Rate Faults::rate_of(LinkId link, const Fabric& fabric) const {
  Rate rate = fabric.link(link).rate;
  for (const Fault& fault : faults_) {
    if (fault.active && fault.link == link) rate = std::min(rate, fault.rate);
  }
  return rate;
}

void Faults::apply_standing(LiveFabric& fabric) {
  bool changed = false;
  for (Fault& fault : faults_) {
    if (fault.at) continue;
    fault.active = changed = true;
    fabric.set_rate(fault.link, rate_of(fault.link, fabric.nominal()), {});
  }
  if (changed) fabric.reroute();
}

void Faults::start(Scheduler& scheduler, LiveFabric& fabric) {
  scheduler_ = &scheduler;
  fabric_ = &fabric;
  for (std::size_t index = 0; index < faults_.size(); ++index) {
    if (const std::optional<Time> delay = faults_[index].at) schedule(*delay, index);
  }
  is_endless_ = std::ranges::any_of(faults_, [](const Fault& each) { return !each.repeats_left; });
  if (!is_endless_) return;
  for (const Fault& fault : faults_) {
    if (!fault.at && fault.rate == Rate{}) fabric.give_up_on(fault.link);
  }
}

void Faults::schedule(Time delay, std::uint64_t argument) {
  ++events_pending_;
  fabric_->set_final(false);
  scheduler_->after(delay, *this, argument);
}

void Faults::toggle(std::size_t index) {
  Fault& fault = faults_[index];
  fault.active = !fault.active;
  if (const std::optional<Time> length = fault.duration; length && fault.active) {
    schedule(*length, index);
  } else if (length && (!fault.repeats_left || --*fault.repeats_left > 0)) {
    schedule(fault.period - *length, index);
  } else {
    fault.is_over = true;
  }
  const Rate rate = rate_of(fault.link, fabric_->nominal());
  if ((rate == Rate{}) != (fabric_->rate(fault.link) == Rate{})) {
    changed_at_[fault.link] = scheduler_->now();
    schedule(reroute_delay_, reroute_event | fault.link);
  }
  fabric_->set_rate(fault.link, rate, scheduler_->now());
  if (is_endless_ && fault.is_over && fault.active && fault.rate == Rate{})
    fabric_->give_up_on(fault.link);
}

void Faults::handle(std::uint64_t argument) {
  if (argument < reroute_event) toggle(argument);
  fabric_->set_final(--events_pending_ == 0);
  const auto link = static_cast<LinkId>(argument & ~reroute_event);
  if (fabric_->is_final()) {
    fabric_->reroute();  // so that transfers without a path give up
  } else if (argument >= reroute_event && fabric_->nominal().link(link).tier != 0 &&
             changed_at_.at(link) + reroute_delay_ <= scheduler_->now()) {
    // There is no way round a NIC's own cable, so it serves again as soon as it is back.
    fabric_->reroute(link);
  }
}

}  // namespace collsim
