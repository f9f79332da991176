// GOAL, the schedule language of LogGOPSim and ATLAHS. Only one rank's labels are held at a time.

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "common/base/text.hpp"
#include "common/job/job.hpp"
#include "sim/graph/blockages.hpp"
#include "sim/graph/graph_builder.hpp"
#include "sim/importers/traces/line_reader.hpp"

namespace collsim::goal {
namespace {

class GoalReader final : public LineReader {
 public:
  using LineReader::LineReader;

  void read(std::string_view text, std::uint32_t number) override {
    line = number;
    while (!text.empty()) text.remove_prefix(comment_line_ != 0 ? skip_comment(text) : scan(text));
    end_statement();
  }

  TraceFile finish() override {
    if (comment_line_ != 0) refuse(comment_line_, "this comment never ends; close it with */");
    if (rank_ >= 0) {
      refuse(
          block_lines_[rank_],
          fmt::format("the block of rank {} never ends; add }}, or is the file cut off?", rank_));
    }
    if (!builder_) refuse(line, "there is no num_ranks; start the file with it");
    TraceFile trace{builder_->finish(), {}};
    trace.summary = fmt::format("GOAL schedule of {} operations", trace.graph.nodes.size());
    if (names_nics_) {
      trace.warnings.push_back(file + ": `nic` has no effect; a rank stripes over its own NICs");
    }
    return trace;
  }

 private:
  using Kind = JobGraph::Kind;
  static constexpr NodeIndex undefined = UINT32_MAX;
  using Label = std::pair<const std::string, NodeIndex>;

  struct Operation {
    Kind kind = Kind::compute;
    std::int64_t amount = 0;  ///< bytes or nanoseconds
    int distance = 0;
    std::uint32_t tag = 0;
    std::uint16_t cpu = 0;
  };
  /// A label may be defined after its use.
  struct Dependency {
    const Label* later;
    const Label* earlier;
    std::uint32_t line;
    bool from_start;
  };

  std::size_t skip_comment(std::string_view text) {
    const std::size_t end = text.find("*/");
    if (end == std::string_view::npos) return text.size();
    comment_line_ = 0;
    return end + 2;
  }

  /// Takes one blank, mark or word, and returns its length.
  std::size_t scan(std::string_view text) {
    if (text[0] == ' ' || text[0] == '\t') return 1;
    if (text[0] == '#' || text.starts_with("//")) return text.size();
    if (text.starts_with("/*")) {
      comment_line_ = line;
      return 2;
    }
    if (text[0] == '{' || text[0] == '}') {
      end_statement();
      text[0] == '{' ? open_block() : close_block();
      return 1;
    }
    const auto ends_word = [](char letter) {
      return letter == ' ' || letter == '\t' || letter == ':' || letter == '{' || letter == '}' ||
             letter == '/' || letter == '#';
    };
    const std::size_t length =
        text[0] == ':' ? 1 : std::find_if(text.begin() + 1, text.end(), ends_word) - text.begin();
    words.push_back(text.substr(0, length));
    return length;
  }

  void end_statement() {
    if (words.empty()) return;
    if (!is_open_) {
      read_outside();
    } else if (is_word(word(1), "requires") || is_word(word(1), "irequires")) {
      if (words.size() != 3) refuse(line, "a dependency names two labels; write `A requires B`");
      dependencies_.push_back({&label(word(0)), &label(word(2)), line, word(1).size() > 8});
    } else if (word(1) == ":") {
      Label& named = label(word(0));
      if (named.second != undefined) {
        refuse(line, fmt::format("the label {} is taken (line {}); choose another", quoted(word(0)),
                                 builder_->graph.nodes[named.second].line));
      }
      named.second = builder_->graph.nodes.size();
      read_operation(2);
    } else {
      read_operation(0);
    }
    words.clear();
  }

