// Reads Slurm's topology.yaml: a list of named topologies, each a tree, blocks or something else.

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/input/yaml_source.hpp"
#include "topologies/files/slurm.hpp"

namespace collsim {
namespace {

class SlurmYaml {
 public:
  SlurmYaml(const YamlSource& source, Wiring& wiring) : source_(&source), wiring_(&wiring) {}

  std::vector<SlurmEntry> read() const {
    std::vector<Members> usable;
    for (const YAML::Node& item : items_of(source_->root(), "topologies")) {
      Members topology = members_of(item);
      if (topology.contains("tree") || topology.contains("block")) usable.push_back(topology);
    }
    if (usable.empty()) {
      wiring_->refuse(0,
                      "this topology.yaml of Slurm's has neither a tree nor blocks, so it does not "
                      "say how nodes are cabled; use ibnetdiscover's output");
    }
    const auto is_default = [](const Members& each) {
      return each.contains("cluster_default") &&
             lower_case(each.at("cluster_default").Scalar()) == "true";
    };
    const auto marked = std::ranges::find_if(usable, is_default);
    const Members& chosen = marked == usable.end() ? usable.front() : *marked;
    if (source_->root().size() > 1 && chosen.contains("topology")) {
      wiring_->warn(fmt::format("of its {} topologies, the cables follow '{:.40}'",
                                source_->root().size(), chosen.at("topology").Scalar()));
    }
    std::vector<SlurmEntry> entries;
    if (chosen.contains("tree")) add(chosen.at("tree"), "switches", "switch", entries);
    const auto with_blocks =
        std::ranges::find_if(usable, [](const Members& each) { return each.contains("block"); });
    if (with_blocks != usable.end()) {
      add((chosen.contains("block") ? chosen : *with_blocks).at("block"), "blocks", "block",
          entries);
    }
    return entries;
  }

 private:
  using Members = std::map<std::string, YAML::Node>;

  [[noreturn]] void refuse(const YAML::Node& node, const std::string& what) const {
    wiring_->refuse(node.Mark().line + 1, "Slurm's topology.yaml needs " + what + " here");
  }

  Members members_of(const YAML::Node& map) const {
    if (!map.IsMap()) refuse(map, "keys with values");
    Members members;
    for (const YamlSource::Entry& entry : source_->entries(map))
      members.emplace(entry.key, entry.value);
    return members;
  }

  YAML::Node items_of(const YAML::Node& list, const std::string& what) const {
    if (!list.IsSequence()) refuse(list, "a list of " + what);
    return list;
  }

  static std::string hostlist_in(const YAML::Node& value) {
    if (!value.IsSequence()) return value.Scalar();
    std::vector<std::string> names;
    for (const YAML::Node& item : value) names.push_back(item.Scalar());
    return join(names, ",");
  }

  void add(const YAML::Node& topology, const std::string& list, const std::string& noun,
           std::vector<SlurmEntry>& entries) const {
    const Members members = members_of(topology);
    if (!members.contains(list)) refuse(topology, "'" + list + "'");
    const std::map<std::string, std::string> keys{
        {noun, noun + "name"}, {"nodes", "nodes"}, {"children", "switches"}};
    for (const YAML::Node& item : items_of(members.at(list), list)) {
      SlurmEntry& entry = entries.emplace_back(SlurmEntry{{}, item.Mark().line + 1});
      for (const auto& [key, value] : members_of(item)) {
        if (!keys.contains(key)) {
          wiring_->refuse(entry.line, unknown_name("key", key, {noun, "nodes", "children"}));
        }
        if (!hostlist_in(value).empty()) entry.fields[keys.at(key)] = hostlist_in(value);
      }
      if (!entry.fields.contains(noun + "name")) refuse(item, "'" + noun + ": NAME'");
    }
  }

  const YamlSource* source_;
  Wiring* wiring_;
};

}  // namespace

bool is_slurm_yaml_line(std::string_view line) {
  const std::size_t start = std::min(line.find_first_not_of("-{[\" "), line.size());
  return start > 0 &&
         (line.substr(start).starts_with("topology:") ||
          line.substr(start).starts_with("topology\":")) &&
         line.substr(0, start).find_first_of("-[") != std::string_view::npos;
}

void read_slurm_yaml(const std::filesystem::path& file, const Settings& settings, Wiring& wiring) {
  const YamlSource source = YamlSource::from_file(file, {}, {.mib = 32, .nodes = 2'000'000});
  read_slurm_entries(SlurmYaml(source, wiring).read(), settings, wiring);
}

}  // namespace collsim
