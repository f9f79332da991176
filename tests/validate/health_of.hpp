#pragma once

// What `collsim validate` makes of a log.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/results/json.hpp"
#include "tests/support/made_log.hpp"
#include "tests/support/words.hpp"

namespace collsim {

inline const std::string a100_cluster = "collsim:scenarios/clusters/dgx-a100.yaml";

inline Json health_json(const Overrides& arguments) {
  const Finished run =
      run_collsim(Overrides{"validate"} + arguments + Overrides{"--format=json", "-j", "1"});
  EXPECT_EQ(run.status, 0) << run.err;
  return Json::parse(run.out);
}

inline Json health_of_text(const std::string& text, const Overrides& more = {}) {
  const TemporaryFolder folder;
  return health_json(Overrides{a100_cluster, folder.write("made.log", text)} + more);
}

/// Each suspect's hosts, with commas between.
inline std::vector<std::string> suspects_in(const Json& health) {
  std::vector<std::string> all;
  for (const Json& suspect : health.at("suspects")) {
    std::string hosts = suspect.value("host", "");
    for (const Json& host : suspect.value("hosts", Json::array())) {
      hosts += (hosts.empty() ? "" : ",") + host.get<std::string>();
    }
    all.push_back(hosts);
  }
  return all;
}

/// The verdict, the suspects' reasons and the findings.
inline std::string words_in(const Json& health) {
  return health.at("verdict").get<std::string>() + health.at("suspects").dump() +
         health.at("findings").dump();
}

}  // namespace collsim
