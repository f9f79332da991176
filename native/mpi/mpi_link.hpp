#pragma once

#include <map>
#include <utility>

#include "native/mpi/ranks.hpp"
#include "native/operation.hpp"

namespace collsim::native {

/// Messages to and from other nodes, by MPI point-to-point.
class MpiLink {
 public:
  /// The communicator serves context 0. From here on its errors are returned, and thrown.
  explicit MpiLink(MPI_Comm comm);

  /// A context has a communicator of its own, which keeps all tags free for it.
  void open_context(std::uint32_t context, OwnedComm comm);
  void close_context(std::uint32_t context) { contexts_.erase(context); }

  void send(Transfer& transfer) { post(transfer, true); }
  void receive(Transfer& transfer) { post(transfer, false); }
  /// Returns whether anything finished.
  bool poll() { return !requests_.empty() && test_requests(); }
  /// Lets the MPI library advance the application's own messages.
  void nudge() const;

 private:
  void post(Transfer& transfer, bool sends);
  bool test_requests();

  MPI_Comm comm_;
  int highest_tag_ = 0;
  std::map<std::uint32_t, OwnedComm> contexts_;
  std::vector<MPI_Request> requests_;
  std::vector<Transfer*> transfers_;  ///< of each request
  std::vector<int> finished_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace collsim::native
