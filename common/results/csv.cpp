#include "common/results/csv.hpp"

#include <iomanip>
#include <sstream>

#include "common/base/text.hpp"

namespace collsim {

std::string csv_text(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

std::string csv_header(const Cells& cells) {
  std::vector<std::string> names;
  for (const auto& [name, value] : cells) names.push_back(csv_text(name));
  return join(names, ",");
}

std::string csv_line(const Cells& cells) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : cells) {
    const std::string text = value ? to_text(*value) : "";
    texts.push_back(value && std::holds_alternative<std::string>(*value) ? csv_text(text) : text);
  }
  return join(texts, ",");
}

std::string csv_header(const Scenario& scenario, Cells cells) {
  Cells keys;
  for (const Axis& axis : scenario.axes()) {
    keys.emplace_back(axis.key, std::nullopt);
    if (const std::string name = number_field_of(axis.key); !name.empty())
      cells.emplace_back(name, std::nullopt);
  }
  cells.insert(cells.begin(), keys.begin(), keys.end());
  return csv_header(cells);
}

std::string csv_line(const Row& row, Cells cells) {
  cells.insert(cells.begin(), row.point.begin(), row.point.end());
  std::ranges::move(numbers_of(row), std::back_inserter(cells));
  return csv_line(cells);
}

}  // namespace collsim
