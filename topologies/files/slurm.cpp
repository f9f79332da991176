// Reads Slurm's topology.conf for trees and blocks, and what `scontrol show topology` prints of it.

#include "topologies/files/slurm.hpp"

#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

using SlurmFields = std::map<std::string, std::string>;

/// Slurm allows blanks around '=' and quotes around a value.
std::string tightened(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_blank = letter == ' ' || letter == '\t';
    if (letter == '=' && result.ends_with(' ')) result.pop_back();
    const bool follows_sign =
        !result.empty() && std::string_view("=, ").find(result.back()) != std::string_view::npos;
    if (letter != '"' && !(is_blank && follows_sign)) result += is_blank ? ' ' : letter;
  }
  return result;
}

SlurmFields fields_in(std::string_view text, int line, const Wiring& wiring) {
  SlurmFields fields;
  std::istringstream words(tightened(text));
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    const std::string key = lower_case(word.substr(0, equals));
    if (key == "ringname") {
      wiring.refuse(line,
                    "rings say which nodes belong together, but not how they are "
                    "cabled; use a tree of SwitchName= lines, or ibnetdiscover's output");
    }
    if (key == "include") {
      wiring.refuse(line, "Include is not followed; use the output of `scontrol show topology`");
    }
    if (equals == std::string::npos) {
      wiring.refuse(line, fmt::format("'{:.40}' is no KEY=VALUE; part names by commas, and start "
                                      "comments with #",
                                      word));
    }
    const std::vector<std::string> known{"switchname", "nodes",          "switches",   "linkspeed",
                                         "level",      "blockname",      "blocksizes", "blocksize",
                                         "blockindex", "aggregatedblock"};
    if (std::ranges::count(known, key) == 0) wiring.refuse(line, unknown_name("key", key, known));
    if (!fields.emplace(key, word.substr(equals + 1)).second) {
      wiring.refuse(line, fmt::format("'{}' is repeated; give each switch a line of its own", key));
    }
  }
  return fields;
}

class SlurmTree {
 public:
  SlurmTree(const Settings& settings, Wiring& wiring) : settings_(&settings), wiring_(&wiring) {}

  void add(SlurmFields fields, int line) {
    if (!fields.contains("switchname"))
      wiring_->refuse(line, "start the line with SwitchName= or BlockName=");
    // scontrol adds Level, and lists all the nodes below an upper switch.
    if (fields.contains("level") && fields.contains("switches")) fields.erase("nodes");
    if (fields.contains("nodes") == fields.contains("switches")) {
      wiring_->refuse(line, "a switch has either Nodes= or Switches=; give it one of them");
    }
    has_link_speed_ =
        has_link_speed_ || (fields.contains("linkspeed") && !fields.contains("level"));
    const int id = wiring_->add(fields["switchname"], false, line);
    Switch& added = switches_[id];
    added.is_leaf = fields.contains("nodes");
    added.line = line;
    added.children = wiring_->expand(fields[added.is_leaf ? "nodes" : "switches"], line);
    children_ += std::ssize(added.children);
    if (children_ > max_cables) {
      wiring_->refuse(line,
                      fmt::format("this makes more than {} cables; check the ranges", max_cables));
    }
  }

  void finish() {
    for (const auto& [id, each] : switches_) find_children(id);
    attach_hosts();
    std::map<int, std::vector<int>> by_height;
    for (const auto& [id, each] : switches_) by_height[height_of(id, 0)].push_back(id);
    for (const auto& [height, ids] : by_height) lay_uplinks(ids, height == 0);
    warn_of_assumptions(by_height.size() > 1);
  }

 private:
  struct Switch {
    bool is_leaf = false;
    int line = 0;
    std::vector<std::string> children;
    std::vector<int> below;
    std::optional<int> height;
    double links_down = 0;  ///< in units of fabric.bandwidth
  };

  void find_children(int id) {
    Switch& parent = switches_[id];
    for (const std::string& name : parent.children) {
      std::optional<int> child = wiring_->find(name);
      if (parent.is_leaf && (!child || switches_.contains(*child))) {
        child = wiring_->add(name, true, parent.line);
      }
      if (!child || switches_.contains(*child) == parent.is_leaf) {
        wiring_->refuse(
            parent.line,
            fmt::format("switch '{0}' is not defined; add a line SwitchName={0}", name));
      }
      std::vector<int>& above = parents_[*child];
      if (!above.empty() && above.back() == id) continue;
      above.push_back(id);
      parent.below.push_back(*child);
    }
  }

  /// A node under several leaves, as on rails, shares its NICs out among them.
  void attach_hosts() {
    std::map<int, int> weights;
    for (const auto& [node, leaves] : parents_) {
      if (!switches_.contains(node))
        weights[static_cast<int>(leaves.size())] += static_cast<int>(leaves.size());
    }
    if (weights.empty()) return;
    const int nics = settings_->assignments().contains(keys::nics.key)
                         ? settings_->count(keys::nics)
                         : most_common(weights);
    for (const auto& [node, leaves] : parents_) {
      if (switches_.contains(node)) continue;
      const auto count = static_cast<int>(leaves.size());
      for (int i = 0; i < count; ++i) {
        Switch& leaf = switches_[leaves[i]];
        const int cables = std::max(1, (nics * (i + 1) / count) - (nics * i / count));
        connect(node, leaves[i], cables, 1);
        if (i < nics) leaf.links_down += cables;
      }
    }
  }

