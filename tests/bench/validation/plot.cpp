#include <fmt/format.h>

#include <set>

#include "common/base/text.hpp"
#include "tests/bench/validation/data_sets.hpp"
#include "tests/support/process.hpp"

namespace collsim {
namespace {

const std::vector<std::string> colours{"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                       "#E69F00", "#56B4E9", "#000000"};

}  // namespace

void run_gnuplot(const std::string& script) {
  const TemporaryFolder folder;
  const Finished gnuplot = run_process({"gnuplot", folder.write("plot.gp", script)});
  if (gnuplot.status != 0) throw RunError("gnuplot failed: " + gnuplot.err);
}

/// A column for each job: its times above, its errors below.
void plot(const std::vector<Point>& points, const std::string& title,
          const std::filesystem::path& picture) {
  using Layout = std::pair<int, int>;
  std::map<std::string, std::map<Layout, std::multimap<Bytes, const Point*>>> jobs;
  std::set<Layout> layouts;
  for (const Point& point : points) {
    const Measurement& run = point.measured;
    jobs[run.job()][{run.nodes, run.ranks}].emplace(run.size, &point);
    layouts.emplace(run.nodes, run.ranks);
  }
  std::string data;
  std::string times;
  std::string errors;
  int block = 0;
  for (const auto& [job, curves] : jobs) {
    std::vector<std::string> time_parts;
    std::vector<std::string> error_parts{"0 notitle lc 'gray'"};
    for (const auto& [layout, curve] : curves) {
      data += fmt::format("$d{} << END\n", ++block);
      for (const auto& [size, point] : curve)
        data += fmt::format("{} {} {}\n", size.count, point->measured.time_us, point->predicted_us);
      data += "END\n";
      const std::size_t index = std::distance(layouts.begin(), layouts.find(layout));
      const std::string& colour = colours[index % colours.size()];
      const std::size_t shape = 7 + (2 * (index / colours.size()));  // discs, then triangles
      time_parts.push_back(fmt::format(
          "$d{0} u 1:2 w p pt {4} ps 0.8 lc '{1}' t '{2} x {3}', $d{0} u 1:3 w l lc '{1}' notitle",
          block, colour, layout.first, layout.second / layout.first, shape));
      error_parts.push_back(fmt::format(
          "$d{} u 1:(100*($3/$2-1)) w lp pt {} ps 0.7 lc '{}' notitle", block, shape, colour));
    }
    times += fmt::format("set title '{}'\nplot {}\n", job, join(time_parts));
    errors += fmt::format("plot {}\n", join(error_parts));
  }
  const std::string script = fmt::format(R"({}set terminal pngcairo size {},620 font ',9' noenhanced
set output '{}'
set multiplot layout 2,{} title "{}\npoints: measured; lines: predicted"
set logscale x 2
set xtics ('1 B' 1, '32 B' 32, '1 KiB' 2**10, '32 KiB' 2**15, '1 MiB' 2**20, '32 MiB' 2**25, \
           '1 GiB' 2**30, '8 GiB' 2.**33)
set grid lc '#cccccc'
set lmargin 13
set rmargin 4
set key top left maxrows 5 samplen 0.5 title 'nodes x ranks'
set logscale y
set ylabel 'time (us)'
{}unset title
unset key
unset logscale y
set ylabel 'error (%)'
set xlabel 'size'
{}unset multiplot
)",
                                         data, std::max<std::size_t>(640, 400 * jobs.size()),
                                         picture.string(), jobs.size(), title, times, errors);
  run_gnuplot(script);
}

}  // namespace collsim
