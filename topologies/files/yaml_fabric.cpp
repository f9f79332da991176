// Reads collsim's own format; docs/fabric-files.md describes it.

#include <fmt/format.h>

#include <set>

#include "common/base/quantity_text.hpp"
#include "common/input/yaml_source.hpp"
#include "topologies/files/wiring.hpp"

namespace collsim {
namespace {

/// Light in glass, whose group index is near 1.5. Copper is about as fast.
constexpr double seconds_per_metre = 5e-9;

std::string length_as_time(std::string_view text) {
  const std::string length = lower_case(trim(text));
  const std::size_t unit = length.find_first_of("km");
  if (unit == std::string::npos || (length.substr(unit) != "m" && length.substr(unit) != "km")) {
    throw InputError(
        fmt::format("'{}' has no unit of length; write for example 30m or 50km", text));
  }
  const double metres = parse_number(length.substr(0, unit)) * (length[unit] == 'k' ? 1000 : 1);
  if (metres < 0 || metres > 1e9) throw InputError("must be from 0m to 1000000km");
  return to_text(Time::from_seconds(metres * seconds_per_metre));
}

const Parameter<std::string> link_length{
    {.key = "length", .help = "", .canonical = length_as_time}};
const Parameter<std::int64_t> link_cables{
    {.key = "cables", .kind = Kind::integer, .help = "", .min = "1", .max = "65536"}};
const Parameter<bool> link_is_global{{.key = "global", .kind = Kind::flag, .help = ""}};
const Parameter<std::string> link_pairs{
    {.key = "pairs",
     .kind = Kind::name,
     .help = "",
     .options = fixed_options({{"all", ""}, {"in-order", ""}})}};

int line_of(const YAML::Node& node) {
  return node.Mark().line + 1;
}

/// A map's entries by key.
class Fields {
 public:
  Fields(const YamlSource& source, const YAML::Node& map, const std::vector<std::string>& known)
      : origin_(source.origin(map)) {
    for (const YamlSource::Entry& entry : source.entries(map)) {
      if (std::ranges::count(known, entry.key) == 0) {
        throw InputError(entry.origin, unknown_name("key", entry.key, known));
      }
      entries_.emplace(entry.key, entry);
    }
  }

  bool has(const std::string& key) const { return entries_.contains(key); }
  const YAML::Node& operator[](const std::string& key) const {
    if (!has(key)) throw InputError(origin_, fmt::format("'{}' is missing; add it", key));
    const YamlSource::Entry& entry = entries_.at(key);
    if (entry.value.IsNull()) throw InputError(entry.origin, key + ": has no value; give one");
    return entry.value;
  }
  template <class T>
  std::optional<T> find(const std::string& key, const Parameter<T>& form) const {
    if (!has(key)) return std::nullopt;
    const YAML::Node& value = (*this)[key];
    try {
      if (!value.IsScalar()) throw InputError("takes one value");
      return std::get<T>(form.parse(value.Scalar()));
    } catch (const InputError& error) {
      throw InputError(entries_.at(key).origin, fmt::format("{}: {}", key, error.what()));
    }
  }

 private:
  Origin origin_;
  std::map<std::string, YamlSource::Entry> entries_;
};

class YamlFabric {
 public:
  YamlFabric(const YamlSource& source, const Settings& settings, Wiring& wiring)
      : source_(&source),
        settings_(&settings),
        wiring_(&wiring),
        top_(source, source.root(), {"hosts", "switches", "links", "bandwidth", "latency"}) {}

  void read() {
    for (const auto& [name, line] : names_in(top_["hosts"])) wiring_->add(name, true, line);
    for (const auto& [name, line] : names_in(top_["switches"])) wiring_->add(name, false, line);
    const YAML::Node& links = top_["links"];
    if (!links.IsSequence()) refuse_link(links);
    for (const YAML::Node& link : links) read_link(link);
    for (const std::string& key : {keys::bandwidth.key, keys::latency.key}) {
      if (settings_->given(*find_scenario_key(key)) && !used_keys_.contains(key)) {
        wiring_->warn(fmt::format("its links have their own, so {} has no effect", key));
      }
    }
  }

 private:
  [[noreturn]] void refuse_link(const YAML::Node& node) const {
    wiring_->refuse(line_of(node),
                    "write each link as an item such as '- {from: leaf0, to: spine0}'");
  }

  std::vector<std::pair<std::string, int>> names_in(const YAML::Node& node) const {
    std::vector<std::pair<std::string, int>> names;
    const auto add = [&](const YAML::Node& item) {
      if (!item.IsScalar() || std::ssize(names) > max_cables) {
        wiring_->refuse(line_of(item), "give names such as node[01-04], or a list of such");
      }
      for (std::string& name : wiring_->expand(item.Scalar(), line_of(item))) {
        names.emplace_back(std::move(name), line_of(item));
      }
    };
    if (!node.IsSequence() || node.size() == 0) add(node);
    for (const YAML::Node& item : node) add(item);
    return names;
  }

