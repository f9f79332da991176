# What `cmake --install` and `cpack` deliver, and the targets that other projects link.

include(CMakePackageConfigHelpers)

# Programs and libraries find the shipped files from their own place (common/base/shipped_files.cpp), so
# a prefix always has bin/, lib/ and share/, and so has the build folder.
set(shipped ${PROJECT_BINARY_DIR}/share/collsim)
file(MAKE_DIRECTORY ${shipped})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scenarios ${shipped}/scenarios SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/validate/profiles ${shipped}/profiles SYMBOLIC)
install(DIRECTORY scenarios validate/profiles DESTINATION share/collsim)
install(DIRECTORY docs DESTINATION share/doc/collsim)
install(FILES README.md LICENSE DESTINATION share/doc/collsim)

# The public headers are few (docs/library.md). The others are here because those include them.
install(DIRECTORY common algorithms DESTINATION include/collsim FILES_MATCHING PATTERN *.hpp
        REGEX "/(checker|choosers|classic|library|nccl|papers|patterns|plan|results)$" EXCLUDE)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/collsim>)

# A plug-in links nothing: it takes its symbols from the program that loads it.
add_library(collsim_plugin INTERFACE)
set(libraries plugin)
set(programs collsim_nccl_tuner)

if(collsim_has_simgrid)
  add_library(collsim_simulator SHARED)
  target_link_libraries(collsim_simulator PRIVATE collsim::study)
  list(APPEND libraries simulator)
  list(APPEND programs collsim)
  foreach(header sim/simulator study/study study/report/report study/tuning/tuning)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header}.hpp DESTINATION include/collsim/${folder})
  endforeach()

  add_custom_command(TARGET collsim POST_BUILD
                     COMMAND collsim schema > ${shipped}/scenario.schema.json
                     COMMAND collsim completion > ${PROJECT_BINARY_DIR}/completion.bash)
  install(FILES ${shipped}/scenario.schema.json DESTINATION share/collsim)
  install(FILES ${PROJECT_BINARY_DIR}/completion.bash RENAME collsim
          DESTINATION share/bash-completion/completions)
endif()

if(collsim_has_mpi)
  list(APPEND libraries library)
  list(APPEND programs collsim-native collsim_preload)
  foreach(header communicator options shared_error device/device reduction/reduction)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES native/${header}.hpp DESTINATION include/collsim/native/${folder})
  endforeach()
endif()

foreach(name ${libraries})
  add_library(collsim::${name} ALIAS collsim_${name})
  set_target_properties(collsim_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(collsim_${name} INTERFACE ${headers})
  target_compile_features(collsim_${name} INTERFACE cxx_std_20)
  install(TARGETS collsim_${name} EXPORT collsim LIBRARY DESTINATION lib)
endforeach()
install(TARGETS ${programs} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)

install(EXPORT collsim NAMESPACE collsim:: FILE collsimTargets.cmake DESTINATION lib/cmake/collsim)
configure_file(cmake/collsimConfig.cmake.in collsimConfig.cmake @ONLY)
write_basic_package_version_file(collsimConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/collsimConfig.cmake ${PROJECT_BINARY_DIR}/collsimConfigVersion.cmake
        DESTINATION lib/cmake/collsim)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The collsim authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "graphviz, mpi-default-bin")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
