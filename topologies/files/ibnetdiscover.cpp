// Reads what ibnetdiscover prints: a record for each switch and adapter, with a line for each port.
//
//   Switch  40 "S-0002c90300a1b2c0"  # "MF0;leaf01:MQM8700/U1" enhanced port 0 lid 1 lmc 0
//   [1]  "H-0002c90300d4e5f0"[1](2c90300d4e5f0)  # "node01 mlx5_0" lid 5 4xHDR

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include "topologies/files/wiring.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

constexpr auto not_found = std::string_view::npos;

/// The first text in quotes, and what follows it.
std::pair<std::string_view, std::string_view> first_quoted(std::string_view text) {
  const std::size_t open = text.find('"');
  const std::size_t close = open == not_found ? open : text.find('"', open + 1);
  if (close == not_found) return {};
  return {text.substr(open + 1, close - open - 1), text.substr(close + 1)};
}

/// The number of a leading "[12]", or 0.
int port_number(std::string_view text) {
  int port = 0;
  if (text.starts_with('[')) std::from_chars(text.begin() + 1, text.end(), port);
  return port;
}

/// What a link such as "4xHDR" leaves for packets after its line code.
std::optional<Rate> rate_in(std::string_view comment) {
  static const std::map<std::string, double> gbps_of_lane{
      {"sdr", 2},  {"ddr", 4},  {"qdr", 8},   {"fdr10", 10}, {"fdr", 14.0625 * 64 / 66},
      {"edr", 25}, {"hdr", 50}, {"ndr", 100}, {"xdr", 200}};
  std::istringstream words(lower_case(comment.substr(comment.rfind('"') + 1)));
  for (std::string word; words >> word;) {
    int lanes = 0;
    std::from_chars(word.data(), word.data() + word.size(), lanes);
    const auto lane = gbps_of_lane.find(word.substr(word.find('x') + 1));
    if (lanes > 0 && lane != gbps_of_lane.end()) return Rate::from_gbps(lanes * lane->second);
  }
  return std::nullopt;
}

