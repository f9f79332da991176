# The programs that gpu_test.cpp starts. They have the preloaded library's objects built in.

# Under a vendor's name, so in a folder that no other program searches.
function(collsim_mock target name source)
  add_library(${target} SHARED ${source})
  collsim_compile_options(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${target})
endfunction()

collsim_mock(mock-rocm hsa-runtime64 vendors/mock_runtime.cpp)
collsim_mock(mock-level-zero ze_loader vendors/mock_runtime.cpp)
collsim_program(vendor-ranks vendors/vendor_ranks.cpp USES collsim::pmpi collsim_ranks_main)
collsim_test_code(vendor-ranks)
# A sanitizer's dlopen would not see a RUNPATH of the program.
target_link_options(vendor-ranks PRIVATE LINKER:--disable-new-dtags)
set_target_properties(vendor-ranks PROPERTIES BUILD_RPATH
                      "${PROJECT_BINARY_DIR}/lib/mock-rocm;${PROJECT_BINARY_DIR}/lib/mock-level-zero")
add_dependencies(vendor-ranks mock-rocm mock-level-zero)
add_dependencies(native_tests vendor-ranks)

if(collsim_has_cuda)
  collsim_mock(mock-cuda cuda cuda/mock_cuda.cpp)
  target_link_libraries(mock-cuda PRIVATE CUDA::toolkit)
  add_library(collsim_application OBJECT cuda/application_ranks.cpp)
  collsim_test_code(collsim_application)
  target_link_libraries(collsim_application PUBLIC collsim_ranks_main CUDA::toolkit fmt::fmt)
  collsim_program(cuda-ranks USES collsim_application collsim::pmpi)
  # The mock comes first, so the linker takes nothing from the runtime's archive or the kernel's.
  collsim_program(mock-cuda-ranks USES mock-cuda collsim_application collsim::pmpi)
  add_dependencies(native_tests cuda-ranks mock-cuda-ranks)
endif()
