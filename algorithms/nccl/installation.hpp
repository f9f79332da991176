#pragma once

// What NCCL costs on the scenario's hosts, from the keys under `host` that only NCCL reads.

#include "algorithms/nccl/plan.hpp"

namespace collsim::nccl {

/// For one channel, on the sender's own rail.
KernelTransport transport_on(const Machine& machine, const Plan& plan);

/// Whether NCCL may choose it by itself.
bool is_enabled(const Machine& machine, Wire wire);

}  // namespace collsim::nccl
