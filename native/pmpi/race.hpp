#pragma once

#include "native/communicator.hpp"

namespace collsim::native {

/// Longer calls are raced at this many bytes.
inline constexpr Count longest_race = Count{4} << 20;

/// Collective. Times a call like this one both ways, on buffers of its own. Every rank gets the
/// same answer, which is empty if their calls differ in length. `run_ours` does all that taking a
/// call costs.
std::optional<bool> beats_mpi(MPI_Comm comm, const Invocation& like,
                              const std::function<void(Invocation&)>& run_ours);

}  // namespace collsim::native
