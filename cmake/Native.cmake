# The parts that run for real: libcollsim_native.so, libcollsim_pmpi.so and collsim-native.

find_package(Threads REQUIRED)

collsim_layer(native EXCEPT cuda harness pmpi ABOVE algorithms
              USES MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS})
collsim_layer(native/harness ABOVE native)
collsim_layer(native/pmpi ABOVE native)
# At -O2, g++ vectorises only loops whose length it knows.
set_source_files_properties(native/reduction/host_reduction.cpp PROPERTIES COMPILE_OPTIONS
                            "-ftree-vectorize;$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")

if(collsim_has_cuda)
  add_library(collsim_kernel STATIC native/cuda/kernel.cu)
  target_include_directories(collsim_kernel PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_features(collsim_kernel PRIVATE cuda_std_17)
  target_compile_options(collsim_kernel PRIVATE --fmad=false -Xcompiler=-Wall,-Wextra
                         $<$<BOOL:${COLLSIM_WERROR}>:-Werror=all-warnings>)
  if(collsim_gpu_architectures)
    # All are assembled from the oldest one's PTX, so the C++ is compiled once. The PTX serves later GPUs.
    list(GET collsim_gpu_architectures 0 oldest)
    foreach(architecture ${collsim_gpu_architectures})
      target_compile_options(collsim_kernel PRIVATE -gencode=arch=compute_${oldest},code=sm_${architecture})
    endforeach()
    target_compile_options(collsim_kernel PRIVATE -gencode=arch=compute_${oldest},code=compute_${oldest})
  endif()
  set_target_properties(collsim_kernel PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(collsim_native_objects PRIVATE native/cuda/cuda_device.cpp)
  target_compile_definitions(collsim_native_objects PRIVATE COLLSIM_CUDA)
  target_link_libraries(collsim_native_objects PUBLIC collsim_kernel CUDA::cudart_static)

  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_HOME PATH_SUFFIXES lib)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    target_compile_definitions(collsim_harness_objects PRIVATE COLLSIM_NCCL="${NCCL_LIBRARY}")
    target_include_directories(collsim_harness_objects SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  endif()
endif()

add_library(collsim_library SHARED)
set_target_properties(collsim_library PROPERTIES OUTPUT_NAME collsim_native)
target_link_libraries(collsim_library PRIVATE collsim::native PUBLIC MPI::MPI_CXX)

# It exports MPI's names alone, so that nothing of ours can meet the application's.
add_library(collsim_preload SHARED)
set_target_properties(collsim_preload PROPERTIES OUTPUT_NAME collsim_pmpi
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/native/pmpi/exports.map)
target_link_libraries(collsim_preload PRIVATE collsim::pmpi)
target_link_options(collsim_preload PRIVATE
                    LINKER:--no-undefined,--version-script=${PROJECT_SOURCE_DIR}/native/pmpi/exports.map)

# The models are linked for their keys, which a native run checks.
collsim_layer(cli/native COLD NAME native_commands ABOVE harness models program output)
collsim_program(collsim-native cli/native/main.cpp USES collsim::native_commands)
collsim_takes_plugins(collsim-native)
