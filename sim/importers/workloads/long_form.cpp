// The long form: a workload as its operations and their dependencies.

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "common/base/text.hpp"
#include "common/job/keys.hpp"
#include "sim/importers/workloads/step_builder.hpp"

namespace collsim {
namespace long_form {
namespace {

namespace key = keys::operation;
using Declarations = std::initializer_list<const Declaration*>;

constexpr std::size_t most_operations = 1000;
constexpr Count most_calls = 1'000'000;

struct Item {
  NamedEntry entry;
  /// For a collective, the elements of each call. For compute, 0 for each time.
  std::vector<Count> counts{};
  Time compute{};
  std::vector<int> after{};
  std::optional<int> during{};
  std::optional<int> each_after{};
  /// The shares of a computation at which another operation's call may start.
  std::set<double> cuts{};

  /// Where each call or time ends, and each cut.
  std::vector<NodeIndex> ends{};
  std::map<double, NodeIndex> node_at_cut{};

  bool is_compute() const { return entry.settings.given(key::compute); }
  /// The share of its data that each call has reached.
  std::vector<double> progress() const {
    const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
    std::vector<double> shares;
    double done = 0;
    for (const Count count : counts) {
      done += all > 0 ? static_cast<double>(count) : 1;
      shares.push_back(done / (all > 0 ? all : static_cast<double>(counts.size())));
    }
    return shares;
  }
  std::vector<int> predecessors() const {
    std::vector<int> all = after;
    if (during) all.push_back(*during);
    if (each_after) all.push_back(*each_after);
    return all;
  }
};

void refuse_any(const Settings& entry, Declarations declarations, const std::string& cause) {
  for (const Declaration* each : declarations) {
    if (entry.given(*each)) entry.refuse(*each, cause + "; remove it");
  }
}

std::vector<std::vector<int>> groups_in(const Settings& entry, int ranks, int ranks_per_host) {
  std::vector<int> members = listed_ranks(entry, key::ranks, ranks);
  if (members.empty() && entry.given(key::ranks)) {
    entry.refuse(key::ranks, "the list is empty; add a rank");
  }
  if (members.empty()) members = first_ranks(ranks);
  if (const std::optional<std::string> rule = entry.find(key::groups)) {
    refuse_any(entry, {&key::group_size, &key::stride}, "`groups` parts the ranks already");
    std::map<int, std::vector<int>> by_place;
    for (const int rank : members) {
      by_place[rule == "hosts" ? rank / ranks_per_host : rank % ranks_per_host].push_back(rank);
    }
    std::vector<std::vector<int>> groups;
    groups.reserve(by_place.size());
    for (auto& [place, group] : by_place) groups.push_back(std::move(group));
    return groups;
  }
  const std::int64_t stride = entry.find(key::stride).value_or(1);
  const std::int64_t size =
      entry.find(key::group_size).value_or(std::max<std::int64_t>(1, std::ssize(members) / stride));
  if (std::ssize(members) % (size * stride) != 0) {
    entry.refuse(entry.given(key::group_size) ? key::group_size : key::stride,
                 fmt::format("{} ranks do not make groups of {} that lie {} apart; use a size and "
                             "a stride whose product divides them",
                             members.size(), size, stride));
  }
  return strided_groups(members, static_cast<int>(size), static_cast<int>(stride));
}

std::vector<Count> counts_in(const Settings& entry, const JobGraph::Operation& operation) {
  const Count times = entry.find(key::times).value_or(1);
  if (!operation.collective || !has_size(*operation.collective)) {
    refuse_any(entry, {&key::size, &key::bucket, &key::type}, "this operation moves no data");
    return std::vector<Count>(times);
  }
  const Count whole = entry[key::size].count / operation.element_size.count;
  const Count bucket =
      entry.given(key::bucket) ? entry[key::bucket].count / operation.element_size.count : whole;
  if (whole > 0 && (whole + bucket - 1) / bucket > most_calls / times) {
    entry.refuse(key::bucket,
                 fmt::format("that makes more than {} calls; use larger buckets", most_calls));
  }
  std::vector<Count> counts;
  for (Count time = 0; time < times; ++time) {
    Count left = whole;
    for (; left > bucket; left -= bucket) counts.push_back(bucket);
    counts.push_back(left);
  }
  return counts;
}

class Reader {
 public:
  Reader(const Settings& settings, int ranks, const HostSpec& host)
      : builder_(ranks, 1,
                 settings.assignments().lower_bound("workload.operations.")->second.origin) {
    for (NamedEntry& entry : named_entries(settings, key::name)) {
      if (items_.size() == most_operations) {
        throw InputError(entry.origin, fmt::format("workload: more than {} operations; repeat some "
                                                   "with `times` or workload.passes",
                                                   most_operations));
      }
      names_.push_back(entry.name);
      items_.push_back({std::move(entry)});
      read_operation(items_.back(), settings, host);
    }
    for (int index = 0; index < std::ssize(items_); ++index) read_dependencies(index);
    state_.resize(items_.size());
    for (int index = 0; index < std::ssize(items_); ++index) sort_from(index);
  }

