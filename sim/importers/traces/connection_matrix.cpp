// htsim's connection matrices: flows that start at given times, or when others end.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "common/job/keys.hpp"
#include "sim/graph/graph_builder.hpp"
#include "sim/graph/graph_walk.hpp"
#include "sim/importers/traces/line_reader.hpp"

namespace collsim::connection_matrix {
namespace {

constexpr int no_trigger = -1;

struct Flow {
  int from = 0;
  int to = 0;
  Bytes size{};
  /// Flows with one id are messages of one connection.
  std::uint32_t connection = 0;
  std::optional<Time> start{};
  /// The triggers of the sender's end and of the receiver's.
  std::array<int, 2> fires{no_trigger, no_trigger};
  std::uint32_t line = 0;
};

struct Trigger {
  enum class Type : std::uint8_t { undefined, oneshot, multishot, barrier };

  /// How often it must fire to start the flow at this place in its list.
  std::size_t firings_for(std::size_t place) const {
    return type == Type::multishot ? place + 1 : count;
  }

  std::int64_t id = 0;
  std::uint32_t line = 0;  ///< of its definition, or else its first use
  Type type = Type::undefined;
  std::size_t count = 1;
  std::vector<std::uint32_t> flows{};
};

/// A cable that is down throughout.
struct Failure {
  std::string switch_name;  ///< in a built-in fat tree
  int link = 0;
  Origin origin;
};

void add_faults(const std::vector<Failure>& failures, const Fabric& fabric, Settings& settings) {
  std::map<std::string, std::vector<VertexId>> peers;
  for (const Failure& failure : failures) peers[failure.switch_name];
  // Links count upwards, except at a core, where all lead down.
  for (const Link& link : fabric.links()) {
    const auto found = peers.find(fabric.name(link.from));
    if (found != peers.end() && (link.to > link.from || found->first.starts_with("core"))) {
      found->second.push_back(link.to);
    }
  }
  for (const Failure& failure : failures) {
    const std::vector<VertexId>& ends = peers[failure.switch_name];
    if (failure.link >= std::ssize(ends)) {
      throw InputError(failure.origin,
                       fmt::format("the fabric has no link {} at a switch {}; use fabric.topology="
                                   "fat-tree with the file's k, or replace the line by `faults`",
                                   failure.link, failure.switch_name));
    }
    settings.set(fmt::format("faults.{}_{}.link", failure.switch_name, failure.link),
                 {failure.switch_name + "-" + fabric.name(ends[failure.link]), failure.origin});
  }
}

class MatrixReader final : public LineReader {
 public:
  MatrixReader(const std::string& name, std::string start_unit)
      : LineReader(name), start_unit_(std::move(start_unit)) {}

  void read(std::string_view text, std::uint32_t number) override {
    line = number;
    split_words(text.substr(0, text.find('#')));
    if (words.empty()) return;
    if (word(1) == "->") {
      read_flow();
    } else if (is_word(word(0), "trigger")) {
      read_trigger();
    } else if (is_word(word(0), "failure")) {
      read_failure();
    } else {
      read_count();
    }
  }

  TraceFile finish() override {
    if (nodes_ == 0) refuse(line, "there is no `Nodes N`; start the file with it");
    for (const Trigger& trigger : triggers_) {
      if (trigger.type != Trigger::Type::undefined) continue;
      refuse(trigger.line,
             fmt::format("trigger {0} is never defined; add `trigger id {0} oneshot`", trigger.id));
    }
    const std::array found{flows_.size(), triggers_.size(), failures_.size()};
    for (std::size_t index = 0; index < counts_.size(); ++index) {
      const Announced& count = counts_[index];
      if (count.line == 0 || count.number == found[index]) continue;
      refuse(count.line, fmt::format("it announces {} {}, and has {}; correct the number, or is "
                                     "the file cut off?",
                                     count.number, count.keyword, found[index]));
    }
    TraceFile trace{make_graph(), fmt::format("connection matrix of {} flows", flows_.size())};
    refuse_idle_flows(trace.graph);
    if (!failures_.empty()) trace.add_faults = std::bind_front(add_faults, failures_);
    if (has_priorities_)
      trace.warnings.push_back(file + ": `prio` has no effect; all flows are in one class");
    return trace;
  }

 private:
  struct Announced {
    std::string_view keyword;
    std::size_t number = 0;
    std::uint32_t line = 0;
  };

  void split_words(std::string_view text) {
    words.clear();
    while (true) {
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
      if (text.empty()) return;
      const std::string_view run = text.substr(0, text.find_first_of(" \t"));
      words.push_back(run.substr(0, run.starts_with("->") ? 2 : run.find("->")));
      text.remove_prefix(words.back().size());
    }
  }

