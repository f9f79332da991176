# Each NAME_bench.cpp is a program of its own, bench-NAME.
file(GLOB benchmarks CONFIGURE_DEPENDS *_bench.cpp)
foreach(source ${benchmarks})
  cmake_path(GET source STEM name)
  string(REGEX REPLACE "(.*)_bench" "bench-\\1" name ${name})
  collsim_benchmark(${name} ${source} USES collsim_process)
  # It only starts programs and times them.
  collsim_test_code(${name})
endforeach()

collsim_benchmark(s4u-ring s4u_ring.cpp USES PkgConfig::SimGrid)
add_dependencies(bench-flow s4u-ring)

target_sources(bench-validation PRIVATE validation/baseline.cpp validation/congestion.cpp
               validation/data_sets.cpp validation/late_ranks.cpp validation/plot.cpp ../support/simulate.cpp)
target_link_libraries(bench-validation PRIVATE collsim::validate nlohmann_json::nlohmann_json)

target_sources(bench-auto PRIVATE ../support/auto_sample.cpp ../support/simulate.cpp)
target_link_libraries(bench-auto PRIVATE collsim::simulator nlohmann_json::nlohmann_json)

target_link_libraries(bench-steps PRIVATE collsim::models collsim::algorithms collsim::sim collsim::validate)
target_link_libraries(bench-contention PRIVATE collsim::validate nlohmann_json::nlohmann_json)
