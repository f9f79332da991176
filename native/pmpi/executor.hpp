#pragma once

#include <array>

#include "native/communicator.hpp"

namespace collsim::native {

/// What runs our collectives for one group of ranks, and what its races have shown. Making one
/// takes about a millisecond, far longer than making a communicator. So executors outlive
/// communicators, in a pool from which any communicator with the same ranks in the same order may
/// borrow.
class Executor {
 public:
  enum class Verdict : std::uint8_t { open, ours, theirs };

  struct Loan {
    std::shared_ptr<Executor> executor;
    /// The communicator should keep it until it is freed, and not give it back after one call.
    bool keep = false;
  };

  /// Collective. Takes one that is idle on every rank, or makes one.
  static Loan borrow(MPI_Comm comm);
  /// Every rank gives it back at the same point of the communicator's calls.
  static void give_back(std::shared_ptr<Executor> executor);
  /// After MPI_Finalize, whose callbacks may still run collectives.
  static void close_all();

  /// Collective.
  explicit Executor(MPI_Comm comm);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  Communicator& ours() { return *ours_; }
  /// Without it, it is no faster than the MPI library, and serves only to give the same bits.
  bool has_shared_memory() const { return has_shared_memory_; }
  bool may_meet_devices() const { return may_meet_devices_; }
  /// One for each collective and power of two of size.
  Verdict& verdict(Collective collective, Count bytes);

 private:
  static constexpr int size_classes = 24;
  static constexpr int collectives = 9;

  bool serves(MPI_Group group) const;

  std::unique_ptr<Communicator> ours_;
  MPI_Group group_ = MPI_GROUP_NULL;
  /// The same on every rank, and unique in the group. It counts from 1.
  std::int64_t serial_ = 0;
  bool is_pooled_ = false;
  bool has_shared_memory_ = false;
  bool may_meet_devices_ = false;
  std::array<std::array<Verdict, size_classes>, collectives> verdicts_{};
};

}  // namespace collsim::native
