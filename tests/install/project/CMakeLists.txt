cmake_minimum_required(VERSION 3.25)
project(mine LANGUAGES CXX)

find_package(collsim 0.1 REQUIRED)

add_library(one_shot MODULE one_shot.cpp)
target_link_libraries(one_shot PRIVATE collsim::plugin)

add_executable(what_if what_if.cpp)
target_link_libraries(what_if PRIVATE collsim::simulator)

add_executable(sweep_and_tune sweep_and_tune.cpp)
target_link_libraries(sweep_and_tune PRIVATE collsim::simulator)