  std::vector<int> nodes_in(const YAML::Node& list) const {
    std::vector<int> nodes;
    for (const auto& [name, line] : names_in(list)) {
      if (const std::optional<int> node = wiring_->find(name)) {
        nodes.push_back(*node);
        continue;
      }
      std::vector<std::string> known;
      for (const Wiring::Node& each : wiring_->nodes()) known.push_back(each.name);
      wiring_->refuse(line,
                      fmt::format("'{}' is not among the hosts or switches; list it there, or "
                                  "did you mean '{}'?",
                                  name, nearest(name, known)));
    }
    return nodes;
  }

  /// The link's own, else the file's, else the scenario's.
  template <class T>
  T inherited(const Fields& link, const std::string& name, const Key<T>& key) {
    const std::optional<T> of_file = top_.find(name, key);
    if (const std::optional<T> own = link.find(name, key)) return *own;
    if (!of_file) used_keys_.insert(key.key);
    return of_file.value_or((*settings_)[key]);
  }

  int tier_of(const Fields& link, int line) {
    Wiring::Tier tier{link.has("tier") ? link["tier"].Scalar() : "",
                      link.find("global", link_is_global).value_or(false)};
    const auto is_plain = [](char letter) { return letter == ' ' || is_name_character(letter); };
    if (link.has("tier") && (tier.name.empty() || !std::ranges::all_of(tier.name, is_plain))) {
      wiring_->refuse(line, "tier: give a few plain words, such as 'links between sites'");
    }
    if (tier.global && tier.name.empty()) tier.name = "global links";
    return wiring_->index_of(tier, line);
  }

  void read_link(const YAML::Node& node) {
    if (!node.IsMap()) refuse_link(node);
    const Fields link(
        *source_, node,
        {"from", "to", "pairs", "cables", "bandwidth", "latency", "length", "tier", "global"});
    const std::vector<int> from = nodes_in(link["from"]);
    const std::vector<int> to = nodes_in(link["to"]);
    const Wiring::Cables like{
        .from = 0,
        .to = 0,
        .count = static_cast<int>(link.find("cables", link_cables).value_or(1)),
        .rate = inherited(link, "bandwidth", keys::bandwidth),
        .latency = inherited(link, "latency", keys::latency) +
                   parse_time(link.find("length", link_length).value_or("0")),
        .line = line_of(node),
        .tier = tier_of(link, line_of(node))};
    if (link.find("pairs", link_pairs) == "in-order") {
      connect_in_order(from, to, like);
    } else {
      connect_all(from, to, like);
    }
  }

  void connect(int from, int to, Wiring::Cables cables) {
    if (cables.tier != 0 && (wiring_->nodes()[from].is_host || wiring_->nodes()[to].is_host)) {
      wiring_->refuse(cables.line,
                      "'tier' and 'global' are for links between switches; remove them");
    }
    cables.from = from;
    cables.to = to;
    wiring_->connect(cables);
  }

  /// The same list on both sides is a full mesh, with each pair joined once.
  void connect_all(const std::vector<int>& from, const std::vector<int>& to,
                   const Wiring::Cables& like) {
    const bool is_mesh = from == to && from.size() > 1;
    for (std::size_t i = 0; i < from.size(); ++i) {
      for (std::size_t j = is_mesh ? i + 1 : 0; j < to.size(); ++j) connect(from[i], to[j], like);
    }
  }

  void connect_in_order(const std::vector<int>& from, const std::vector<int>& to,
                        const Wiring::Cables& like) {
    const std::size_t pairs = std::max(from.size(), to.size());
    if (pairs % from.size() != 0 || pairs % to.size() != 0) {
      wiring_->refuse(like.line, fmt::format("in-order cannot share {} names evenly with {}; give "
                                             "the rest a link of their own",
                                             from.size(), to.size()));
    }
    for (std::size_t i = 0; i < pairs; ++i) {
      connect(from[i * from.size() / pairs], to[i * to.size() / pairs], like);
    }
  }

  const YamlSource* source_;
  const Settings* settings_;
  Wiring* wiring_;
  Fields top_;
  std::set<std::string> used_keys_;
};

YamlSource parsed_fabric(const std::filesystem::path& file) {
  try {
    return YamlSource::from_file(file, {}, {.mib = 32, .nodes = 2'000'000});
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find("flow not found") == std::string_view::npos) throw;
    throw InputError(fmt::format("{}. Inside {{ }} or [ ], a range needs quotes: \"node[01-04]\"",
                                 error.what()));
  }
}

}  // namespace

void read_yaml_fabric(const std::filesystem::path& file, const Settings& settings, Wiring& wiring) {
  const YamlSource source = parsed_fabric(file);
  if (!source.root().IsMap()) {
    wiring.refuse(0, fmt::format("this is no fabric; {}", fabric_formats));
  }
  YamlFabric(source, settings, wiring).read();
}

}  // namespace collsim
