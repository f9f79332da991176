#pragma once

#include "cli/output/json.hpp"
#include "common/parameter.hpp"

namespace collsim {

/// For output that is not result rows.
using Record = Cells;
/// Named lists of sentences.
using Remarks = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// Prints records that all have the same names, as "table", "csv" or "json". Only JSON has the
/// summary and the remarks, and the records under `name`.
void print_records(const std::string& format, const Record& summary, const std::string& name,
                   const std::vector<Record>& records, const Remarks& remarks = {});
/// What it prints as JSON.
Json records_json(const Record& summary, const std::string& name,
                  const std::vector<Record>& records, const Remarks& remarks);

}  // namespace collsim
