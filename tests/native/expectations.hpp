#pragma once

#include <gtest/gtest.h>

#include "tests/native/launch.hpp"

// For the tests of `collsim-native run`.
namespace collsim {

inline const Words brief{"job.warmup=1", "job.iterations=2"};

inline const Words every_type{
    "job.type=int8,uint8,int16,uint16,int32,uint32,int64,uint64,float16,bfloat16,float32,float64",
    "job.op=sum,prod,min,max", "job.size=5003B", "job.algorithm=direct"};

inline void expect_all_right(const Finished& run, std::size_t rows) {
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  const auto records = csv_records(run.out);
  EXPECT_EQ(records.size(), rows);
  for (const Record& row : records) {
    EXPECT_EQ(row.at("status"), "ok") << row.at("reason");
    EXPECT_EQ(row.at("wrong"), "0");
    EXPECT_LE(std::stod(row.at("min_us")), std::stod(row.at("time_us")));
    EXPECT_GE(std::stod(row.at("max_us")), std::stod(row.at("time_us")));
  }
}

}  // namespace collsim
