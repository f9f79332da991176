#pragma once

#include <gtest/gtest.h>

#include "tests/support/words.hpp"

namespace collsim {

using Records = std::vector<std::map<std::string, std::string>>;

inline const Overrides star{
    "/dev/null",          "fabric.topology=star", "fabric.hosts=16", "fabric.bandwidth=100Gbps",
    "fabric.latency=1us", "network.header=0",     "--format=csv"};

class Tune : public testing::Test {
 protected:
  Records tune(const Overrides& arguments) const {
    const Finished tuned = run_collsim(Overrides{"tune", "--export", file_} + star + arguments);
    EXPECT_EQ(tuned.status, 0) << tuned.err;
    return csv_records(tuned.out);
  }
  std::vector<std::string> winners(const Overrides& arguments) const {
    std::vector<std::string> names;
    for (auto& line : tune(arguments)) names.push_back(line["algorithm"]);
    return names;
  }

  TemporaryFolder folder_;
  const std::string file_ = folder_.path("rules");
};

}  // namespace collsim
