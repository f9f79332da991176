#pragma once

#include <set>

#include "sim/importers/traces/smpi_notes.hpp"

namespace collsim::smpi {

inline constexpr std::string_view advice_on_notes =
    "Link the program with collsim's scenarios/traces/smpi_notes.c, so that SMPI records its "
    "communicators, its derived datatypes and every MPI_Sendrecv";

/// What the readers of a trace's ranks share.
struct Program {
  int ranks = 0;
  double flops = 0;
  Communicators communicators;
  std::size_t events = 0;
  bool has_notes = false;
  /// Warnings.
  std::set<std::string> doubts{};
};

/// Turns one rank's MPI calls into events. Every function throws an InputError with the line.
class RankReader {
 public:
  RankReader(Program& program, int rank, std::string file);

  /// An action's name and its arguments.
  void read(std::span<const std::string_view> words, std::uint32_t line);
  RecordedJob::Rank finish();

 private:
  /// Sender, receiver and tag, as a wait names them. All collectives share one.
  using RequestKey = std::tuple<std::int64_t, std::int64_t, std::int64_t>;
  struct Request {
    RequestKey key;
    std::vector<NodeIndex> events;
    /// A request that is tested and never waited for has ended by its last test.
    std::optional<NodeIndex> last_test{};
  };

  [[noreturn]] void refuse(const std::string& cause) const;
  double number(std::size_t argument, double least, double most) const;
  std::int64_t whole(std::size_t argument, std::int64_t least, std::int64_t most) const;
  int size() const { return static_cast<int>(communicator_->members.size()); }
  /// Of a rank of the job, among the call's members in rising order.
  int place_of(int rank) const;
  void require_arguments(std::size_t count) const;
  /// As a rank of the job.
  int root(std::size_t argument) const;
  std::size_t place_after_counts() const;
  std::int64_t type_size(std::size_t argument);
  std::uint8_t element_size(std::size_t type);
  std::int64_t bytes(std::size_t count, std::size_t type);

  NodeIndex add(RecordedJob::Event event);
  NodeIndex add_message(RecordedJob::Kind kind, std::int64_t peer, std::int64_t tag,
                        std::int64_t size);
  void wait_for(const std::vector<NodeIndex>& events);
  void compute(double seconds);
  void end(const RequestKey& key, std::vector<NodeIndex> events, bool blocks);
  void complete(std::uint64_t request, bool by_its_test);
  void complete_oldest(std::int64_t count);

  void read_call(const std::string& action, std::string_view as_written);
  bool read_note(const std::string& action);
  bool read_completion(const std::string& action);
  bool read_message(const std::string& action);
  std::optional<std::vector<NodeIndex>> start_collective(std::string_view action);
  /// From `counts` arguments, which begin at `first` and each stand for `times` blocks.
  void size_call(RecordedJob::Event& call, Collective collective, std::size_t type,
                 std::size_t first, std::size_t counts = 1, std::int64_t times = 1);
  std::optional<RecordedJob::Event> call_of(std::string_view action);
  std::vector<NodeIndex> start_star(bool gathers, bool has_counts);
  void scan();

  Program* program_;
  RecordedJob::Rank rank_;
  std::span<const std::string_view> arguments_;
  std::uint32_t line_ = 0;
  /// What the rank's next action follows.
  NodeIndex last_ = 0;
  bool has_ended_ = false;
  bool has_notes_ = false;
  /// For the next call.
  std::vector<Note> noted_members_;
  std::optional<int> noted_type_size_;
  /// Of the collective that is being read.
  const Communicator* communicator_ = nullptr;
  /// In the order of their starts.
  std::map<std::uint64_t, Request> requests_;
  std::set<std::pair<RequestKey, std::uint64_t>> by_key_;
  std::set<std::uint64_t> tested_;
  std::uint64_t started_ = 0;
};

}  // namespace collsim::smpi
