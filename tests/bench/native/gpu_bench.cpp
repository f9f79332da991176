// On a GPU: the fused kernel against the device's copy, the gain of fusion, and the size up to
// which staging through the CPU pays.
//
//     bench-gpu [RANKS]

#include "tests/bench/measure.hpp"
#include "tests/native/launch.hpp"

namespace collsim {
namespace {

int run(int ranks) {
  const Finished probe =
      launch(1, {program("collsim-native"), "probe", "--memory=cuda", "--format=csv"});
  if (const std::size_t at = probe.err.find("there is no usable CUDA device");
      at != std::string::npos) {
    fmt::print("Skipped: {}\n", lines_of(probe.err.substr(at)).front());
    return 0;
  }
  Targets targets;
  for (const Record& figure : csv_records(output_of(probe))) {
    const double value = std::stod(figure.at("value"));
    if (figure.at("name") == "gpu_fused_share_of_copy") {
      targets.at_least("The fused kernel's share of the copy bandwidth", value, 0.9);
    }
    if (figure.at("name") == "gpu_fusion_gain") targets.at_least("Four kernels over one", value, 1);
  }

  const auto rows = csv_records(
      output_of(run_native(ranks, {"--memory=cuda", "job.size=64,1K,4K,16K,64K,256K,1M,4M,64M",
                                   "job.algorithm=direct:staging=false,direct:staging=false:fusion="
                                   "false,direct:staging=true"})));
  const std::size_t sizes = rows.size() / 3;
  std::string threshold = "no size";
  fmt::print("direct on {} ranks, us\n{:>10}{:>10}{:>10}{:>10}\n", ranks, "bytes", "fused",
             "unfused", "staged");
  for (std::size_t size = 0; size < sizes; ++size) {
    const auto time = [&](std::size_t way) {
      return std::stod(rows[(way * sizes) + size].at("time_us"));
    };
    const std::string& bytes = rows[size].at("size_bytes");
    fmt::print("{:>10}{:>10.1f}{:>10.1f}{:>10.1f}\n", bytes, time(0), time(1), time(2));
    if (time(2) < time(0)) threshold = bytes + " B";
  }
  fmt::print("Staging pays up to {}.\n", threshold);
  return targets.status();
}

}  // namespace
}  // namespace collsim

int main(int argc, char** argv) {
  return collsim::run(argc > 1 ? std::stoi(argv[1]) : 4);
}
