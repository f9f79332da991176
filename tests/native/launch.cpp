#include "tests/native/launch.hpp"

#include <algorithm>
#include <iostream>

namespace collsim {

std::string program(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").replace_filename(name);
}

std::string preloaded_library() {
  return std::filesystem::path(program("../lib/libcollsim_pmpi.so")).lexically_normal();
}

std::string mpi_launcher() {
  const std::string bundled = program("mpirun");
  return std::filesystem::exists(bundled) ? bundled : COLLSIM_MPIEXEC;
}

Words launch_words(int ranks, const Words& command, const std::string& launcher) {
  // Open MPI 4 and 5 read these, and MPICH needs none. Probing for network cards and waiting to
  // kill ranks would take most of a test's time.
  Words words{"env",
              "OMPI_ALLOW_RUN_AS_ROOT=1",
              "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
              "OMPI_MCA_rmaps_base_oversubscribe=1",
              "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
              "OMPI_MCA_pml=ob1",
              "OMPI_MCA_btl=^openib,ofi,uct,usnic,tcp",
              "OMPI_MCA_odls_base_sigkill_timeout=0",
              "timeout",
              "280",
              launcher,
              "-n",
              std::to_string(ranks)};
  return words + command;
}

Finished run_native(int ranks, const Words& arguments) {
  return launch(ranks,
                Words{program("collsim-native"), "run", "/dev/null", "--format=csv"} + arguments);
}

std::string output_of(const Finished& run) {
  if (run.status == 0) return run.out;
  std::cerr << run.out << run.err;
  std::exit(1);
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace collsim
