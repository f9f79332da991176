#pragma once

#include "sim/shortcuts/stage.hpp"

namespace collsim {

/// Records what the ranks of the first cell do in a call, and compares each other cell with that. A
/// cell is a host, or a few in a row where those differ among themselves.
class CellPrograms {
 public:
  /// A rank's connection to or from another host, as the first cell has it.
  struct End {
    int local_index;
    int peer;
    int tag;
    bool is_send;
    /// Counted within their cells.
    std::pair<int, int> nics;
    Count messages = 0;
  };
  struct Traffic {
    std::int64_t messages = 0;
    Bytes bytes;
  };

  CellPrograms(const Seating& seating, const Script& script, const Group& world,
               int hosts_per_cell);
  ~CellPrograms();

  bool is_like_first(int cell);
  /// Some hosts cut a message or a reduction in two, as where the vector wraps. This is the most
  /// that the fixed costs of those pieces can add to the call.
  Time cost_of_cuts() const;

  std::vector<End> ends;
  /// By cell, then end.
  std::vector<int> peers;
  /// Of the cells so far.
  Traffic traffic;

 private:
  class Follower;

  enum class Kind : std::uint8_t { none, send, receive, work };
  /// Pieces in a row count as one operation.
  struct Operation {
    Kind kind = Kind::none;
    int tag = 0;
    /// A world rank, or the sources of a reduction.
    int peer = 0;
    /// The place in the host of the rank whose NIC it uses, or -1.
    int rail = -1;
    Count weight = 0;
    Count count = 0;
    /// 0 outside a kernel.
    int channels = 0;
    int pieces = 1;
    /// In the first cell's program: its end, or -1. And the most pieces that any cell has more or
    /// fewer, of this work or of the sends up to this one.
    int end = -1;
    int other_pieces = 0;
  };
  /// All that an algorithm's operations depend on, within a host or along a rail.
  struct Arguments {
    const void* choice = nullptr;
    Collective collective{};
    std::array<Count, 3> counts{};
    bool in_place = false;
    int tag = 0;
    bool is_along_rail = false;

    bool operator==(const Arguments&) const = default;
  };
  /// An algorithm that another runs on all ranks of a host or a rail. One that was seen before need
  /// not be run again: inside a host on the first cell, and along a rail earlier on the same host.
  struct Part {
    Arguments arguments;
    int local_index = 0;
    std::size_t first = 0;
    std::size_t end = 0;
    Traffic traffic{};
    /// The first part with the same arguments, and its ends with those of this one.
    std::size_t twin = 0;
    std::vector<std::pair<int, int>> twin_ends{};
    /// On the cell that is being compared.
    Arguments own_arguments{};
    Traffic own_traffic{};
  };

  void follow(int cell);
  void add(const Operation& operation, const Protocol* protocol);
  void flush();
  void record(Operation operation);
  void compare(const Operation& operation);
  std::optional<Arguments> arguments_of(const Comm& comm, Collective collective,
                                        const Call& call) const;
  void run_part(const Comm& comm, Collective collective, const Call& call, Count weight);
  void record_part(const Arguments& arguments, std::size_t first, const Traffic& added);
  bool skip_part(Part& part, const Arguments& arguments);
  bool is_local(int rank) const { return rank / per_host_ == rank_ / per_host_; }

  const Seating* seating_;
  const Script* script_;
  const Group* world_;
  int per_host_;
  int per_cell_;
  /// Of all the first cell's ranks, and where each rank's end.
  std::vector<Operation> operations_;
  std::vector<std::size_t> ends_of_ranks_;
  std::vector<Part> parts_;
  /// Of receives and of sends.
  std::array<FlatMap<int>, 2> end_of_;
  /// One for each depth of algorithms inside algorithms.
  std::vector<std::unique_ptr<Follower>> followers_;
  std::size_t depth_ = 0;
  bool is_in_part_ = false;

  bool differs_ = false;
  int cell_ = 0;
  int rank_ = 0;
  std::size_t next_ = 0;
  std::size_t next_part_ = 0;
  int cut_sends_ = 0;
  Operation open_;
  std::pair<int, int> open_nics_;
  /// Of the rank: the elements of its operations, and how far they differ from the first cell's.
  Count elements_ = 0;
  Count surplus_ = 0;
};

}  // namespace collsim
