# The layers above SimGrid, and the program `collsim`.

collsim_layer(sim ABOVE models algorithms results USES PkgConfig::SimGrid ${CSV_LIBRARY})
target_include_directories(collsim_sim_objects SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
collsim_layer(study ABOVE sim)
collsim_shareable(collsim_sim_objects collsim_study_objects)
collsim_layer(validate ABOVE study USES PkgConfig::CMinpack)
collsim_layer(cli/sweeps ABOVE study program output)
collsim_layer(cli/slurm ABOVE study)
collsim_layer(cli/commands ABOVE slurm sweeps validate)
target_compile_definitions(collsim_study_objects PRIVATE COLLSIM_VERSION="${PROJECT_VERSION}")

find_path(COLLSIM_CHART_JS_DIR chart.min.js PATHS /usr/share/javascript/chart.js)
if(NOT COLLSIM_CHART_JS_DIR)
  message(WARNING "No chart.min.js (Debian: libjs-chart.js), so `collsim report` will not work")
endif()
file(GLOB report_files CONFIGURE_DEPENDS study/report/*.js study/report/*.html)
collsim_embed(collsim_study_objects study/report/assets.hpp ${report_files}
              ${COLLSIM_CHART_JS_DIR}/chart.min.js)

collsim_program(collsim cli/main.cpp USES collsim::commands)
collsim_takes_plugins(collsim)

if(COLLSIM_SANITIZE)
  # Optimising the commands with their checks would take longer than all the tests.
  foreach(name results study output sweeps slurm commands validate)
    target_compile_options(collsim_${name}_objects PRIVATE -O0)
  endforeach()
endif()
