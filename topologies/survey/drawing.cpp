#include <fmt/format.h>

#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

/// With more, a picture of every switch is too wide to read.
constexpr int most_switches_drawn_singly = 32;
/// With more lines between two tiers, their labels would hide them.
constexpr int most_labels_in_a_row = 12;
constexpr int most_boxes_in_a_row = 10;
constexpr const char* alarm_colour = "#c0392b";

class Sketch {
 public:
  explicit Sketch(const Survey& survey)
      : survey_(&survey),
        fabric_(survey.fabric),
        box_of_(fabric_->vertex_count(), -1),
        ports_(box_of_.size()) {
    for (LinkId id = 0; id < std::ssize(fabric_->links()); ++id)
      ports_[fabric_->link(id).from].push_back(id);
    place_switches();
    place_hosts();
    for (LinkId id = 0; id < std::ssize(fabric_->links()); id += 2) {
      const Link& link = fabric_->link(id);
      const bool is_odd = survey.odd_cables.contains(id);
      ++lines_[{ends_of(link.from, link.to), is_odd, link.rate, is_odd ? link.latency : Time{}}];
    }
  }

  Drawing drawing() const {
    std::string dot = fmt::format(
        "graph fabric {{\n"
        "  graph [{}, outputorder=edgesfirst, fontname=Helvetica, pad=0.2];\n"
        "  node [shape=box, style=filled, fontname=Helvetica, fontsize=11, color=\"#5d6d7e\"];\n"
        "  edge [fontname=Helvetica, fontsize=10, color=\"#99a3ad\"];\n{}{}",
        layout(), boxes(), lines());
    std::set<std::pair<int, int>> gaps;
    for (const auto& [lower, upper] : survey_->missing_cables) gaps.insert(ends_of(lower, upper));
    for (const auto& [from, to] : gaps) {
      dot += fmt::format("  n{} -- n{} [style=dashed, penwidth=1.5, color=\"{}\"];\n", from, to,
                         alarm_colour);
    }
    return {dot + "}\n", lines_.size()};
  }

 private:
  struct Box {
    int level;
    bool is_odd;
    std::vector<std::string> names{};
  };
  struct Line {
    std::pair<int, int> boxes;
    bool is_odd;
    Rate rate;
    Time latency;

    auto operator<=>(const Line&) const = default;
  };

  /// Nodes with the same traits share a box.
  int put(std::vector<int> traits, int level, bool is_odd, std::string name) {
    traits.insert(traits.end(), {level, static_cast<int>(is_odd)});
    const auto [known, fresh] = by_traits_.try_emplace(std::move(traits), boxes_.size());
    if (fresh) boxes_.push_back({level, is_odd});
    boxes_[known->second].names.push_back(std::move(name));
    return known->second;
  }

  /// Leaves are alike under the same switches, and the others above the same regular boxes.
  std::vector<int> traits_of(VertexId node) const {
    const int level = survey_->levels[node];
    std::set<int> traits;
    for (const LinkId port : ports_[node]) {
      const VertexId other = fabric_->link(port).to;
      if (fabric_->is_nic(other)) continue;
      if (level == 1) traits.insert(other);
      if (level > 1 && survey_->levels[other] < level && !survey_->odd_nodes.contains(other))
        traits.insert(box_of_[other]);
    }
    return {traits.begin(), traits.end()};
  }

  void place_switches() {
    std::vector<VertexId> switches;
    for (VertexId node = fabric_->nic_count(); node < fabric_->vertex_count(); ++node)
      switches.push_back(node);
    std::ranges::stable_sort(switches, {}, [this](VertexId node) { return survey_->levels[node]; });
    for (const VertexId node : switches) {
      const bool is_odd = survey_->odd_nodes.contains(node);
      const bool alone = is_odd || std::ssize(switches) <= most_switches_drawn_singly;
      box_of_[node] = put(alone ? std::vector{-node} : traits_of(node), survey_->levels[node],
                          is_odd, fabric_->name(node));
    }
  }

  void place_hosts() {
    for (int host = 0; host < fabric_->hosts(); ++host) {
      std::set<int> leaves;
      bool is_odd = survey_->odd_nodes.contains(fabric_->nic(host, 0));
      for (NicId nic = fabric_->nic(host, 0); nic < fabric_->nic(host + 1, 0); ++nic) {
        leaves.insert(box_of_[fabric_->leaf_of(nic)]);
        is_odd = is_odd || survey_->odd_cables.contains(fabric_->uplink(nic));
      }
      const int box = put({leaves.begin(), leaves.end()}, 0, is_odd, fabric_->host_name(host));
      std::fill_n(box_of_.begin() + fabric_->nic(host, 0), fabric_->nics_per_host(), box);
    }
  }

