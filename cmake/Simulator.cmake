# The layers above SimGrid, and the program `collsim`.

collsim_layer(sim ABOVE models algorithms results USES PkgConfig::SimGrid ZLIB::ZLIB ${CSV_LIBRARY})
# For the loops over hosts in sim/shortcuts. It needs no library.
target_compile_options(collsim_sim_objects PRIVATE -fopenmp-simd)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # Clang refuses a header that was precompiled without that flag.
  set_target_properties(collsim_sim_objects PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
target_include_directories(collsim_sim_objects SYSTEM PRIVATE ${CSV_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
collsim_layer(study ABOVE sim)
collsim_layer(validate COLD ABOVE study USES PkgConfig::CMinpack)
collsim_layer(cli COLD NAME commands EXCEPT native output program ABOVE validate program output)
target_compile_definitions(collsim_study_objects PRIVATE COLLSIM_VERSION="${PROJECT_VERSION}")

find_path(COLLSIM_CHART_JS_DIR chart.min.js PATHS /usr/share/javascript/chart.js)
if(NOT COLLSIM_CHART_JS_DIR)
  message(WARNING "No chart.min.js (Debian: libjs-chart.js), so `collsim report` will not work")
endif()
file(GLOB report_files CONFIGURE_DEPENDS study/report/*.js study/report/*.html)
collsim_embed(collsim_study_objects study/report/assets.hpp ${report_files}
              ${COLLSIM_CHART_JS_DIR}/chart.min.js)

# Of the copies of a template, the linker keeps the first, so the optimised layers come first.
collsim_program(collsim cli/main.cpp USES collsim::models collsim::algorithms collsim::sim collsim::commands)
collsim_takes_plugins(collsim)

if(COLLSIM_SANITIZE)
  # Optimising the commands with their checks would take longer than all the tests.
  foreach(name results study)
    target_compile_options(collsim_${name}_objects PRIVATE -O0)
  endforeach()
endif()
