// Fits every data set, predicts what was held out, and writes docs/validation.md, its plots and the
// profiles. scripts/validation runs it. Given the names of data sets, it does only those, and takes
// the others' rows from the build folder.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "common/base/quantity_text.hpp"
#include "study/workers/worker_pool.hpp"
#include "tests/bench/validation/data_sets.hpp"
#include "tests/support/process.hpp"
#include "validate/comparison/errors.hpp"
#include "validate/fit/calibration.hpp"
#include "validate/fit/ranges.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

const fs::path root = COLLSIM_SOURCE_DIR;
const fs::path kept_rows = fs::path(COLLSIM_BIN_DIR) / "../validation";
/// Each has a line `@NAME@` in the template.
const std::vector<std::string> table_names{"errors", "winners"};

/// These are run by name as data sets are, and each has one table.
const std::vector<std::string> comparison_names{"congestion", "late-ranks"};

using Points = std::vector<Point>;
using Tables = std::map<std::string, std::string>;

void write(const fs::path& file, const std::string& text) {
  create_directories(file.parent_path());
  if (!(std::ofstream(file) << text << std::flush)) throw RunError("cannot write " + file.string());
}

int workers() {
  const char* asked = std::getenv("COLLSIM_JOBS");
  return asked == nullptr ? usable_core_count() : std::max(1, std::stoi(asked));
}

std::string both(const Points& points) {
  if (points.empty()) return "";
  const Errors errors(points);
  return fmt::format("{}, {}", percent(errors.median), percent(errors.p90));
}

Points predict(const Settings& cluster, const Measurements& measurements) {
  std::vector<std::string> left_out;
  Points points = compare(measurements, Predictor{workers()}(cluster, measurements), left_out);
  if (!left_out.empty()) throw RunError(left_out.front());
  return points;
}

/// Calibrates, writes the profile, and reads it from the file as a user would.
Settings fit_profile(const DataSet& set, const Scenario& rough, Points& fitted) {
  const Calibration calibration =
      calibrate(cluster_of(rough), set.fitted, workers(),
                [&](const std::string& line) { fmt::print(stderr, "{}: {}\n", set.name, line); });
  const fs::path file = root / "validate/profiles" / (set.name + ".yaml");
  write(file, "# docs/validation.md credits those who made the measurements.\n" +
                  profile_text(calibration, rough));
  fitted = calibration.after;
  return cluster_of(load_scenario(file));
}

/// One line for each point, for the totals and for a closer look. Only predicted ones have a range.
std::string lines_of(const Points& points) {
  std::string text;
  for (const Point& point : points) {
    const Measurement& run = point.measured;
    text += fmt::format("{} {} {} {} {} {} {} {} {}\n", run.time_us, point.predicted_us,
                        point.range, name_of(run.collective), run.algorithm, run.nodes, run.ranks,
                        run.size.count, point.selected);
  }
  return text;
}

Tables study(const DataSet& set) {
  const Scenario rough = load_scenario(root / "validate/clusters" / (set.cluster + ".yaml"));
  Tables tables;
  Points all;
  const bool is_fitted = !set.fitted.empty();
  const Settings profile = is_fitted ? fit_profile(set, rough, all) : cluster_of(rough);
  const std::string label =
      set.has_plot_by_size ? fmt::format("[{0}](validation/{0}.png)", set.name) : set.name;
  for (const auto& [name, measurements, goal] : set.held_out) {
    Points points = predict(profile, measurements);
    std::string range;
    if (is_fitted) {
      Ranges(profile).add_to(points);
      const Coverage coverage(points);
      range = fmt::format("±{}, {}", percent(coverage.width), percent(coverage.share));
    }
    tables["errors"] += fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} |\n", label,
                                    set.fitted_name, name, points.size(), both(points), goal,
                                    both(baseline(set.fitted, measurements)), range);
    if (const Winners winners(points); winners.pairs > 0) {
      tables["winners"] += fmt::format("| {} | {} | {} of {} | {} |\n", set.name, name,
                                       winners.right, winners.pairs, percent(winners.worst_loss));
    }
    all.insert(all.end(), points.begin(), points.end());
  }
  write(kept_rows / set.name / "times", lines_of(all));
  create_directories(root / "docs/validation");
  if (!set.has_plot_by_size) return tables;
  plot(all, fmt::format("{}, fitted to {}", set.name, set.fitted_name),
       root / "docs/validation" / (set.name + ".png"));
  return tables;
}

/// Over the predicted points of all sets.
std::string coverage_of(const std::vector<DataSet>& sets) {
  Points points;
  for (const DataSet& set : sets) {
    std::ifstream times(kept_rows / set.name / "times");
    Point point;
    for (std::string rest; times >> point.measured.time_us >> point.predicted_us >> point.range &&
                           std::getline(times, rest);) {
      if (point.range > 0) points.push_back(point);
    }
  }
  const Coverage coverage(points);
  return fmt::format(
      "The ranges hold {} of these {} runs. The median range reaches {} either way.\n",
      percent(coverage.share), points.size(), percent(coverage.width));
}

std::vector<std::string> names_of(const std::vector<DataSet>& sets) {
  std::vector<std::string> names;
  std::ranges::transform(sets, std::back_inserter(names), &DataSet::name);
  std::ranges::copy(comparison_names, std::back_inserter(names));
  return names;
}

void write_page(const std::vector<DataSet>& sets) {
  for (const std::string& name : names_of(sets)) {
    if (exists(kept_rows / name / table_names.back()) || exists(kept_rows / name / "rows"))
      continue;
    fmt::print(stderr, "The page stays as it is, since {} has not run in this build.\n", name);
    return;
  }
  std::string page = read_file(root / "tests/bench/validation/page.md.in");
  for (const std::string& table : table_names) {
    std::string rows;
    for (const DataSet& set : sets) rows += read_file(kept_rows / set.name / table);
    const std::string place = "@" + table + "@\n";
    page.replace(page.find(place), place.size(), rows);
  }
  for (const std::string& name : comparison_names) {
    const std::string place = "@" + name + "@\n";
    page.replace(page.find(place), place.size(), read_file(kept_rows / name / "rows"));
  }
  const std::string place = "@coverage@\n";
  page.replace(page.find(place), place.size(), coverage_of(sets));
  write(root / "docs/validation.md", page);
}

void run(std::vector<std::string> names) {
  const char* folder = std::getenv("COLLSIM_MEASUREMENTS");
  if (folder == nullptr) {
    throw InputError("set COLLSIM_MEASUREMENTS to the folder that docs/validation.md describes");
  }
  const std::vector<DataSet> sets = data_sets_in(folder);
  if (names.empty()) names = names_of(sets);
  for (const std::string& name : names) {
    if (std::ranges::count(comparison_names, name) > 0) {
      const fs::path picture = root / "docs/validation" / (name + ".png");
      const std::string rows = name == "congestion"
                                   ? compare_congestion(folder, picture)
                                   : compare_late_ranks(folder, picture, workers());
      write(kept_rows / name / "rows", rows);
      fmt::print(stderr, "{}", rows);
      continue;
    }
    const auto set = std::ranges::find(sets, name, &DataSet::name);
    if (set == sets.end())
      throw InputError("no data set is named " + name + "; see docs/validation.md");
    Tables tables = study(*set);
    for (const std::string& table : table_names) write(kept_rows / name / table, tables[table]);
    fmt::print(stderr, "{}", tables["errors"]);
  }
  write_page(sets);
}

}  // namespace
}  // namespace collsim

int main(int argc, char** argv) {
  try {
    collsim::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
