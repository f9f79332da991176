#pragma once

#include "common/results/summary.hpp"

namespace collsim {

/// Text as a CSV cell that no spreadsheet takes for a formula.
std::string csv_text(std::string text);
/// One line of CSV with the cells' names, and one with their values.
std::string csv_header(const Cells& cells);
std::string csv_line(const Cells& cells);

/// The same for results, whose lines start with the swept keys.
std::string csv_header(const Scenario& scenario, Cells cells);
std::string csv_line(const Row& row, Cells cells);

}  // namespace collsim
