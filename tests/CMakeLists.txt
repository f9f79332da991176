find_package(GTest REQUIRED)
include(GoogleTest)

set(test_seconds 300)
if(COLLSIM_SANITIZE)
  set(test_seconds 1800)
endif()

add_library(collsim_process STATIC support/process.cpp)
collsim_compile_options(collsim_process)
# As flags, these paths would be part of the precompiled header, and no two checkouts could share it.
file(CONFIGURE OUTPUT test_paths.h CONTENT [[
#define COLLSIM_SOURCE_DIR "@PROJECT_SOURCE_DIR@"
#define COLLSIM_BIN_DIR "@CMAKE_RUNTIME_OUTPUT_DIRECTORY@"
]])
target_include_directories(collsim_process PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

add_library(one_shot MODULE install/project/one_shot.cpp)
collsim_compile_options(one_shot)
target_link_libraries(one_shot PRIVATE collsim::plugin)

if(collsim_has_mpi)
  add_subdirectory(native)
endif()
if(NOT collsim_has_simgrid)
  return()
endif()

add_library(collsim_readers OBJECT fuzz/readers.cpp)
collsim_compile_options(collsim_readers)
target_link_libraries(collsim_readers PRIVATE collsim_study_objects collsim_process)
if(COLLSIM_FUZZ)
  collsim_program(collsim-fuzz USES collsim_readers collsim::validate collsim_process)
  target_link_options(collsim-fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
target_compile_options(collsim_readers PRIVATE -O0)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "/support/process\\.cpp$|/tests/native/[^/]*$")
collsim_join_sources(tests test_sources -O0)
collsim_program(collsim_tests ${test_sources} USES collsim_readers collsim::validate collsim_process GTest::gmock_main)
collsim_program(collsim-stuck ../cli/main.cpp cli/stuck_algorithm.cpp study/sweep_hazards.cpp USES collsim::commands)
collsim_program(what_if install/project/what_if.cpp USES collsim::simulator)
collsim_program(sweep_and_tune install/project/sweep_and_tune.cpp USES collsim::simulator)
add_dependencies(collsim_tests collsim collsim-stuck collsim_simulator collsim_nccl_tuner one_shot)
# The code under test is optimised. Optimising the tests themselves would only slow the build.
target_compile_options(collsim_tests PRIVATE -O0)
# Parsing these is a third of the cost of a test file. scripts/lint precompiles the same list.
target_precompile_headers(collsim_tests PRIVATE <gmock/gmock.h> <fmt/format.h> <algorithm> <coroutine>
                          <filesystem> <fstream> <numeric> <ranges> <span> <variant>)
collsim_cache_precompiled(collsim_tests)
gtest_discover_tests(collsim_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_seconds})

if(NOT COLLSIM_SANITIZE)
  add_subdirectory(bench)
endif()