  JobGraph build(std::int64_t passes) {
    builder_.begin_role(first_ranks(builder_.graph.ranks()));
    builder_.begin_repetition(passes);
    const NodeIndex start = builder_.add_join(0);
    for (const int index : order_) add_nodes(index, start);
    const NodeIndex end = builder_.end_repetition();
    for (const Item& item : items_) builder_.order(item.ends.back(), end);
    builder_.end_role();
    builder_.graph.facts = {items_.size() > 8 ? fmt::format("{} operations", items_.size())
                                              : join(names_, " + ")};
    if (passes > 1) builder_.graph.facts.push_back(fmt::format("{} passes", passes));
    return builder_.finish();
  }

 private:
  enum class State : std::uint8_t { unseen, open, sorted };

  void read_operation(Item& item, const Settings& settings, const HostSpec& host) {
    const Settings& entry = item.entry.settings;
    if (item.is_compute() == entry.given(key::collective)) {
      throw InputError(item.entry.origin,
                       fmt::format("operation '{}' needs either `compute: TIME` or `collective: "
                                   "NAME`; give one of them",
                                   item.entry.name));
    }
    JobGraph::Operation operation{item.entry.name};
    if (item.is_compute()) {
      refuse_any(entry,
                 {&key::algorithm, &key::memory, &key::groups, &key::group_size, &key::stride,
                  &key::during},
                 "only a collective has this");
    } else {
      refuse_any(entry, {&key::divided}, "only compute has this");
      operation.collective = collective_named(entry[key::collective]);
      operation.element_size =
          element_size_of(entry.find(key::type).value_or(settings.text_of("job.type")));
      if (entry.given(key::algorithm)) operation.algorithm = Choice::parse(entry[key::algorithm]);
      operation.on_cpu = entry[key::memory] == "host";
    }
    operation.groups = groups_in(entry, builder_.graph.ranks(), host.ranks);
    item.counts = counts_in(entry, operation);
    item.compute = entry.find(key::compute).value_or(Time{});
    if (entry.find(key::divided).value_or(false))
      item.compute.ps /= std::ssize(operation.groups[0]);
    builder_.add_operation(std::move(operation));
  }

  int index_of(const Settings& entry, const Declaration& in_key, const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) entry.refuse(in_key, unknown_name("operation", name, names_));
    return static_cast<int>(found - names_.begin());
  }

  void read_dependencies(int index) {
    Item& item = items_[index];
    const Settings& entry = item.entry.settings;
    std::string after = entry.find(key::after).value_or("");
    std::erase_if(after, [](char letter) { return letter == '[' || letter == ']'; });
    for (const std::string& name : split(after, ',')) {
      if (!name.empty()) item.after.push_back(index_of(entry, key::after, name));
    }
    if (entry.given(key::during)) {
      Item& source = items_[item.during.emplace(index_of(entry, key::during, entry[key::during]))];
      if (!source.is_compute()) {
        entry.refuse(key::during, fmt::format("'{}' is a collective; name a computation, or use "
                                              "each_after",
                                              source.entry.name));
      }
      for (const double share : item.progress()) source.cuts.insert(share);
    }
    if (entry.given(key::each_after)) {
      const Item& other =
          items_[item.each_after.emplace(index_of(entry, key::each_after, entry[key::each_after]))];
      if (other.counts.size() != item.counts.size()) {
        entry.refuse(key::each_after,
                     fmt::format("'{}' happens {} times and '{}' {}; make them equal with `times` "
                                 "or `bucket`",
                                 item.entry.name, item.counts.size(), other.entry.name,
                                 other.counts.size()));
      }
    }
    if (!entry.given(key::after) && !item.during && !item.each_after) place_by_default(index);
  }

