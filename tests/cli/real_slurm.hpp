#pragma once

#include <unistd.h>

#include "tests/support/words.hpp"

namespace collsim {

inline constexpr const char* what_slurm_needs =
    "needs root, namespaces, and the packages slurm-wlm, munge and iproute2";

/// Whether with_slurm.sh can run here.
inline bool can_start_slurm() {
  return geteuid() == 0 && has_program("slurmctld") && has_program("munged") && has_program("ip") &&
         run_process({"unshare", "--net", "--pid", "--fork", "true"}).status == 0;
}

}  // namespace collsim