std::string as_plain_name(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    const bool is_kept = is_name_character(letter) && letter != '-';
    if (is_kept || (!name.empty() && !name.ends_with('-'))) name += is_kept ? letter : '-';
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

/// Until a host's driver writes "HOST ADAPTER" there, an adapter describes only its make.
bool names_no_host(const std::string& description) {
  const std::string text = lower_case(description);
  return as_plain_name(text.substr(0, text.find(' '))).empty() || text.starts_with("localhost") ||
         std::ranges::any_of(std::array{"mellanox", "nvidia ", "connectx", "qlogic", "infiniband"},
                             [&text](const char* make) { return text.find(make) != not_found; });
}

class IbDump {
 public:
  IbDump(const Settings& settings, Wiring& wiring) : settings_(&settings), wiring_(&wiring) {}

  void read_line(std::string_view text, int line) {
    if (text.empty() || text[0] == '#') return;
    const std::string word = lower_case(text.substr(0, text.find_first_of(" \t=")));
    if (word == "sw" || (word == "ca" && text.find(" 0x") < text.find('"'))) {
      wiring_->refuse(line, "this is a list of ports or nodes; run ibnetdiscover without options");
    }
    if (is_ibnetdiscover_line(text)) {
      read_record(word, text, line);
    } else if (text[0] == '[') {
      read_port(text, line);
    } else if (!word.ends_with("guid") && !word.ends_with("chassis") && word != "vendid" &&
               word != "devid" && word != "hostname:") {
      strange_lines_.push_back(line);
    }
  }

  void finish() {
    for (const auto& [id, device] : devices_) check_ports(id, device);
    add_hosts();
    add_switches();
    for (const Device* device : in_order_) {
      for (const auto& [number, port] : device->ports) connect(*device, number, port);
    }
    warn_of_gaps();
  }

 private:
  enum class Sort : std::uint8_t { a_switch, adapter, router };
  struct Port {
    std::string peer;
    int peer_port;
    std::optional<Rate> rate;
    int line;
  };
  struct Device {
    Sort sort;
    std::string id;
    std::string description;
    int line;
    std::map<int, Port> ports{};
    std::string name{};  ///< of the switch, or of the adapter's host
    int node = -1;       ///< in the wiring, unless it is left out
  };

  void read_record(const std::string& word, std::string_view text, int line) {
    const auto [id, rest] = first_quoted(text);
    if (id.empty()) wiring_->refuse(line, "the record has no name in quotes; is the line whole?");
    Device device{Sort::adapter, std::string(id), std::string(trim(first_quoted(rest).first)),
                  line};
    if (word == "switch") device.sort = Sort::a_switch;
    if (word == "rt") device.sort = Sort::router;
    const auto [known, fresh] = devices_.emplace(device.id, device);
    if (!fresh) {
      wiring_->refuse(line,
                      fmt::format("{} has a record already (line {}); keep one dump in a file", id,
                                  known->second.line));
    }
    current_ = &known->second;
  }

  void read_port(std::string_view text, int line) {
    const auto [peer, rest] = first_quoted(text);
    const Port port{std::string(peer), port_number(trim(rest)), rate_in(rest), line};
    if (current_ == nullptr || port_number(text) <= 0 || port.peer_port <= 0) {
      wiring_->refuse(line,
                      "a port's line follows its Switch or Ca line and reads [PORT] "
                      "\"PEER\"[PORT]; is the dump whole?");
    }
    if (!current_->ports.emplace(port_number(text), port).second) {
      wiring_->refuse(line, fmt::format("{} has this port twice; is a Switch or Ca line missing?",
                                        current_->id));
    }
  }

  /// Each cable appears at both its ends.
  void check_ports(const std::string& id, const Device& device) const {
    for (const auto& [number, port] : device.ports) {
      const auto peer = devices_.find(port.peer);
      if (peer == devices_.end()) {
        wiring_->refuse(port.line, fmt::format("this port leads to {}, which has no record; is the "
                                               "dump cut short? Run ibnetdiscover again",
                                               port.peer));
      }
      const auto back = peer->second.ports.find(port.peer_port);
      if (back == peer->second.ports.end() || back->second.peer != id ||
          back->second.peer_port != number) {
        wiring_->refuse(port.line,
                        fmt::format("this port leads to port {} of {} (line {}), which does "
                                    "not lead back; to remove a cable, remove both its lines",
                                    port.peer_port, port.peer, peer->second.line));
      }
    }
  }

  std::vector<Device*> all_of(Sort sort) {
    std::vector<Device*> found;
    for (auto& [id, device] : devices_) {
      // SHARP's aggregation nodes are part of their switches.
      const bool is_sharp = lower_case(device.description).find("aggregation node") != not_found;
      if (device.sort == sort && !is_sharp) found.push_back(&device);
    }
    return found;
  }

  /// The order of discovery depends on where it started, so names decide.
  void add_in_order(std::vector<Device*> devices, bool are_hosts) {
    std::ranges::stable_sort(devices, in_natural_order, &Device::description);
    std::ranges::stable_sort(devices, in_natural_order, &Device::name);
    for (Device* device : devices) {
      const std::optional<int> host = are_hosts ? wiring_->find(device->name) : std::nullopt;
      device->node = host ? *host : wiring_->add(device->name, are_hosts, device->line);
      in_order_.push_back(device);
    }
  }

  /// Two adapters with one description are on two machines of the same name.
  void add_hosts() {
    const std::vector<Device*> adapters = all_of(Sort::adapter);
    std::map<std::string, int> uses;
    for (const Device* adapter : adapters) ++uses[adapter->description];
    for (Device* adapter : adapters) {
      const std::string& description = adapter->description;
      const bool is_nameless = names_no_host(description) || uses[description] > 1;
      nameless_ += static_cast<int>(is_nameless);
      adapter->name =
          as_plain_name(is_nameless ? adapter->id : description.substr(0, description.find(' ')));
    }
    add_in_order(adapters, true);
    for (const Device* adapter : adapters) {
      if (adapter->name == as_plain_name(adapter->id)) wiring_->mark_nameless(adapter->node);
    }
  }

  /// "MF0;leaf01:MQM8700/U1" becomes leaf01. The chips of a chassis share that, and need the rest.
  void add_switches() {
    const std::vector<Device*> switches = all_of(Sort::a_switch);
    const auto names_for = [](const Device& device) {
      const std::string text = device.description.substr(device.description.find(';') + 1);
      const std::string brief = as_plain_name(text.substr(0, text.find(':')));
      const std::string full = as_plain_name(text);
      return full == brief ? std::vector{brief} : std::vector{brief, full};
    };
    std::map<std::string, int> uses;
    for (const Device* each : switches) {
      for (const std::string& name : names_for(*each)) ++uses[canonical_name(name)];
    }
    for (Device* each : switches) {
      const std::vector<std::string> names = names_for(*each);
      const auto free = std::ranges::find_if(names, [&](const std::string& name) {
        return !name.empty() && uses[canonical_name(name)] == 1 && !wiring_->find(name);
      });
      each->name = free == names.end() ? as_plain_name(each->id) : *free;
    }
    add_in_order(switches, false);
  }

  void connect(const Device& device, int number, const Port& port) {
    const Device& peer = devices_.at(port.peer);
    if (peer.node < 0 || (device.sort == Sort::a_switch && peer.node < device.node)) return;
    if (device.sort == Sort::a_switch && peer.node == device.node) {
      loops_ += static_cast<int>(number < port.peer_port);
      return;
    }
    const std::optional<Rate> rate = port.rate ? port.rate : peer.ports.at(port.peer_port).rate;
    without_rate_ += static_cast<int>(!rate);
    wiring_->connect({device.node, peer.node, 1, rate.value_or(rate_), latency_, port.line});
  }

  void warn_of_gaps() {
    if (!strange_lines_.empty()) {
      wiring_->warn(
          fmt::format("skipped {} that ibnetdiscover's format does not have, from line {} on",
                      counted(strange_lines_.size(), "line"), strange_lines_[0]));
    }
    if (nameless_ > 0) {
      wiring_->warn(fmt::format("found no host's name on {}, so each is taken as a host of its own",
                                counted(nameless_, "adapter")));
    }
    if (const std::size_t routers = all_of(Sort::router).size(); routers > 0) {
      wiring_->warn(fmt::format("leaving out {} to other subnets", counted(routers, "router")));
    }
    if (loops_ > 0)
      wiring_->warn(
          fmt::format("leaving out {} from a switch to itself", counted(loops_, "cable")));
    if (without_rate_ > 0) {
      wiring_->warn(fmt::format("found no rate such as 4xHDR on {}; using fabric.bandwidth, {}",
                                counted(without_rate_, "cable"), rounded_text(rate_)));
    } else if (settings_->given(keys::bandwidth)) {
      wiring_->warn("its links have their own, so fabric.bandwidth has no effect");
    }
  }

  const Settings* settings_;
  Wiring* wiring_;
  Rate rate_ = (*settings_)[keys::bandwidth];
  Time latency_ = (*settings_)[keys::latency];
  std::map<std::string, Device> devices_;
  Device* current_ = nullptr;
  std::vector<const Device*> in_order_;
  std::vector<int> strange_lines_;
  int nameless_ = 0;
  int loops_ = 0;
  int without_rate_ = 0;
};

}  // namespace

bool is_ibnetdiscover_line(std::string_view line) {
  const std::string_view first = line.substr(0, line.find_first_of(" \t"));
  const std::string_view rest = trim(line.substr(first.size()));
  const std::string word = lower_case(first);
  // "Hca" is ibsim's spelling. "SW" and ':' are those of the lists that get a message of their own.
  return (word == "switch" || word == "ca" || word == "hca" || word == "rt" || word == "sw") &&
         rest.find_first_of("0123456789:") == 0;
}

void read_ibnetdiscover(const FileLines& lines, const Settings& settings, Wiring& wiring) {
  IbDump dump(settings, wiring);
  for (int line = 1; line <= std::ssize(lines); ++line) dump.read_line(lines[line - 1], line);
  dump.finish();
}

}  // namespace collsim
