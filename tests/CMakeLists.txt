find_package(GTest REQUIRED)
include(GoogleTest)

set(test_seconds 300)
if(COLLSIM_SANITIZE)
  set(test_seconds 1800)
endif()

# The code under test is optimised. Optimising the tests themselves would only slow the build.
function(collsim_test_options target)
  collsim_compile_options(${target})
  collsim_cache_precompiled(${target})
  target_compile_options(${target} PRIVATE -O0 -pthread)
  target_link_libraries(${target} PRIVATE fmt::fmt GTest::gtest)
endfunction()

# Parsing these is a third of the cost of a test file. scripts/lint precompiles the same list.
add_library(collsim_test_headers OBJECT ${PROJECT_BINARY_DIR}/no_code.cpp)
collsim_test_options(collsim_test_headers)
target_precompile_headers(collsim_test_headers PRIVATE <gmock/gmock.h> <fmt/format.h> <algorithm> <coroutine>
                          <filesystem> <fstream> <numeric> <ranges> <span> <variant>)

function(collsim_test_code)
  foreach(target ${ARGN})
    collsim_test_options(${target})
    target_precompile_headers(${target} REUSE_FROM collsim_test_headers)
  endforeach()
endfunction()

# No test runs these, so only `cmake --build build --target benchmarks` builds them.
add_custom_target(benchmarks)
function(collsim_benchmark name)
  collsim_program(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(benchmarks ${name})
endfunction()

add_library(collsim_process STATIC support/process.cpp)
collsim_test_code(collsim_process)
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

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "/support/process\\.cpp$|/tests/native/[^/]*$")
collsim_join_sources(tests test_sources -O0)
collsim_program(collsim_tests ${test_sources} USES collsim_readers collsim::validate collsim_process GTest::gmock_main)
collsim_program(collsim-stuck ../cli/main.cpp cli/stuck_algorithm.cpp study/sweep_hazards.cpp USES collsim::commands)
collsim_test_code(collsim_readers collsim_tests collsim-stuck)
# The tests build these two against an installed collsim. Here they only give the lint its commands.
foreach(example what_if sweep_and_tune)
  collsim_program(${example} install/project/${example}.cpp USES collsim::simulator)
  set_target_properties(${example} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()
add_dependencies(collsim_tests collsim collsim-stuck collsim_simulator collsim_nccl_tuner one_shot)
gtest_discover_tests(collsim_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_seconds})

if(NOT COLLSIM_SANITIZE)
  add_subdirectory(bench)
endif()
