#include "validate/health/health_json.hpp"

#include <nlohmann/json.hpp>

namespace collsim {
namespace {

Json json_of(const Suspect& suspect) {
  Json json;
  if (suspect.hosts.size() == 1) {
    json["host"] = suspect.hosts.front();
  } else {
    json["hosts"] = suspect.hosts;
  }
  json["reason"] = suspect.reason;
  json["name"] = suspect.name;
  return json;
}

Json json_of(const RunResult& result) {
  const BenchmarkRun& run = *result.run;
  Json json{{"source", run.source()},
            {"status", result.status},
            {"hosts", run.hosts},
            {"gpus", run.gpus}};
  if (run.failure) json["reason"] = run.failure->text;
  if (!run.rail.empty()) json["rail"] = run.rail;
  if (!result.point) return json;
  const Measurement& measured = result.point->measured;
  Json settings = Json::object();
  for (const auto& [key, value] : measured.conditions) settings[key] = to_json(value);
  json.update({{"test", result.test},
               {"nodes", measured.nodes},
               {"ranks", measured.ranks},
               {"settings", settings},
               {"size_bytes", measured.size.count},
               {"in_place", result.is_in_place},
               {"busbw_GBps", bus_bandwidth(measured, measured.time_us)},
               {"share_of_predicted", result.point->predicted_us / measured.time_us},
               {"share_of_usual", result.share_of_usual}});
  return json;
}

}  // namespace

Json to_json(const Health& health) {
  Json json{{"suspects", Json::array()}, {"runs", Json::array()}};
  for (const Suspect& suspect : health.suspects) json["suspects"].push_back(json_of(suspect));
  for (const RunResult& run : health.runs) json["runs"].push_back(json_of(run));
  return json;
}

}  // namespace collsim