  void read_count() {
    auto* const count = std::ranges::find_if(
        counts_, [this](const Announced& each) { return is_word(word(0), each.keyword); });
    if (count != counts_.end() && count->line == 0) {
      *count = {count->keyword,
                static_cast<std::size_t>(whole(word(1), "the count", 0, most_operations)), line};
    } else if (is_word(word(0), "nodes") && nodes_ == 0) {
      nodes_ = static_cast<int>(whole(word(1), "Nodes", 1, max_ranks));
    } else {
      refuse(line, fmt::format("{} is unknown or repeated; after Nodes and Connections come flows "
                               "such as `0->1 start 0 size 1000`, triggers and failures",
                               quoted(word(0))));
    }
    if (words.size() > 2)
      refuse(line, fmt::format("{} is one word too many; remove it", quoted(word(2))));
  }

  int trigger_named(std::string_view id) {
    const std::int64_t number = whole(id, "the trigger's id", 1, INT64_MAX);
    const auto [entry, is_new] = trigger_indices_.try_emplace(number, triggers_.size());
    if (is_new) triggers_.push_back({number, line});
    return entry->second;
  }

  Time start_in(std::string_view text) const {
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || !(value >= 0)) {
      refuse(line, fmt::format("the start is {}; use a number from 0", quoted(text)));
    }
    if (value == 0) return {};
    if (start_unit_.empty()) {
      refuse(line, fmt::format("start {} has no unit; set job.trace_start_unit to ps for a file of "
                               "csg-htsim, or to us for one of htsim_uec",
                               text));
    }
    const double seconds =
        value *
        std::map<std::string, double>{{"ps", 1e-12}, {"ns", 1e-9}, {"us", 1e-6}}.at(start_unit_);
    if (seconds > 86400)
      refuse(line, "the flow starts after more than a day; is job.trace_start_unit right?");
    return Time::from_seconds(seconds);
  }

  /// Returns how many words it took.
  std::size_t read_flow_key(std::size_t at, Flow& flow, int& trigger) {
    const std::string_view key = word(at);
    const std::string_view value = word(at + 1);
    if (is_word(key, "size")) {
      if (value == "0") refuse(line, "to htsim, size 0 is a flow without end; give it a size");
      flow.size = {whole(value, "the size in bytes", 1, most_bytes)};
    } else if (is_word(key, "start")) {
      flow.start = start_in(value);
    } else if (is_word(key, "id")) {
      flow.connection = whole(value, "the id", 1, INT32_MAX);
    } else if (is_word(key, "trigger")) {
      trigger = trigger_named(value);
    } else if (is_word(key, "send_done_trigger") || is_word(key, "recv_done_trigger")) {
      flow.fires[is_word(key, "send_done_trigger") ? 0 : 1] = trigger_named(value);
    } else if (is_word(key, "prio")) {
      whole(value, "the priority", INT32_MIN, INT32_MAX);
      has_priorities_ = true;
    } else if (is_word(key, "msg")) {
      // htsim_uec's mark for a further message of a connection, with or without its number.
      return !value.empty() && value[0] >= '0' && value[0] <= '9' ? 2 : 1;
    } else {
      refuse(line, fmt::format("a flow has no key {}; use id, start, trigger, size, "
                               "send_done_trigger, recv_done_trigger, prio or msg",
                               quoted(key)));
    }
    return 2;
  }

  void read_flow() {
    if (nodes_ == 0) refuse(line, "a flow comes before `Nodes N`; start the file with that");
    const auto index = static_cast<std::uint32_t>(flows_.size());
    if (index == most_operations)
      refuse(line, fmt::format("there are more than {} flows; replay a part", index));
    Flow flow{.from = static_cast<int>(whole(word(0), "the source", 0, nodes_ - 1)),
              .to = static_cast<int>(whole(word(2), "the destination", 0, nodes_ - 1)),
              .connection = UINT32_MAX - index,
              .line = line};
    int trigger = no_trigger;
    for (std::size_t at = 3; at < words.size();) at += read_flow_key(at, flow, trigger);
    if (flow.size == Bytes{}) refuse(line, "the flow has no size; add `size BYTES`");
    if (flow.start.has_value() == (trigger != no_trigger)) {
      refuse(line, "a flow needs either `start T` or `trigger K`; give one of them");
    }
    if (!flow.start) triggers_[trigger].flows.push_back(index);
    flows_.push_back(flow);
  }

  void read_trigger() {
    using Type = Trigger::Type;
    std::string_view id;
    Type type = Type::undefined;
    std::size_t count = 0;
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (is_word(word(at), "id")) {
        id = word(++at);
      } else if (is_word(word(at), "count")) {
        count = whole(word(++at), "the count", 1, INT32_MAX);
      } else if (type == Type::undefined && is_word(word(at), "barrier")) {
        type = Type::barrier;
      } else if (type == Type::undefined &&
                 (is_word(word(at), "oneshot") || is_word(word(at), "multishot"))) {
        type = is_word(word(at), "oneshot") ? Type::oneshot : Type::multishot;
      } else {
        type = Type::undefined;
        break;
      }
    }
    if (type == Type::undefined || (type == Type::barrier) != (count > 0)) {
      refuse(line, "write `trigger id K` and then oneshot, multishot or `barrier count M`");
    }
    Trigger& trigger = triggers_[trigger_named(id)];
    if (trigger.type != Type::undefined) {
      refuse(line, fmt::format("trigger {} is defined already (line {}); keep one", trigger.id,
                               trigger.line));
    }
    trigger.line = line;
    trigger.type = type;
    trigger.count = std::max<std::size_t>(1, count);
  }