  void place_by_default(int index) {
    const NamedEntry& entry = items_[index].entry;
    if (entry.is_listed && index > 0) {
      items_[index].after = {index - 1};
    } else if (const std::string other = std::exchange(first_, entry.name); !other.empty()) {
      throw InputError(entry.origin,
                       fmt::format("a map has no order, so '{}' and '{}' would both start the "
                                   "step; give one an `after` ([] for none), or write a list",
                                   other, entry.name));
    }
  }

  void sort_from(int index) {
    if (state_[index] == State::sorted) return;
    trail_.push_back(names_[index]);
    if (state_[index] == State::open) {
      trail_.erase(trail_.begin(), std::ranges::find(trail_, names_[index]));
      throw InputError(items_[index].entry.origin,
                       fmt::format("the operations form a cycle: {}; remove a dependency",
                                   join(trail_, " waits for ")));
    }
    state_[index] = State::open;
    for (const int other : items_[index].predecessors()) sort_from(other);
    state_[index] = State::sorted;
    trail_.pop_back();
    order_.push_back(index);
  }

  /// One of a computation's times, cut where others wait. Returns its first node and its last.
  std::pair<NodeIndex, NodeIndex> add_pieces(int index, std::size_t time) {
    Item& item = items_[index];
    const auto times = static_cast<double>(item.counts.size());
    const double from = static_cast<double>(time) / times;
    const double to = static_cast<double>(time + 1) / times;
    std::vector<double> stops(item.cuts.upper_bound(from), item.cuts.lower_bound(to));
    stops.push_back(to);
    const std::uint32_t draw = builder_.next_draw();
    Time done;
    for (std::size_t piece = 0; piece < stops.size(); ++piece) {
      const Time reached = item.compute * ((stops[piece] - from) / (to - from));
      const NodeIndex node = builder_.add_work(index, reached - done, draw);
      done = reached;
      item.node_at_cut[stops[piece]] = node;
      if (piece > 0) builder_.order(node - 1, node);
    }
    return {item.node_at_cut[stops.front()], item.node_at_cut[to]};
  }

  void add_nodes(int index, NodeIndex start) {
    Item& item = items_[index];
    const std::vector<double> progress = item.progress();
    for (std::size_t call = 0; call < item.counts.size(); ++call) {
      NodeIndex first = 0;
      NodeIndex last = 0;
      if (item.is_compute()) {
        std::tie(first, last) = add_pieces(index, call);
      } else {
        first = last = builder_.add_collective({index, item.counts[call]});
      }
      builder_.order(call == 0 ? start : item.ends.back(), first);
      for (const int other : item.after) {
        if (call == 0) builder_.order(items_[other].ends.back(), first);
      }
      if (item.during) builder_.order(items_[*item.during].node_at_cut.at(progress[call]), first);
      if (item.each_after) builder_.order(items_[*item.each_after].ends[call], first);
      item.ends.push_back(last);
    }
  }

  StepBuilder builder_;
  std::vector<Item> items_;
  std::vector<std::string> names_;
  std::string first_;
  std::vector<State> state_;
  std::vector<std::string> trail_;
  std::vector<int> order_;
};

}  // namespace
}  // namespace long_form

JobGraph read_long_form(const Settings& settings, int ranks, const HostSpec& host) {
  return long_form::Reader(settings, ranks, host)
      .build(settings.find(keys::workload::passes).value_or(1));
}

}  // namespace collsim
