#pragma once

#include "common/results/json.hpp"

namespace collsim {

/// Prints records that all have the same names, as "table", "csv" or "json". Only JSON has the
/// summary and the remarks, and the records under `name`.
void print_records(const std::string& format, const Record& summary, const std::string& name,
                   const std::vector<Record>& records, const Remarks& remarks = {});

}  // namespace collsim
