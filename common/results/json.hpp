#pragma once

#include <nlohmann/json_fwd.hpp>

#include "common/results/summary.hpp"

namespace collsim {

using Json = nlohmann::ordered_json;
using SweptValues = decltype(Row::point);

/// Numbers and flags as such; anything with a unit as text.
Json to_json(const Value& value);
Json to_json(const Cells& cells);
Json to_json(const Explanation& explanation);

enum class Defaults : std::uint8_t { filled_in, left_out };
/// It reads back as a scenario that gives the same rows.
Json to_json(const Scenario& scenario, Defaults defaults = Defaults::filled_in);
/// Undoes `to_json`. Names and paths are taken as they stand, so it needs no file or plug-in.
Scenario scenario_from(const Json& json, const Origin& origin);
/// With its defaults, on one line.
std::string scenario_text(const Scenario& scenario);

/// Compact without an indent. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json, int indent = -1);
/// The text in quotes, escaped.
std::string json_string(std::string_view text);

/// One line with the result's point and operations, and these cells of its row or summary.
std::string result_text(const Result& result, const Cells& cells, bool with_explanation);
/// How a result is stored, and how it crosses from a worker. Numbers read back exactly.
std::string encode_result(const Result& result);
/// Gives a point to an encoded result that has none, without the cost of decoding it.
std::string with_point(std::string_view encoded, const SweptValues& point);
/// Values of the point that have a unit come back as text. Throws for text that is no result.
Result decode_result(std::string_view text);

/// For output that is not result rows.
using Record = Cells;
/// Named lists of sentences.
using Remarks = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// The summary's cells, the remarks, and the records under `name`.
Json records_json(const Record& summary, const std::string& name,
                  const std::vector<Record>& records, const Remarks& remarks);
/// The same, indented.
std::string records_text(const Record& summary, const std::string& name,
                         const std::vector<Record>& records, const Remarks& remarks);

}  // namespace collsim
