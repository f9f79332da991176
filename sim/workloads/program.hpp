#pragma once

#include <map>

#include "algorithms/algorithm.hpp"
#include "models/hosts/host_keys.hpp"

namespace collsim {

/// One step of a workload, as the graphs that its ranks work through. An edge orders two nodes on
/// one rank; ranks wait for each other only inside calls.
struct Program {
  using NodeIndex = std::uint32_t;
  static constexpr int outside = -1;

  /// What a name in the results stands for. A collective's calls run in order on connections of
  /// their own, and beside those of other operations.
  struct Operation {
    std::string name;
    /// Each makes the calls by itself. Other ranks pass the operation's nodes at once.
    std::vector<std::vector<int>> groups{};
    /// None for compute.
    std::optional<Collective> collective{};
    Bytes element_size{1};
    std::optional<Choice> algorithm{};
    bool on_cpu = false;
    /// The first of each pair sends to the second, and gets nothing back.
    bool is_one_way = false;
    /// Inside a host, one simulated call may stand for all that are like it.
    bool repeats_itself = false;
    /// By rank: its group or `outside`.
    std::vector<int> group_of{};
  };
  struct Call {
    int operation;
    Count count;
  };
  struct Node {
    int operation = 0;
    int call = -1;  ///< indexes `calls`; negative for compute
    Time compute{};
    /// Pieces of one computation share a draw of the jitter.
    std::uint32_t draw = 0;
    std::uint16_t needs = 0;
    std::vector<NodeIndex> next{};
  };
  /// Equally many consecutive ranks have each role.
  using Role = std::vector<Node>;

  const Role& role_of(int rank) const { return roles[rank / (ranks / roles.size())]; }
  Bytes largest_call() const;

  int ranks = 0;
  std::vector<Operation> operations;
  std::vector<Call> calls;
  std::vector<Role> roles;
  double jitter = 0;
  /// By rank: what its compute times are multiplied by.
  std::vector<double> slowness;
  /// For the heading of a table.
  std::vector<std::string> facts;
};

/// Adds to a program, and refuses one that grows too large to simulate.
class ProgramBuilder {
 public:
  using NodeIndex = Program::NodeIndex;

  /// A refusal points at `origin`.
  ProgramBuilder(int ranks, int roles, Origin origin);

  int add_operation(Program::Operation operation);
  /// The nodes that follow are of the next role.
  void begin_role();
  NodeIndex add_compute(int operation, Time time, std::uint32_t draw);
  /// It follows the operation's previous call.
  NodeIndex add_call(int operation, Count count);
  void order(NodeIndex first, NodeIndex second);

  Program program;

 private:
  NodeIndex add_node(Program::Node node);

  Origin origin_;
  std::size_t ranks_per_role_;
  std::size_t nodes_ = 0;
  std::map<std::pair<int, Count>, int> call_numbers_;
  std::map<int, NodeIndex> last_calls_;
};

/// Groups of `size` members that lie `stride` apart. `size * stride` must divide their number.
std::vector<std::vector<int>> strided_groups(const std::vector<int>& members, int size, int stride);
/// Throws an InputError for a rank that the job does not have.
std::vector<int> listed_ranks(const Settings& settings, const Key<std::string>& key, int ranks);

/// The ranks that the short form needs, if it fixes them.
std::optional<std::int64_t> ranks_of_model(const Settings& settings);
/// These throw an InputError for a workload that contradicts itself or the job.
Program read_workload(const Settings& settings, int ranks, const HostSpec& host);
Program read_long_form(const Settings& settings, int ranks, const HostSpec& host);
Program read_short_form(const Settings& settings, int ranks, const HostSpec& host);

}  // namespace collsim
