# Each NAME_bench.cpp is a program of its own, bench-NAME. They are built with the tests, never run by them.
file(GLOB benchmarks CONFIGURE_DEPENDS *_bench.cpp)
foreach(source ${benchmarks})
  cmake_path(GET source STEM name)
  string(REGEX REPLACE "(.*)_bench" "bench-\\1" name ${name})
  collsim_program(${name} ${source} USES collsim_process fmt::fmt)
endforeach()

collsim_program(s4u-ring s4u_ring.cpp USES PkgConfig::SimGrid)
add_dependencies(bench-flow s4u-ring)

target_sources(bench-validation PRIVATE validation/baseline.cpp validation/data_sets.cpp validation/plot.cpp)
target_link_libraries(bench-validation PRIVATE collsim::validate)
target_compile_options(bench-validation PRIVATE -O0)

target_sources(bench-auto PRIVATE ../support/auto_sample.cpp ../support/simulate.cpp)
target_link_libraries(bench-auto PRIVATE collsim::simulator nlohmann_json::nlohmann_json)
target_compile_options(bench-auto PRIVATE -O0)
