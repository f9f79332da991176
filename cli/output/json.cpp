#include "cli/output/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/output/printer.hpp"
#include "common/spool.hpp"

namespace collsim {
namespace {

Json with_point(const Row& row, const Cells& cells) {
  Json json{{"point", Json::object()}};
  for (const auto& [key, value] : row.point) json["point"][key] = to_json(value);
  for (const auto& [name, value] : cells) json[name] = value ? to_json(*value) : Json();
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

class JsonPrinter final : public Printer {
 public:
  JsonPrinter(const Scenario& scenario, Contents contents)
      : scenario_(&scenario), contents_(contents) {
    fmt::print("{{\"version\": {},\n\"scenario\": {}{}", Row::format_version,
               json_text(to_json(scenario)), contents.rows ? ",\n\"results\": [" : "");
  }

  void print(const Result& result) override {
    if (contents_.rows) {
      fmt::print("{}\n{}", std::exchange(separator_, ","), text_of(result, cells_of(result.row)));
    }
    if (!contents_.summaries) return;
    repeats_.add(result);
    if (!is_last_repeat(*scenario_, result.row)) return;
    const Summary summary = repeats_.take();
    summaries_.push_back(spool_.put(text_of(summary.typical, cells_of(summary))));
  }

  void finish() override {
    if (contents_.rows) fmt::print("\n]");
    if (contents_.summaries) {
      fmt::print(",\n\"summaries\": [");
      separator_ = "";
      for (const Spool::Place place : summaries_) {
        fmt::print("{}\n{}", std::exchange(separator_, ","), spool_.get(place));
      }
      fmt::print("\n]");
    }
    fmt::print("}}\n");
  }

 private:
  std::string text_of(const Result& result, const Cells& cells) const {
    Json json = with_point(result.row, cells);
    if (contents_.explanations) {
      json["explain"] = result.explanation ? to_json(*result.explanation) : Json();
    }
    return json_text(json);
  }

  const Scenario* scenario_;
  Contents contents_;
  const char* separator_ = "";
  Repeats repeats_;
  Spool spool_;
  std::vector<Spool::Place> summaries_;
};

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
  Json json = with_point({}, cells);
  json.erase("point");
  return json;
}

Json to_json(const Row& row) {
  return with_point(row, cells_of(row));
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

std::unique_ptr<Printer> make_json_printer(const Scenario& scenario, Contents contents) {
  return std::make_unique<JsonPrinter>(scenario, contents);
}

}  // namespace collsim
