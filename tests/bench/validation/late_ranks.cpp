// Where the arrival-aware chain overtakes NCCL as ranks grow later, measured and predicted.

#include <fmt/format.h>

#include "tests/bench/validation/data_sets.hpp"
#include "tests/support/process.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

/// By imbalance factor: the measured time and the predicted one.
using Curve = std::map<double, std::array<double, 2>>;
/// By algorithm and nodes.
using Curves = std::map<std::pair<std::string, int>, Curve>;

constexpr Bytes shown_size{16 << 20};

Curves curves_of(const fs::path& measurements, int workers) {
  std::vector<std::string> warnings;
  const Measurements all =
      read_measurements({measurements / "queens-late-ranks/narval.csv"}, {}, warnings);
  Curves curves;
  // The chain does not use the slow reductions that Rabenseifner's profile holds.
  for (const auto& [algorithm, profile] :
       {std::pair{"nccl", "nccl"}, {"rabenseifner", "rabenseifner"}, {"arrival-chain", "nccl"}}) {
    Measurements runs;
    for (const Measurement& run : all) {
      if (run.algorithm == algorithm && run.size == shown_size) runs.push_back(run);
    }
    const Settings cluster = cluster_of(load_scenario(
        fmt::format("{}/validate/profiles/narval-{}.yaml", COLLSIM_SOURCE_DIR, profile)));
    for (const Point& point : compare(runs, Predictor{workers}(cluster, runs), warnings)) {
      const Conditions& conditions = point.measured.conditions;
      const auto factor = conditions.find("job.arrival.imbalance");
      curves[{algorithm, point.measured.nodes}]
            [factor == conditions.end() ? 0 : std::get<double>(factor->second)] = {
                point.measured.time_us, point.predicted_us};
    }
  }
  return curves;
}

std::string first_win(const Curve& chain, const Curve& nccl, std::size_t which) {
  for (const auto& [factor, times] : chain) {
    if (times[which] < nccl.at(factor)[which]) return fmt::format("{}", factor);
  }
  return "not up to 20";
}

}  // namespace

std::string compare_late_ranks(const fs::path& measurements, const fs::path& picture, int workers) {
  const Curves curves = curves_of(measurements, workers);
  std::string rows;
  std::string data;
  std::string plots;
  for (const int nodes : {4, 8, 16, 32}) {
    const Curve& chain = curves.at({"arrival-chain", nodes});
    const Curve& nccl = curves.at({"nccl", nodes});
    rows += fmt::format("| {} | {} | {} |\n", nodes, first_win(chain, nccl, 0),
                        first_win(chain, nccl, 1));
    plots += fmt::format("set title '{} nodes'\nplot ", nodes);
    for (int index = 0; const auto& [algorithm, colour] : {std::pair{"nccl", "#0072B2"},
                                                           {"rabenseifner", "#D55E00"},
                                                           {"arrival-chain", "#009E73"}}) {
      const std::string block = fmt::format("$d{}_{}", nodes, index++);
      data += block + " << END\n";
      for (const auto& [factor, times] : curves.at({algorithm, nodes})) {
        data += fmt::format("{} {} {}\n", factor, times[0] / 1e3, times[1] / 1e3);
      }
      data += "END\n";
      plots += fmt::format("{0} u 1:2 w p pt 7 lc '{1}' t '{2}', {0} u 1:3 w l lc '{1}' notitle{3}",
                           block, colour, algorithm, index < 3 ? ", " : "\n");
    }
  }
  run_gnuplot(fmt::format(R"({}set terminal pngcairo size 1300,380 font ',9' noenhanced
set output '{}'
set multiplot layout 1,4 title "Narval, 16 MiB: a rank's mean time\npoints: measured; lines: predicted"
set xlabel 'imbalance factor'
set ylabel 'ms'
set yrange [0:*]
set grid lc '#cccccc'
set key top left reverse Left
{}unset multiplot
)",
                          data, picture.string(), plots));
  return rows;
}

}  // namespace collsim
