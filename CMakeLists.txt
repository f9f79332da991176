cmake_minimum_required(VERSION 3.25)
project(collsim VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Simulates collective communication on a network, and runs it for real")

option(COLLSIM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(COLLSIM_WERROR "Treat compiler warnings as errors" OFF)
option(COLLSIM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(COLLSIM_FUZZ "Build for libFuzzer, with sanitizers; needs clang" OFF)

include(cmake/Embed.cmake)
include(cmake/Layers.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Units.cmake)

find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
include(cmake/Parts.cmake)

if(NOT TARGET yaml-cpp::yaml-cpp)  # its name since 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

collsim_precompile_libraries()
collsim_layer(common EXCEPT results USES fmt::fmt yaml-cpp::yaml-cpp ${CMAKE_DL_LIBS})
# Apart, so that the libraries which applications load hold no JSON.
collsim_layer(common/results ABOVE common USES nlohmann_json::nlohmann_json)
collsim_layer(algorithms ABOVE common USES pugixml::pugixml)
collsim_layer(topologies ABOVE common USES Boost::headers)
collsim_layer(models ABOVE topologies)
collsim_layer(cli/program COLD ABOVE algorithms USES CLI11::CLI11)
collsim_layer(cli/output COLD ABOVE results)
target_compile_definitions(collsim_program_objects PRIVATE COLLSIM_VERSION="${PROJECT_VERSION}")

# NCCL loads it on nodes that may have nothing else of ours, so it links none of the layers.
add_library(collsim_nccl_tuner MODULE nccl_plugin/tuner.cpp)
collsim_compile_options(collsim_nccl_tuner)
set_target_properties(collsim_nccl_tuner PROPERTIES CXX_VISIBILITY_PRESET hidden)

if(collsim_has_simgrid)
  include(cmake/Simulator.cmake)
endif()
if(collsim_has_mpi)
  include(cmake/Native.cmake)
endif()

include(cmake/Install.cmake)

if(COLLSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
