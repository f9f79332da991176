#pragma once

#include "native/communicator.hpp"

// The application's handle for one of our persistent requests is a real one of the MPI library's: a
// persistent receive from this process itself. We send its message when our call has finished, and
// so every kind of wait and test works on it, also among the application's other requests.
namespace collsim::native {

/// Collective. Empty if the call is left to the MPI library. Otherwise MPI's code, and on success
/// it has set the handle.
std::optional<int> offer_for_good(Collective collective, const std::optional<Invocation>& call,
                                  MPI_Comm comm, bool plain, MPI_Request* handle) noexcept;

/// After MPI_Finalize. Ends the requests that the application has not freed.
void close_requests();

}  // namespace collsim::native
