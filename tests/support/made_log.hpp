#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

namespace collsim {

/// An allreduce of 512 MiB and 1 GiB, in the layout of nccl-tests' print code.
struct MadeLog {
  std::vector<std::string> hosts{"node1", "node2"};
  /// Two NICs of 200 Gb/s, one for each GPU, carry 50 GB/s.
  double busbw = 46;
  std::string messages{};
  int gpus = 2;
  int first_gpu = 0;
  std::string model = "NVIDIA A100-SXM4-80GB";
  double in_place_busbw = 0;  ///< 0 for the same

  std::string start() const {
    std::string text =
        "# nThread 1 nGpus 1 minBytes 536870912 maxBytes 1073741824 step: 2(factor) warmup iters: "
        "5 iters: 20 agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n";
    for (int rank = 0; rank < ranks(); ++rank) {
      const int gpu = first_gpu + (rank % gpus);
      text += fmt::format("#  Rank {:2} Group  0 Pid {} on {} device {} [0000:{}0:00] {}\n", rank,
                          100 + rank, hosts[rank / gpus], gpu, gpu + 1, model);
    }
    return text + messages;
  }
  static std::string header() {
    return "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
  }
  std::string row(std::int64_t size) const {
    const auto half = [&](double rate) {
      const double algbw = ranks() == 1 ? rate : rate * ranks() / (2 * (ranks() - 1));
      return fmt::format("{:.1f} {:.2f} {:.2f} 0", static_cast<double>(size) / algbw / 1e3, algbw,
                         ranks() == 1 ? 0 : rate);
    };
    return fmt::format("  {} {} float sum -1 {} {}\n", size, size / 4, half(busbw),
                       half(in_place_busbw > 0 ? in_place_busbw : busbw));
  }
  static std::string footer() {
    return "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 1\n#\n";
  }
  std::string text() const { return start() + header() + row(1 << 29) + row(1 << 30) + footer(); }
  int ranks() const { return static_cast<int>(hosts.size()) * gpus; }
};

}  // namespace collsim