  void read_outside() {
    if (rank_ >= 0) refuse(block_lines_[rank_], "the rank has no block; write `rank R {`");
    if (!builder_) {
      if (!is_word(word(0), "num_ranks")) {
        refuse(line, fmt::format("it starts with {}; a GOAL file starts with `num_ranks N`, and a "
                                 "connection matrix with `Nodes N`",
                                 quoted(word(0))));
      }
      block_lines_.resize(whole(word(1), "num_ranks", 1, max_ranks));
      builder_ = std::make_unique<GraphBuilder>(ranks());
      calc_ = builder_->add_operation({"calc"});
      message_ = builder_->add_operation({"message"});
    } else if (is_word(word(0), "rank")) {
      rank_ = static_cast<int>(whole(word(1), "the rank", 0, ranks() - 1));
      if (const std::uint32_t first = std::exchange(block_lines_[rank_], line); first != 0) {
        refuse(line, fmt::format("rank {} has a block already (line {}); join them", rank_, first));
      }
    } else {
      refuse(line,
             fmt::format("{} stands outside a block; put it after `rank R {{`", quoted(word(0))));
    }
    if (words.size() > 2)
      refuse(line, fmt::format("{} is one word too many; remove it", quoted(word(2))));
  }

  int ranks() const { return static_cast<int>(block_lines_.size()); }

  Label& label(std::string_view name) {
    return *labels_.try_emplace(std::string(name), undefined).first;
  }

  void read_operation(std::size_t at) {
    if (builder_->graph.nodes.size() == most_operations) {
      refuse(line,
             fmt::format("there are more than {} operations; replay a part", most_operations));
    }
    Operation operation;
    if (is_word(word(at), "calc")) {
      constexpr std::int64_t a_day = 86'400'000'000'000;
      operation.amount = whole(word(at + 1), "the time in nanoseconds", 0, a_day);
      at += 2;
    } else if (is_word(word(at), "send") || is_word(word(at), "recv")) {
      operation.kind = is_word(word(at), "send") ? Kind::send : Kind::receive;
      at = read_message(at + 1, operation);
    } else if (is_word(word(at), "rank")) {
      refuse(line, fmt::format("the block of rank {} is still open; close it with }}", rank_));
    } else {
      refuse(line, fmt::format("{} is no operation; use send, recv, calc, or `A requires B`",
                               quoted(word(at))));
    }
    for (; at < words.size(); at += 2) read_option(at, operation);
    builder_->line = line;
    if (operation.kind == Kind::compute) {
      builder_->add_compute(calc_, Time::from_ns(operation.amount), 0, operation.cpu);
    } else {
      builder_->add_message(operation.kind, message_, operation.distance, {operation.amount},
                            operation.tag, operation.cpu);
    }
  }

  /// Returns where the options begin.
  std::size_t read_message(std::size_t at, Operation& operation) const {
    const bool sends = operation.kind == Kind::send;
    std::string_view size = word(at++);
    if (size.size() > 1 && is_word(size.substr(size.size() - 1), "b")) size.remove_suffix(1);
    if (is_word(word(at), "b")) ++at;
    operation.amount = whole(size, "the size in bytes", 0, most_bytes);
    if (!is_word(word(at), sends ? "to" : "from")) {
      refuse(line, fmt::format("{} follows the size; write `{} PEER`", quoted(word(at)),
                               sends ? "send SIZEb to" : "recv SIZEb from"));
    }
    const std::int64_t peer = whole(word(at + 1), "the peer", sends ? 0 : -1, ranks() - 1);
    operation.distance = peer < 0 ? Matcher::any_sender : static_cast<int>(peer) - rank_;
    return at + 2;
  }

