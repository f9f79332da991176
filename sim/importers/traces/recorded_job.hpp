#pragma once

#include <map>

#include "sim/importers/traces/trace_file.hpp"

namespace collsim {

/// A job as its ranks recorded it, each by itself. Nothing says yet that their accounts agree.
class RecordedJob {
 public:
  using Kind = JobGraph::Kind;
  static constexpr std::size_t most_events = 50'000'000;
  static constexpr std::int64_t most_bytes = std::int64_t{4} << 40;
  static constexpr double most_seconds = 86'400;
  /// An alltoall with a count for each peer takes memory for each pair.
  static constexpr int most_ranks_with_counts = 1024;
  static constexpr int everyone = 0;

  /// A computation, a collective, a send, a receive or a join.
  struct Event {
    Kind kind = Kind::join;
    Collective collective = Collective::barrier;
    /// A computation that only launches the GPU's work.
    bool on_cpu = false;
    std::uint8_t element_size = 1;
    std::uint16_t stream = 0;
    /// Picoseconds, or bytes: of a message, a collective's whole vector or an alltoall's input.
    std::int64_t amount = 0;
    /// A message's other rank, or the place of a collective's root in its group.
    int peer = 0;
    std::uint32_t tag = 0;
    int group = everyone;
    /// Its line, or what else finds it in the file.
    std::uint32_t place = 0;
    /// Of an alltoall, if the file has them: the bytes for each member.
    std::shared_ptr<const std::vector<std::int64_t>> split{};
  };
  struct Rank {
    NodeIndex add(Event event) {
      events.push_back(std::move(event));
      return events.size() - 1;
    }
    void order(NodeIndex first, NodeIndex second) { edges.emplace_back(first, second); }

    int number = 0;
    std::string file;
    /// The calls of a group are in the order in which they were made.
    std::vector<Event> events{};
    std::vector<std::pair<NodeIndex, NodeIndex>> edges{};
    Time arrival{};
  };

  /// `before_place` stands between a file and a place in it, such as ": node ".
  RecordedJob(std::string trace, int size, std::string before_place);

  /// Groups with the same members and different names are different communicators. No members
  /// stands for all. Throws an InputError unless they are distinct ranks of the job, `own` among
  /// them.
  int group_of(const std::string& name, std::vector<int> members, const Rank& own);
  /// Throws an InputError for a rank that is there already or beyond the job.
  void add(Rank rank);
  /// By rank: the recorded one that it copies. That is the nearest one below it, or the lowest.
  std::vector<int> stand_ins() const;
  std::string origin(const Rank& rank, std::uint32_t place) const;

  /// Gives the ranks that were not recorded a stand-in, with a warning. Throws an InputError where
  /// the ranks' calls differ, or cannot all end.
  TraceFile finish() const;

  const std::string path;
  const int world_size;
  std::map<int, Rank> ranks;
  /// Their members are in rising order.
  std::vector<std::vector<int>> groups;
  /// If a rank's collectives take turns on one stream.
  std::optional<std::uint16_t> stream_of_calls;

 private:
  std::string before_place_;
  std::map<std::pair<std::string, std::vector<int>>, int> group_numbers_;
  std::size_t events_ = 0;
};

}  // namespace collsim
