#include "common/results/algorithm_labels.hpp"

#include <filesystem>

#include "common/config/file_key.hpp"

namespace collsim {

AlgorithmLabels::AlgorithmLabels(const Scenario& scenario) {
  for (const auto& [key, file] : scenario.named_files()) {
    const std::filesystem::path path = to_text(file.value);
    files_[path.filename()].insert(path);
  }
}

std::string AlgorithmLabels::of(const std::string& algorithm) const {
  return with_files_renamed(
      *find_scenario_key("job.algorithm"), algorithm, [this](const std::string& file) {
        const std::string name = std::filesystem::path(file).filename();
        const auto alike = files_.find(name);
        return alike != files_.end() && alike->second.size() > 1 ? file : name;
      });
}

Row AlgorithmLabels::in(Row row) const {
  if (files_.empty()) return row;
  row.algorithm = of(row.algorithm);
  row.selected = of(row.selected);
  for (OperationShare& each : row.operations) each.selected = of(each.selected);
  return row;
}

}  // namespace collsim