  void read_option(std::size_t at, Operation& operation) {
    const bool is_message = operation.kind != Kind::compute;
    if (is_word(word(at), "cpu")) {
      operation.cpu = whole(word(at + 1), "the cpu", 0, UINT16_MAX);
    } else if (is_message && is_word(word(at), "nic")) {
      names_nics_ = whole(word(at + 1), "the nic", 0, UINT16_MAX) > 0 || names_nics_;
    } else if (is_message && is_word(word(at), "tag")) {
      const std::int64_t tag =
          whole(word(at + 1), "the tag", operation.kind == Kind::send ? 0 : -1, INT64_MAX);
      constexpr std::uint32_t first_long = 1U << 31;
      operation.tag =
          tag < first_long
              ? static_cast<std::uint32_t>(tag)
              : long_tags_.try_emplace(tag, first_long + long_tags_.size()).first->second;
    } else {
      refuse(line, fmt::format("{} is no option here; use {}", quoted(word(at)),
                               is_message ? "tag, cpu or nic" : "cpu"));
    }
  }

  void open_block() {
    if (rank_ < 0 || is_open_) refuse(line, "this { opens no block; write `rank R {`");
    is_open_ = true;
    builder_->begin_role({&rank_, 1});
  }

  void close_block() {
    if (!is_open_) refuse(line, "this } closes no block; remove it");
    add_edges();
    refuse_cycle(find_cycle(builder_->graph, builder_->end_role()));
    dependencies_.clear();
    // Clearing would keep the buckets of the largest rank, and pay for them at every smaller one.
    decltype(labels_)(&label_memory_).swap(labels_);
    label_memory_.release();
    is_open_ = false;
    rank_ = -1;
  }

  void add_edges() {
    for (const Dependency& dependency : dependencies_) {
      for (const Label* named : {dependency.later, dependency.earlier}) {
        if (named->second != undefined) continue;
        refuse(dependency.line,
               fmt::format("rank {} has no operation {}; labels hold within one rank", rank_,
                           quoted(named->first)));
      }
      builder_->order(dependency.earlier->second, dependency.later->second, dependency.from_start);
    }
  }

  void refuse_cycle(const std::vector<NodeIndex>& nodes) const {
    if (nodes.empty()) return;
    std::map<std::pair<NodeIndex, NodeIndex>, const Dependency*> by_ends;
    for (const Dependency& each : dependencies_) {
      by_ends[{each.later->second, each.earlier->second}] = &each;
    }
    std::vector<const Dependency*> cycle;
    cycle.reserve(nodes.size());
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      cycle.push_back(by_ends.at({nodes[at], nodes[(at + 1) % nodes.size()]}));
    }
    std::ranges::rotate(cycle, std::ranges::max_element(cycle, {}, &Dependency::line));
    constexpr std::size_t most_named = 8;
    std::string chain = cycle[0]->later->first;
    for (std::size_t at = 0; at < std::min(cycle.size(), most_named); ++at) {
      chain += " requires " + cycle[at]->earlier->first;
    }
    refuse(cycle[0]->line, fmt::format("this closes a cycle in rank {}: {}{}; remove a dependency",
                                       rank_, chain, cycle.size() > most_named ? " ..." : ""));
  }

  /// Made at num_ranks, with the two operations.
  std::unique_ptr<GraphBuilder> builder_;
  int calc_ = 0;
  int message_ = 0;
  std::vector<std::uint32_t> block_lines_;
  std::unordered_map<std::int64_t, std::uint32_t> long_tags_;
  std::uint32_t comment_line_ = 0;  ///< where the open comment began
  bool names_nics_ = false;

  int rank_ = -1;
  bool is_open_ = false;
  /// Freeing labels one by one would scatter those of the next rank over the heap.
  std::pmr::monotonic_buffer_resource label_memory_;
  std::pmr::unordered_map<std::string, NodeIndex> labels_{&label_memory_};
  std::vector<Dependency> dependencies_;
};

std::unique_ptr<LineReader> make_reader(const std::string& file, const Settings& /*settings*/) {
  return std::make_unique<GoalReader>(file);
}

const Registered<TraceFormat> format{
    {.name = "goal",
     .help = "A GOAL schedule of sends, receives and computations, as in LogGOPSim and ATLAHS.",
     .claims_line = [](const std::string& line) { return line.starts_with("num_ranks"); },
     .make_reader = make_reader}};

}  // namespace
}  // namespace collsim::goal