  int height_of(int id, int depth) {
    constexpr int max_depth = 64;
    Switch& each = switches_[id];
    if (each.is_leaf) return 0;
    if (depth > max_depth) {
      wiring_->refuse(each.line,
                      fmt::format("switch {} lies below itself, or over {} tiers deep; list "
                                  "each switch only under those above it",
                                  wiring_->nodes()[id].name, max_depth));
    }
    if (!each.height) {
      int height = 0;
      for (const int child : each.below) height = std::max(height, 1 + height_of(child, depth + 1));
      each.height = height;
    }
    return each.height.value_or(0);
  }

  /// As in the built-in fabrics, the switches of a tier have the uplinks that its fullest needs,
  /// and only leaves are oversubscribed.
  void lay_uplinks(const std::vector<int>& tier, bool of_leaves) {
    const bool keeps_ratio = of_leaves && settings_->given(keys::oversubscription);
    double wanted = 0;
    for (const int id : tier) wanted = std::max(wanted, switches_[id].links_down);
    if (keeps_ratio) wanted /= (*settings_)[keys::oversubscription];
    for (const int id : tier) {
      for (const int parent : parents_[id]) {
        const double each = wanted / static_cast<double>(parents_[id].size());
        const double whole =
            std::clamp(std::ceil(each * (1 - Uplinks::slack)), 1.0, 1.0 + max_cables);
        const bool slowed = keeps_ratio && whole > each * (1 + Uplinks::slack);
        const auto cables = static_cast<int>(settings_->find(keys::slurm_cables).value_or(whole));
        connect(id, parent, cables, slowed ? each / whole : 1);
        switches_[parent].links_down += slowed ? each : cables;
        has_slowed_ = has_slowed_ || slowed;
      }
    }
  }

  void connect(int child, int parent, int cables, double share_of_rate) {
    wiring_->connect(
        {child, parent, cables, rate_ * share_of_rate, latency_, switches_[parent].line});
  }

  void warn_of_assumptions(bool has_uplinks) {
    if (has_link_speed_)
      wiring_->warn("LinkSpeed has no unit, so every link gets fabric.bandwidth");
    if (has_slowed_) {
      wiring_->warn(
          "fabric.oversubscription gives no whole number of cables to each spine, so they "
          "are rounded up and slowed to keep the ratio");
    }
    const bool is_told =
        settings_->given(keys::oversubscription) || settings_->given(keys::slurm_cables);
    if (has_uplinks && !is_told) {
      wiring_->warn(
          "it has no cable counts, so the tree is taken to be non-blocking; set "
          "fabric.oversubscription or fabric.cables");
    }
    if (!has_uplinks && is_told) {
      wiring_->warn("it has one tier, so fabric.oversubscription and fabric.cables have no effect");
    }
  }

  const Settings* settings_;
  Wiring* wiring_;
  Rate rate_ = (*settings_)[keys::bandwidth];
  Time latency_ = (*settings_)[keys::latency];
  std::map<int, Switch> switches_;
  std::map<int, std::vector<int>> parents_;
  std::int64_t children_ = 0;
  bool has_link_speed_ = false;
  bool has_slowed_ = false;
};

}  // namespace

bool is_slurm_line(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string key = lower_case(trim(line.substr(0, equals)));
  return key == "switchname" || key == "blockname" || key == "ringname";
}

void read_slurm_entries(std::vector<SlurmEntry> entries, const Settings& settings, Wiring& wiring) {
  if (settings.given(keys::slurm_cables) && settings.given(keys::oversubscription)) {
    settings.refuse(keys::slurm_cables,
                    "and fabric.oversubscription both size the uplinks; keep one");
  }
  // Larger blocks are made of the smallest, and only steer the scheduler.
  std::erase_if(entries, [](const SlurmEntry& entry) {
    return entry.fields.empty() || entry.fields.contains("blocksizes") ||
           entry.fields.contains("aggregatedblock") ||
           (entry.fields.contains("blockname") && !entry.fields.contains("nodes"));
  });
  const bool has_only_blocks = std::ranges::all_of(
      entries, [](const SlurmEntry& entry) { return entry.fields.contains("blockname"); });
  SlurmTree tree(settings, wiring);
  std::vector<std::string> leaves;
  for (auto& [fields, line] : entries) {
    if (!fields.contains("blockname")) {
      tree.add(fields, line);
      continue;
    }
    wiring.add_block(wiring.expand(fields["nodes"], line));
    if (!has_only_blocks) continue;
    tree.add({{"switchname", fields["blockname"]}, {"nodes", fields["nodes"]}}, line);
    leaves.push_back(fields["blockname"]);
  }
  if (leaves.size() > 1) {
    tree.add({{"switchname", "above-blocks"}, {"switches", join(leaves, ",")}}, 0);
    wiring.warn("blocks say nothing of cables, so each is taken as a leaf under one spine");
  }
  tree.finish();
}

void read_slurm_topology(const FileLines& lines, const Settings& settings, Wiring& wiring) {
  std::vector<SlurmEntry> entries;
  for (int next = 0; next < std::ssize(lines);) {
    const int line = next + 1;
    std::string text;
    do {
      if (!text.empty()) text.pop_back();
      // A continued line begins either with another key or in the middle of a list.
      const std::string_view part =
          trim(std::string_view(lines[next]).substr(0, lines[next].find('#')));
      if (part.find('=') < part.find_first_of(" \t")) text += ' ';
      text += part;
    } while (++next < std::ssize(lines) && text.ends_with('\\'));
    entries.push_back({fields_in(text, line, wiring), line});
  }
  read_slurm_entries(std::move(entries), settings, wiring);
}

}  // namespace collsim
