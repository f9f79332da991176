# How collsim's folders become targets.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(COLLSIM_CCACHE ccache)
  if(COLLSIM_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${COLLSIM_CCACHE})
  endif()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# On a cluster, dependencies are in prefixes that the loader does not know.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_CXX_EXTENSIONS OFF)

function(collsim_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  # Fused multiply-add would make results differ between processors.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -ffp-contract=off
                         $<$<BOOL:${COLLSIM_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Collecting its garbage more often would cost g++ a tenth of its time. The warning is meant for
    # headers, and takes a joined source for one.
    target_compile_options(${target} PRIVATE --param=ggc-min-heapsize=1048576 -Wno-subobject-linkage)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 wrongly warns about "text" + std::string.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

function(collsim_cache_precompiled target)
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
    # Without this, ccache passes over every file that uses a precompiled header.
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER
                          "env;CCACHE_SLOPPINESS=pch_defines,time_macros;${CMAKE_CXX_COMPILER_LAUNCHER}")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>)
  endif()
endfunction()

# Layers go into shared libraries, and share one precompiled header, which needs the same flags.
function(collsim_layer_options target)
  collsim_compile_options(${target})
  collsim_cache_precompiled(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

function(collsim_precompile_libraries)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/no_code.cpp CONTENT "")
  add_library(collsim_headers OBJECT ${PROJECT_BINARY_DIR}/no_code.cpp)
  collsim_layer_options(collsim_headers)
  target_precompile_headers(collsim_headers PRIVATE <fmt/format.h> <algorithm> <array> <cmath> <coroutine>
                            <deque> <filesystem> <fstream> <functional> <map> <memory> <numeric> <optional>
                            <ranges> <set> <span> <sstream> <string> <unordered_map> <variant> <vector>)
endfunction()

# Defines collsim::<last part of folder> from its sources but main.cpp. Algorithms, topologies and
# keys register themselves, so programs link the objects: a linker would drop them from an archive.
# A COLD layer only starts work that others do.
function(collsim_layer folder)
  cmake_parse_arguments(LAYER "COLD" "NAME" "ABOVE;USES;EXCEPT" ${ARGN})
  cmake_path(GET folder FILENAME name)
  if(LAYER_NAME)
    set(name ${LAYER_NAME})
  endif()
  list(TRANSFORM LAYER_ABOVE PREPEND collsim::)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  foreach(subfolder ${LAYER_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "/${folder}/${subfolder}/[^/]*$")
  endforeach()
  collsim_join_sources(${name} sources $<IF:$<BOOL:${LAYER_COLD}>,-Og,-O1>)

  add_library(collsim_${name}_objects OBJECT ${sources})
  collsim_layer_options(collsim_${name}_objects)
  target_precompile_headers(collsim_${name}_objects REUSE_FROM collsim_headers)
  target_link_libraries(collsim_${name}_objects PUBLIC ${LAYER_ABOVE} ${LAYER_USES})

  add_library(collsim_${name} INTERFACE)
  target_link_libraries(collsim_${name} INTERFACE collsim_${name}_objects)
  target_sources(collsim_${name} INTERFACE $<TARGET_OBJECTS:collsim_${name}_objects>)
  add_library(collsim::${name} ALIAS collsim_${name})
endfunction()

function(collsim_program name)
  cmake_parse_arguments(PROGRAM "" "" "USES" ${ARGN})
  add_executable(${name} ${PROGRAM_UNPARSED_ARGUMENTS})
  collsim_compile_options(${name})
  target_link_libraries(${name} PRIVATE ${PROGRAM_USES})
endfunction()

# The program exports its symbols to the plug-ins that it loads.
function(collsim_takes_plugins name)
  target_link_options(${name} PRIVATE LINKER:--export-dynamic)
endfunction()
