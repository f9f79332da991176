// Writes a calibration as a scenario.

#include <fmt/format.h>

#include "algorithms/algorithm.hpp"
#include "common/base/text.hpp"
#include "common/input/yaml_scalar.hpp"
#include "validate/fit/calibration.hpp"

namespace collsim {
namespace {

std::string as_yaml(const std::string& key, const Value& value) {
  return yaml_scalar(text_for(key, value));
}

std::string remark_on(const Finding& finding) {
  return finding.remedy.empty() ? finding.note
                                : finding.note + ". To settle it, run " + finding.remedy;
}

std::map<std::string, std::string> written_values(const Calibration& calibration,
                                                  const Scenario& scenario) {
  std::map<std::string, std::string> values;
  for (const auto& [key, assignment] : calibration.profile.assignments()) {
    if (!assignment.origin.empty()) values[key] = as_yaml(key, assignment.value);
  }
  for (const Declaration* key :
       std::initializer_list<const Declaration*>{&keys::algorithm, &keys::size}) {
    std::vector<std::string> items;
    for (const Assignment& item : scenario.list(*key)) {
      if (!item.origin.empty()) items.push_back(as_yaml(key->key, item.value));
    }
    if (!items.empty()) values[key->key] = "[" + join(items) + "]";
  }
  return values;
}

}  // namespace

std::string text_for(const std::string& key, const Value& value) {
  const auto* rate = std::get_if<Rate>(&value);
  if (rate != nullptr && key.starts_with("host."))
    return fmt::format("{}GB/s", rate->bytes_per_second / 1e9);
  return to_text(value);
}

std::string profile_text(const Calibration& calibration, const Scenario& scenario) {
  const std::map<std::string, std::string> values = written_values(calibration, scenario);

  // By section. Keys that have none come first.
  std::map<std::string, std::string> sections;
  const auto add = [&](const std::string& key, const std::string& value) {
    const std::size_t dot = key.find('.');
    const bool has_section = dot != std::string::npos;
    std::string line = fmt::format("{}{}{}: {}", has_section ? "  " : "", value.empty() ? "# " : "",
                                   key.substr(has_section ? dot + 1 : 0), value);
    const auto finding = std::ranges::find(calibration.findings, key, &Finding::key);
    if (finding != calibration.findings.end())
      line = fmt::format("{:<33} # {}", line, remark_on(*finding));
    sections[has_section ? key.substr(0, dot) : ""] += line + "\n";
  };
  for (const auto& [key, value] : values) add(key, value);
  for (const Finding& finding : calibration.findings) {
    if (!values.contains(finding.key)) add(finding.key, "");
  }

  std::string text =
      "# Fitted by collsim calibrate. Keys with a remark come from the fit, the others from the "
      "scenario.\n"
      "# The errors are those on the fitted measurements. A range is one standard deviation.\n";
  for (const auto& [section, lines] : sections)
    text += section.empty() ? lines : fmt::format("\n{}:\n{}", section, lines);
  return text;
}

}  // namespace collsim
