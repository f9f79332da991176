// The JSON that nccl-tests writes with -J.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/base/text.hpp"
#include "validate/logs/nccl_table.hpp"

namespace collsim::logs {
namespace {

using JsonValue = nlohmann::json;

const JsonValue& member(const JsonValue& object, const char* name) {
  static const JsonValue absent;
  return object.contains(name) ? object[name] : absent;
}

std::string text_at(const JsonValue& object, const char* name) {
  const JsonValue& value = member(object, name);
  return value.is_string() ? std::string(trim(value.get_ref<const std::string&>())) : "";
}

double number_at(const JsonValue& object, const char* name, double otherwise = 0) {
  const JsonValue& value = member(object, name);
  return value.is_number() ? value.get<double>() : otherwise;
}

std::int64_t count_at(const JsonValue& object, const char* name, double least = 0,
                      double most = 1e15) {
  return static_cast<std::int64_t>(std::clamp(number_at(object, name), least, most));
}

int small_count_at(const JsonValue& object, const char* name, int least = 0) {
  return static_cast<int>(count_at(object, name, least, max_ranks));
}

/// A run that was killed leaves its file open. This keeps what is whole, and closes the rest.
JsonValue parse_what_is_whole(const std::string& text) {
  std::string open;
  std::string open_at_end;
  std::size_t end = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (is_quoted && letter == '\\') ++at;
    if (letter == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (letter == '{' || letter == '[') open += letter == '{' ? '}' : ']';
    if (constexpr std::size_t deepest = 32; open.size() > deepest) return {};
    if (open.empty() || letter != open.back()) continue;
    open.pop_back();
    end = at + 1;
    open_at_end.assign(open.rbegin(), open.rend());
  }
  return JsonValue::parse(text.substr(0, end) + open_at_end, nullptr, false);
}

void read_config(const JsonValue& config, NcclTable& table) {
  NcclLoop& loop = table.loop;
  if (config.contains("iterations")) loop.iterations = small_count_at(config, "iterations", 1);
  loop.gpus_per_thread = count_at(config, "ngpus", 1, NcclLoop::most_gpus);
  loop.grouped = small_count_at(config, "aggregated_iterations", 1);
  loop.graph_launches = small_count_at(config, "graph");
  // The file does not say which value -z had.
  loop.blocking = member(config, "blocking_collectives") == true ? 1 : 0;
  loop.min_bytes = count_at(config, "minimum_bytes");
  loop.max_bytes = count_at(config, "maximum_bytes");
  loop.step_factor = count_at(config, "step_factor");
  loop.step_bytes = count_at(config, "step_bytes");
  for (const JsonValue& each : member(config, "devices")) {
    table.devices.push_back({small_count_at(each, "rank"), small_count_at(each, "group"),
                             quote_of(text_at(each, "hostname")), small_count_at(each, "device"),
                             quote_of(text_at(each, "device_hex")),
                             quote_of(text_at(each, "device_info"))});
  }
}

void read_result(const JsonValue& result, NcclTable& table, Log& log) {
  const bool has_both = member(result, "out_of_place").is_object();
  const JsonValue& timed = member(result, has_both ? "out_of_place" : "in_place");
  NcclRow row{1,
              count_at(result, "size"),
              count_at(result, "count"),
              text_at(result, "type"),
              text_at(result, "redop"),
              number_in(text_at(result, "root")),
              number_at(timed, "time"),
              number_at(timed, "alg_bw"),
              number_at(timed, "bus_bw")};
  if (!timed.contains("time") || nccl_type_bytes(row.type) == 0) {
    table.has_left_out_rows = true;
    log.warn(1, "results without a time or a type are left out; run without -C");
    return;
  }
  if (has_both) row.in_place_us = number_at(member(result, "in_place"), "time");
  for (const char* place : {"out_of_place", "in_place"}) {
    const double wrong = number_at(member(result, place), "nwrong", -1);
    row.checks.push_back(wrong < 0 ? "N/A" : fmt::format("{}", wrong));
  }
  if (table.program.empty()) table.program = lower_case(text_at(result, "experiment_name"));
  table.rows.push_back(std::move(row));
}

}  // namespace

bool read_nccl_json(const std::string& text, Log& log) {
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  // A run that was killed may have written no more than a part of its environment.
  const bool has_its_keys = has(R"("nccl_version")") || (has(R"("start_time")") && has(R"("env")"));
  if (!trim(text).starts_with('{') || !has_its_keys) return false;
  const JsonValue json = parse_what_is_whole(text);
  if (!json.is_object()) log.refuse(1, "this JSON of nccl-tests' -J is damaged; use the text log");
  NcclTable table{.line = 1, .has_started = true};
  table.columns = {"redop", "root", "time", "#wrong"};
  for (const JsonValue& entry : member(json, "env")) {
    if (entry.is_string()) read_assignment(entry.get<std::string>(), 1, table.variables);
  }
  table.facts.set_version(std::to_string(count_at(json, "nccl_version")));
  read_config(member(json, "config"), table);
  for (const JsonValue& result : member(json, "results")) read_result(result, table, log);
  table.has_footer = json.contains("out_of_bounds");
  table.failed = count_at(member(json, "out_of_bounds"), "count") > 0;
  for (const JsonValue& error : member(json, "errors")) {
    if (!error.is_string() || error.get<std::string>().empty()) continue;
    table.symptoms.read({1, "NCCL WARN " + error.get<std::string>(), {}});
  }
  table.is_cut_off = !table.has_footer;
  add_nccl_table(table, log);
  return true;
}

}  // namespace collsim::logs