  /// The lower box first.
  std::pair<int, int> ends_of(VertexId a, VertexId b) const {
    if (std::pair(survey_->levels[a], box_of_[a]) > std::pair(survey_->levels[b], box_of_[b]))
      std::swap(a, b);
    return {box_of_[a], box_of_[b]};
  }

  /// Tiers are rows, or columns where a row would be too wide. A mesh of leaves has neither.
  std::string layout() const {
    if (survey_->tiers.size() == 1 && survey_->tiers[0].switches.size() > 2) {
      return "layout=neato, overlap=false, sep=\"+14\"";
    }
    std::map<int, int> widths;
    for (const Box& box : boxes_) ++widths[box.level];
    return widths.at(most_common(widths)) > most_boxes_in_a_row
               ? "rankdir=LR, splines=polyline, ranksep=1.6, nodesep=0.15"
               : "rankdir=BT, splines=line, ranksep=1.1, nodesep=0.3";
  }

  std::string boxes() const {
    std::map<int, std::string> rows;
    for (std::size_t index = 0; index < boxes_.size(); ++index) {
      const auto& [level, is_odd, names] = boxes_[index];
      constexpr std::size_t room = 28;
      std::string label = compress_hostlist(names);
      if (label.size() > room && names.size() > 1) label = names.front() + " ...";
      if (names.size() > 1) label += "\\n" + counted(names.size(), level == 0 ? "host" : "switch");
      const char* const fill = level == 0 ? "#f4f6f6" : "#d6eaf8";
      rows[level] +=
          fmt::format("    n{} [label=\"{}\", fillcolor=\"{}\"{}];\n", index, label,
                      is_odd ? "#fadbd8" : fill, level == 0 ? ", style=\"filled,rounded\"" : "");
    }
    std::string dot;
    for (const auto& [level, row] : rows) dot += "  { rank=same;\n" + row + "  }\n";
    return dot;
  }

  /// Where lines are many, a caption describes their usual kind, and only the others have labels.
  std::string lines() const {
    using Row = std::pair<int, int>;
    const auto row_of = [this](const Line& line) {
      return Row{boxes_[line.boxes.first].level, boxes_[line.boxes.second].level};
    };
    const auto label_of = [](const Line& line, int cables) {
      return (cables == 1 ? "" : fmt::format("{} × ", cables)) + rounded_text(line.rate) +
             (line.is_odd ? ", " + rounded_text(line.latency) : "");
    };
    std::map<Row, std::map<std::string, int>> labels;
    for (const auto& [line, cables] : lines_) {
      if (!line.is_odd) ++labels[row_of(line)][label_of(line, cables)];
    }
    std::map<Row, std::string> usual;
    std::string caption;
    for (const auto& [row, counts] : labels) {
      if (counts.at(most_common(counts)) <= (row.first == 0 ? most_labels_in_a_row : 3)) continue;
      usual[row] = most_common(counts);
      caption += fmt::format("Plain lines from {} to tier {}: {}\\l",
                             row.first == 0 ? "hosts" : fmt::format("tier {}", row.first),
                             row.second, usual[row]);
    }
    if (!survey_->missing_cables.empty()) caption += "Dashed lines: cables are missing\\l";
    std::string dot =
        fmt::format("  graph [label=\"\\n{}\", labeljust=l, fontsize=11];\n", caption);
    for (const auto& [line, cables] : lines_) {
      std::string style;
      if (const std::string label = label_of(line, cables); label != usual[row_of(line)]) {
        style = fmt::format("label=\" {}\"", label);
      }
      if (line.is_odd)
        style += fmt::format(R"(, color="{0}", fontcolor="{0}", penwidth=2)", alarm_colour);
      dot += fmt::format("  n{} -- n{} [{}];\n", line.boxes.first, line.boxes.second, style);
    }
    return dot;
  }

  const Survey* survey_;
  const Fabric* fabric_;
  std::vector<int> box_of_;
  std::vector<std::vector<LinkId>> ports_;
  std::vector<Box> boxes_;
  std::map<std::vector<int>, int> by_traits_;
  std::map<Line, int> lines_;
};

}  // namespace

Drawing draw(const Survey& survey) {
  return Sketch(survey).drawing();
}

}  // namespace collsim
