# Compiles a layer's sources together, in a few units. Apart, most of the time of a build and of the
# lint goes to the same library templates in every file. So two files of one layer must not give one
# name to different things. CMake's own unity build cannot tell hot code from the rest, and its
# absolute paths keep checkouts from sharing a compiler cache.

option(COLLSIM_JOIN_SOURCES "Compile the sources of a layer together" ON)

# Users add files to these, and should not have to know the names in the others. Such a file only
# registers something, so it has no header.
set(collsim_users_folders algorithms/library models/packet/transports topologies)
# It has compiler flags of its own.
set(collsim_unjoined_folders native/reduction)

# Where a simulation or a native call spends its time. The rest runs once for a row or a command, and
# is optimised less.
set(collsim_hot_folders
    "algorithms(/(classic|library|msccl|nccl|papers|patterns))?" common/base "models(/.*)?"
    "native(/(cuda|device|execution|mpi|pmpi|reduction|shared|harness))?"
    "sim/(communicator|explain|graph|importers/traces|players|shortcuts|simgrid)" "topologies(/(builders|routing))?")
list(JOIN collsim_hot_folders | collsim_hot_folders)

# Replaces the list of sources in `variable` by the units to compile for `target`. Those that are not
# hot get the flag `optimisation` in a release build.
function(collsim_join_sources target variable optimisation)
  set(units)
  set(names)
  set(cool_units)
  foreach(source ${${variable}})
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(REPLACE_EXTENSION source .hpp OUTPUT_VARIABLE header)
    if(folder MATCHES "^(${collsim_hot_folders})$")
      set(name hot)
    else()
      set(name cool)
    endif()
    set(unit ${source})
    if(COLLSIM_JOIN_SOURCES AND NOT folder IN_LIST collsim_unjoined_folders
       AND (EXISTS ${header} OR NOT folder IN_LIST collsim_users_folders))
      # The packet model's inner loop is inlined best in a unit of its own. Traces, training and SimGrid bring
      # heavy headers that the rest does not need. Tests go by their folders.
      if(folder MATCHES "^(models/packet|sim/importers/traces|sim/importers/training|validate/steps|sim/simgrid|tests/[a-z]+|native/[a-z]+)")
        string(MAKE_C_IDENTIFIER ${name}_${CMAKE_MATCH_1} name)
      endif()
      set(unit ${PROJECT_BINARY_DIR}/units/${target}/${name}.cpp)
      list(APPEND names ${name})
      string(APPEND text_${name} "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    endif()
    list(APPEND units ${unit})
    if(name MATCHES "^cool")
      list(APPEND cool_units ${unit})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES names)
  foreach(name ${names})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${target}/${name}.cpp CONTENT "${text_${name}}")
  endforeach()
  list(REMOVE_DUPLICATES units)
  if(cool_units)
    set_source_files_properties(${cool_units} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:${optimisation}>)
  endif()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()
