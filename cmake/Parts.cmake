# Which of the optional parts to build. With AUTO, a part is built if what it needs is there.

set(COLLSIM_SIMULATOR AUTO CACHE STRING "Build collsim, which needs SimGrid: AUTO, ON or OFF")
set(COLLSIM_NATIVE AUTO CACHE STRING "Build collsim-native and the libraries, which need MPI: AUTO, ON or OFF")
set(COLLSIM_CUDA AUTO CACHE STRING "Give the native parts GPU support, which needs nvcc: AUTO, ON or OFF")

# Sets `result` to whether the part is both wanted and possible.
function(collsim_settle option result found need)
  set(${result} OFF PARENT_SCOPE)
  if(${option} AND found)
    set(${result} ON PARENT_SCOPE)
  elseif(${option} STREQUAL AUTO)
    message(STATUS "${option} is left out: ${need} was not found")
  elseif(${option})
    message(FATAL_ERROR "${option} needs ${need}; install it, or configure with -D${option}=OFF")
  endif()
endfunction()

find_package(PkgConfig)
if(COLLSIM_SIMULATOR AND PkgConfig_FOUND)
  pkg_check_modules(SimGrid IMPORTED_TARGET simgrid>=3.32)
  pkg_check_modules(CMinpack IMPORTED_TARGET cminpack)
  find_library(CSV_LIBRARY csv)
  find_path(CSV_INCLUDE_DIR csv.h)
  find_package(ZLIB)
  find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
endif()
if(SimGrid_FOUND AND CMinpack_FOUND AND CSV_LIBRARY AND CSV_INCLUDE_DIR AND ZLIB_FOUND AND PROTOZERO_INCLUDE_DIR)
  set(simulator_found ON)
endif()
collsim_settle(COLLSIM_SIMULATOR collsim_has_simgrid "${simulator_found}"
               "SimGrid 3.32 or later with cminpack, libcsv, zlib, protozero and pkg-config")

# The shared memory and its signs of life rest on Linux's system calls.
if(COLLSIM_NATIVE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.1 COMPONENTS CXX)
endif()
collsim_settle(COLLSIM_NATIVE collsim_has_mpi "${MPI_CXX_FOUND}" "MPI 3.1 or later on Linux")

if(NOT collsim_has_simgrid AND NOT collsim_has_mpi)
  message(FATAL_ERROR "There is nothing to build: install SimGrid for collsim, or MPI for collsim-native")
endif()

if(COLLSIM_CUDA AND collsim_has_mpi)
  # 0.1.0 left its default of 75 in the cache, where it would pass for the user's choice.
  get_property(origin CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(origin STREQUAL "The GPUs to compile for")
    unset(CMAKE_CUDA_ARCHITECTURES CACHE)
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    # A driver older than the toolkit cannot compile its PTX, so each generation gets machine code,
    # which also runs on its later members.
    set(collsim_gpu_architectures 70 75 80 90 100 110 120)
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    find_package(CUDAToolkit 11.7)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+" known "${known}")
    list(JOIN known "|" known)
    list(FILTER collsim_gpu_architectures INCLUDE REGEX "^(${known})$")
  endif()
endif()
collsim_settle(COLLSIM_CUDA collsim_has_cuda "${CUDAToolkit_FOUND}" "MPI and the CUDA toolkit 11.7 or later")
