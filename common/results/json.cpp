#include "common/results/json.hpp"

#include <nlohmann/json.hpp>

namespace collsim {
namespace {

Json point_json(const SweptValues& point) {
  Json json = Json::object();
  for (const auto& [key, value] : point) json[key] = to_json(value);
  return json;
}

void add_cells(const Cells& cells, Json& object) {
  // A growing ordered_json copies all its members. The spare places are for those after the cells.
  object.get_ref<Json::object_t&>().reserve(object.size() + cells.size() + 2);
  for (const auto& [name, value] : cells) object[name] = value ? to_json(*value) : Json();
}

Json row_json(const Row& row, const Cells& cells) {
  Json json = Json::object();
  json["point"] = point_json(row.point);
  add_cells(cells, json);
  add_cells(numbers_of(row), json);
  for (const OperationShare& each : row.operations) {
    json["operations"].push_back({{"name", each.name},
                                  {"collective", each.collective},
                                  {"selected", each.selected},
                                  {"calls", each.calls},
                                  {"busy_us", each.busy_us},
                                  {"exposed_us", each.exposed_us},
                                  {"share", each.share}});
  }
  return json;
}

Value value_from(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  return json.is_number() ? Value(json.get<double>()) : Value(json.get<std::string>());
}

/// nlohmann would cast a floating-point number, which is undefined if that is out of range.
std::int64_t whole_from(const Json& json) {
  if (json.is_number_float()) throw InputError(json.dump() + " is no whole number");
  return json;
}

template <class T>
void read_into(T& target, const Json& json, std::string_view name) {
  const auto found = json.find(std::string(name));
  if (found == json.end() || found->is_null()) return;
  if constexpr (std::is_same_v<T, Row::Whole>) {
    target = whole_from(*found);
  } else if constexpr (std::is_same_v<T, Row::Real>) {
    target = found->get<double>();
  } else {
    target = found->get<T>();
  }
}

Explanation explanation_from(const Json& json) {
  Explanation explanation;
  for (std::size_t part = 0; part < Explanation::names.size(); ++part) {
    read_into(explanation.parts_us[part], json, Explanation::names[part].field);
  }
  read_into(explanation.lower_bound_us, json, "lower_bound_us");
  read_into(explanation.bound_by, json, "bound_by");
  for (const Json& each : json.at("hottest_links")) {
    LinkUse& link = explanation.links.emplace_back(each.at("link"), each.at("load"));
    read_into(link.peak_queue_bytes, each, "peak_queue_bytes");
    read_into(link.drops, each, "drops");
  }
  return explanation;
}

Result result_from(const Json& json) {
  Result result;
  for (const auto& [key, value] : json.at("point").items()) {
    result.row.point.emplace_back(key, value_from(value));
  }
  for (const RowField& field : row_fields()) {
    std::visit([&](auto member) { read_into(result.row.*member, json, field.name); }, field.member);
  }
  for (const Json& each : json.value("operations", Json::array())) {
    result.row.operations.push_back({each.at("name"), each.at("collective"), each.at("selected"),
                                     whole_from(each.at("calls")), each.at("busy_us"),
                                     each.at("exposed_us"), each.at("share")});
  }
  if (json.contains("explain")) result.explanation = explanation_from(json["explain"]);
  return result;
}

}  // namespace

Json to_json(const Value& value) {
  return std::visit(
      [&value]<class T>(const T& held) -> Json {
        if constexpr (std::is_arithmetic_v<T>) {
          return held;
        } else {
          return to_text(value);
        }
      },
      value);
}

Json to_json(const Cells& cells) {
  Json json = Json::object();
  add_cells(cells, json);
  return json;
}

Json to_json(const Explanation& explanation) {
  Json json = to_json(cells_of(explanation));
  Json& links = json["hottest_links"] = Json::array();
  for (const LinkUse& link : explanation.links) {
    links.push_back({{"link", link.name}, {"load", link.load}});
    if (link.peak_queue_bytes) links.back()["peak_queue_bytes"] = *link.peak_queue_bytes;
    if (link.drops) links.back()["drops"] = *link.drops;
  }
  return json;
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) {
  return json_text(text);
}

std::string result_text(const Result& result, const Cells& cells, bool with_explanation) {
  Json json = row_json(result.row, cells);
  if (with_explanation)
    json["explain"] = result.explanation ? to_json(*result.explanation) : Json();
  return json_text(json);
}

std::string encode_result(const Result& result) {
  return result_text(result, cells_of(result.row), result.explanation.has_value());
}

std::string with_point(std::string_view encoded, const SweptValues& point) {
  constexpr std::string_view without_point = R"({"point":{})";
  return R"({"point":)" + json_text(point_json(point)) +
         std::string(encoded.substr(without_point.size()));
}

Result decode_result(std::string_view text) {
  return result_from(Json::parse(text));
}

Json records_json(const Record& summary, const std::string& name,
                  const std::vector<Record>& records, const Remarks& remarks) {
  Json json{{"version", Row::format_version}};
  json.update(to_json(summary));
  for (const auto& [topic, sentences] : remarks) json[topic] = sentences;
  Json& list = json[name] = Json::array();
  for (const Record& record : records) list.push_back(to_json(record));
  return json;
}

std::string records_text(const Record& summary, const std::string& name,
                         const std::vector<Record>& records, const Remarks& remarks) {
  return json_text(records_json(summary, name, records, remarks), 2);
}

}  // namespace collsim
