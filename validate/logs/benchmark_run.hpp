#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace collsim {

/// Something that a log states, and that bears on the run's health.
struct Sign {
  enum class Kind : std::uint8_t {
    sockets,
    gpudirect_off,
    few_nics,     ///< NCCL lists `count` NICs on a host, which may or may not be too few
    slow_path,    ///< a setting or a choice of NCCL's that would explain a low speed
    warning,      ///< NCCL's own, which a healthy run may have too
    without_mpi,  ///< the run is one of several that were meant to be one
  };

  Kind kind;
  int line = 0;
  std::string host{};  ///< that printed it, if the line says
  std::string text{};
  int count = 0;
};

/// Why a run did not finish.
struct Failure {
  /// Such as "it was to reach 1GiB and stopped after 32KiB".
  std::string text;
  /// The host at fault, if the log settles that. One that reports a network error need not be.
  std::string host{};
  /// Hosts that only report the loss of a peer, which may be any host of the run.
  std::set<std::string> witnesses{};
};

/// One start of a benchmark. Its measurements point to it, and one that failed may have none.
struct BenchmarkRun {
  std::string file;
  int line = 0;
  /// In natural order. Empty where the log does not tell them apart.
  std::vector<std::string> hosts{};
  std::set<std::string> gpus{};
  /// The one NIC or GPU that it used on every host, such as "NIC mlx5_3"; or empty.
  std::string rail{};
  /// NCCL's name for it, such as IB, Socket or AWS Libfabric; or empty.
  std::string network{};
  std::vector<Sign> signs{};
  std::optional<Failure> failure{};

  void add_hosts(const std::vector<std::string>& more);
  /// Because it was told to.
  bool uses_one_nic() const { return rail.starts_with("NIC"); }
  std::string source() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
};

using BenchmarkRuns = std::vector<std::shared_ptr<const BenchmarkRun>>;

}  // namespace collsim