  void read_failure() {
    const auto value_of = [this](std::string_view key) {
      for (std::size_t at = 1; at < words.size(); at += 2) {
        if (is_word(word(at), key)) return word(at + 1);
      }
      return std::string_view();
    };
    for (const auto& [type, stem] : {std::pair("tor", "edge"), {"agg", "agg"}, {"core", "core"}}) {
      if (words.size() != 7 || !is_word(value_of("switch_type"), type)) continue;
      failures_.push_back(
          {fmt::format("{}{}", stem, whole(value_of("switch_id"), "switch_id", 0, INT32_MAX)),
           static_cast<int>(whole(value_of("link_id"), "link_id", 0, INT32_MAX)),
           fmt::format("{}:{}", file, line)});
      return;
    }
    refuse(line, "write `failure switch_type TYPE switch_id S link_id L`, with TOR, AGG or CORE");
  }

  /// A flow is a put, followed by a signal for each trigger that it fires.
  JobGraph make_graph() const {
    GraphBuilder builder(nodes_);
    const int operation = builder.add_operation({"flow"});
    std::vector<std::vector<std::uint32_t>> by_source(nodes_);
    for (std::uint32_t index = 0; index < flows_.size(); ++index) {
      by_source[flows_[index].from].push_back(index);
    }
    std::vector<RankNode> puts(flows_.size());
    for (int rank = 0; rank < nodes_; ++rank) {
      if (by_source[rank].empty()) continue;
      builder.begin_role({&rank, 1});
      for (const std::uint32_t index : by_source[rank]) {
        const Flow& flow = flows_[index];
        builder.line = flow.line;
        const NodeIndex put = builder.add_message(JobGraph::Kind::put, operation, flow.to - rank,
                                                  flow.size, flow.connection);
        puts[index] = {rank, put};
        for (const int trigger : flow.fires) {
          if (trigger != no_trigger) builder.order(put, builder.add_signal(operation, trigger));
        }
      }
      builder.end_role();
    }
    add_starts(builder, puts);
    return builder.finish();
  }

  void add_starts(GraphBuilder& builder, const std::vector<RankNode>& puts) const {
    for (std::size_t index = 0; index < flows_.size(); ++index) {
      if (const std::optional<Time> start = flows_[index].start) {
        builder.start_after(puts[index], *start);
      }
    }
    for (int index = 0; index < std::ssize(triggers_); ++index) {
      const Trigger& trigger = triggers_[index];
      for (std::size_t place = 0; place < trigger.flows.size(); ++place) {
        builder.start_on_trigger(puts[trigger.flows[place]], index, trigger.firings_for(place));
      }
    }
  }

  /// How often a trigger fires does not depend on timing, so a walk without time finds them.
  void refuse_idle_flows(const JobGraph& graph) const {
    GraphWalk walk(graph);
    for (const JobGraph::TimedStart& start : graph.timed_starts) walk.meet_need(start.at);
    while (!walk.ready.empty()) {
      const RankNode at = walk.ready.back();
      walk.ready.pop_back();
      walk.ended(at);
    }
    for (std::size_t index = 0; index < triggers_.size(); ++index) {
      const Trigger& trigger = triggers_[index];
      if (trigger.flows.empty()) continue;
      const std::size_t firings = walk.firings_of(index);
      const std::size_t needed = trigger.firings_for(trigger.flows.size() - 1);
      if (firings >= needed) continue;
      refuse(flows_[trigger.flows[trigger.type == Trigger::Type::multishot ? firings : 0]].line,
             fmt::format("this flow never starts: trigger {} fires {} times and needs {}; look for "
                         "a cycle of triggers, or a missing send_done_trigger",
                         trigger.id, firings, needed));
    }
  }

  int nodes_ = 0;
  std::vector<Flow> flows_;
  std::vector<Trigger> triggers_;
  std::vector<Failure> failures_;
  std::string start_unit_;
  std::array<Announced, 3> counts_{{{"connections"}, {"triggers"}, {"failures"}}};
  std::unordered_map<std::int64_t, int> trigger_indices_;
  bool has_priorities_ = false;
};

bool claims_line(const std::string& line) {
  return line.starts_with("nodes") || line.starts_with("connections") ||
         line.starts_with("trigger") || line.starts_with("failure") ||
         (std::isdigit(static_cast<unsigned char>(line[0])) != 0 &&
          line.find("->") != std::string::npos);
}

std::unique_ptr<LineReader> make_reader(const std::string& file, const Settings& settings) {
  return std::make_unique<MatrixReader>(file, settings.find(keys::trace_start_unit).value_or(""));
}

const Registered<TraceFormat> format{
    {.name = "cm",
     .help = "An htsim connection matrix: flows that start at given times, or when others end.",
     .claims_line = claims_line,
     .make_reader = make_reader}};

}  // namespace
}  // namespace collsim::connection_matrix
