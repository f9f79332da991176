#pragma once

#include <unordered_map>

#include "topologies/files/fabric_file.hpp"

namespace collsim {

/// What a file says of a fabric, before any check of the whole.
class Wiring {
 public:
  struct Node {
    std::string name;
    bool is_host;
    int line;
    bool is_nameless = false;  ///< so that it goes by an address
  };
  struct Tier {
    std::string name;     ///< empty if it is to follow from the switches' places
    bool global = false;  ///< routes cross as few of these links as they can

    bool operator==(const Tier&) const = default;
  };
  /// Like cables between two nodes. A host's NICs are its cables, in the order given.
  struct Cables {
    int from;
    int to;
    int count;
    Rate rate;
    Time latency;
    int line;
    int tier = 0;
  };

  explicit Wiring(std::string file) : file_(std::move(file)) {}

  /// Both refuse what no fabric can have.
  int add(const std::string& name, bool is_host, int line);
  void connect(Cables cables);
  void mark_nameless(int node) { nodes_[node].is_nameless = true; }
  /// Hosts that may share an NVLink domain.
  void add_block(std::vector<std::string> hosts) { blocks_.push_back(std::move(hosts)); }
  /// For Cables::tier.
  int index_of(const Tier& tier, int line);
  /// As it is compared: without regard to letter case, and with `_` as `-`.
  std::optional<int> find(std::string_view name) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Cables>& cables() const { return cables_; }
  const std::vector<Tier>& tiers() const { return tiers_; }
  const std::vector<std::vector<std::string>>& blocks() const { return blocks_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Line 0 means the whole file.
  [[noreturn]] void refuse(int line, const std::string& cause_and_fix) const;
  void warn(const std::string& message) { warnings_.push_back(file_ + ": " + message); }
  /// expand_hostlist, with this file's line in its errors.
  std::vector<std::string> expand(std::string_view hostlist, int line) const;

 private:
  std::string file_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string, int> ids_;
  std::vector<Cables> cables_;
  std::int64_t cable_count_ = 0;
  std::vector<Tier> tiers_{{}};
  std::vector<std::vector<std::string>> blocks_;
  std::vector<std::string> warnings_;
};

/// A file's lines, without their ends and the blanks around them. The first is line 1.
using FileLines = std::vector<std::string>;

/// Names go into drawings, traces and commands, so they are plain.
bool is_name_character(char letter);

/// Ends a refusal.
inline constexpr std::string_view fabric_formats =
    "give YAML with 'hosts', 'switches' and 'links', Slurm's topology.conf or topology.yaml, a "
    "SimGrid platform, or the output of `scontrol show topology` or `ibnetdiscover`";

// Each reader takes from the scenario what its format does not say.
void read_yaml_fabric(const std::filesystem::path& file, const Settings& settings, Wiring& wiring);
void read_slurm_topology(const FileLines& lines, const Settings& settings, Wiring& wiring);
void read_slurm_yaml(const std::filesystem::path& file, const Settings& settings, Wiring& wiring);
void read_ibnetdiscover(const FileLines& lines, const Settings& settings, Wiring& wiring);
bool is_slurm_line(std::string_view line);
bool is_slurm_yaml_line(std::string_view line);
bool is_ibnetdiscover_line(std::string_view line);

/// The hosts' layer declares it.
inline constexpr std::string_view nvlink_domain_key = "host.nvlink_domain";
/// Whether the user wrote it, rather than a preset.
bool stated_nvlink_domain(const Settings& settings);

/// Chooses the hosts and their NICs, and checks that all can reach each other. `summary` lacks the
/// file's name.
FileFabric assemble(Wiring wiring, const Settings& settings);

namespace keys {
extern const Key<std::string> included_hosts;
extern const Key<std::int64_t> slurm_cables;
}  // namespace keys

}  // namespace collsim
