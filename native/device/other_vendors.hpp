#pragma once

// AMD's and Intel's GPUs. collsim does not run on them, but must not take their memory for the
// host's. Their runtimes are asked once the application has loaded them, and never loaded by us:
// ours might be another version than the one that it brings.
namespace collsim::native {

/// Whether such a runtime is loaded, or the host has a GPU for which one may be loaded later.
bool may_meet_other_vendors();

/// Whether the address lies in the memory of such a GPU.
bool is_other_vendors_memory(const void* address);

}  // namespace collsim::native
