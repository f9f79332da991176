# `native-ranks` and the `preloaded-` programs run on every rank. `native_tests` starts them with mpirun.

# FindMPI's launcher may belong to another MPI than its compiler does, when Debian has two.
string(REGEX REPLACE "mpi(cxx|c\\+\\+|CC)([^/]*)$" "mpiexec\\2" launcher "${MPI_CXX_COMPILER}")
if(launcher STREQUAL MPI_CXX_COMPILER OR NOT EXISTS "${launcher}")
  set(launcher ${MPIEXEC_EXECUTABLE})
endif()
if(collsim_has_cuda AND collsim_gpu_architectures)
  set(nvcc_for_all_gpus ${CMAKE_CUDA_COMPILER})
endif()
file(GENERATE OUTPUT native_paths.h CONTENT "#define COLLSIM_MPIEXEC \"${launcher}\"
#define COLLSIM_NVCC_FOR_ALL_GPUS \"${nvcc_for_all_gpus}\"
#define COLLSIM_PRELOAD \"$<TARGET_FILE:collsim_preload>\"
#define COLLSIM_FORTRAN_RANK \"${CMAKE_CURRENT_SOURCE_DIR}/corners/fortran_rank.F90\"
")
add_library(collsim_launch STATIC launch.cpp)
target_include_directories(collsim_launch PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(collsim_launch PUBLIC collsim_process)

# The oracle and the emulated device work through every element, so they are optimised.
add_library(collsim_oracle STATIC oracle.cpp emulated_device.cpp)
collsim_compile_options(collsim_oracle)
target_link_libraries(collsim_oracle PUBLIC collsim::library fmt::fmt)
add_library(collsim_ranks_main STATIC ranks_main.cpp)
target_link_libraries(collsim_ranks_main PUBLIC MPI::MPI_CXX GTest::gtest)

collsim_program(native-ranks library_ranks.cpp USES collsim_oracle collsim_ranks_main)
collsim_program(preloaded-ranks preloaded_ranks.cpp USES collsim_ranks_main)
file(GLOB corners CONFIGURE_DEPENDS corners/*.cpp)
collsim_join_sources(corners corners -O0)
collsim_program(preloaded-corners ${corners} USES collsim_ranks_main ${CMAKE_DL_LIBS})
file(GLOB launchers CONFIGURE_DEPENDS *_test.cpp)
collsim_join_sources(native_tests launchers -O0)
collsim_program(native_tests ${launchers} USES collsim_oracle collsim_launch MPI::MPI_CXX GTest::gmock_main)
add_dependencies(native_tests native-ranks preloaded-ranks preloaded-corners collsim-native collsim_preload
                 one_shot)
if(collsim_has_simgrid)
  add_dependencies(native_tests collsim)
endif()
collsim_test_code(collsim_launch collsim_ranks_main native-ranks preloaded-ranks preloaded-corners native_tests)
# Ranks that share their processors with another test take many times as long.
gtest_discover_tests(native_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_seconds} PROCESSORS 2)

include(gpu.cmake)

# The shared-memory protocol with threads for ranks, under ThreadSanitizer.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_cxx_source_compiles("int main() {}" COLLSIM_HAS_TSAN)
if(COLLSIM_HAS_TSAN AND NOT COLLSIM_SANITIZE)
  file(GLOB shared_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/native/shared/*.cpp)
  collsim_join_sources(protocol_threads shared_sources -O1)
  collsim_program(protocol-threads protocol_threads.cpp ${shared_sources} USES fmt::fmt Threads::Threads)
  target_compile_options(protocol-threads PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(protocol-threads PRIVATE -fsanitize=thread)
  add_dependencies(native_tests protocol-threads)
endif()

collsim_benchmark(allreduce-loop ../bench/native/allreduce_loop.cpp USES MPI::MPI_CXX)
foreach(name preload arrival gpu)
  collsim_benchmark(bench-${name} ../bench/native/${name}_bench.cpp USES collsim_launch fmt::fmt)
  add_dependencies(bench-${name} allreduce-loop collsim-native collsim_preload)
  collsim_test_code(bench-${name})
endforeach()
