# The layers above SimGrid, and the program `collsim`.

collsim_layer(sim ABOVE models algorithms USES PkgConfig::SimGrid ${CSV_LIBRARY})
target_include_directories(collsim_sim_objects SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
collsim_shareable(collsim_sim_objects)
collsim_layer(validate ABOVE sim USES PkgConfig::CMinpack)
collsim_layer(cli/study ABOVE sim program output)
collsim_layer(cli/report ABOVE study)
collsim_layer(cli/tune ABOVE study)
collsim_layer(cli/slurm ABOVE study)
collsim_layer(cli/commands ABOVE report slurm tune study validate)
target_compile_definitions(collsim_study_objects PRIVATE COLLSIM_VERSION="${PROJECT_VERSION}")

find_path(COLLSIM_CHART_JS_DIR chart.min.js PATHS /usr/share/javascript/chart.js)
if(NOT COLLSIM_CHART_JS_DIR)
  message(WARNING "No chart.min.js (Debian: libjs-chart.js), so `collsim report` will not work")
endif()
file(GLOB report_files CONFIGURE_DEPENDS cli/report/*.js cli/report/*.html)
collsim_embed(collsim_report_objects cli/report/assets.hpp ${report_files}
              ${COLLSIM_CHART_JS_DIR}/chart.min.js)

collsim_program(collsim cli/main.cpp USES collsim::commands)
collsim_takes_plugins(collsim)

if(COLLSIM_SANITIZE)
  # Optimising the commands with their checks would take longer than all the tests.
  foreach(name output study report slurm tune commands validate)
    target_compile_options(collsim_${name}_objects PRIVATE -O0)
  endforeach()
endif()
