#include "native/execution/backend.hpp"

namespace collsim::native {

Backend::Backend(MPI_Comm comm, const Options& options)
    : host_(comm, options.ranks_per_node, options.shared_memory_folder, options.shared_memory),
      devices_(host_, options) {}

void Backend::stage(Operation operation, const Sweep& sweep, Place place) {
  if (place == Place::host) {
    reduce(operation, {}, sweep, false);
    return;
  }
  device_link_->copy(operation,
                     place == Place::device ? Device::Stream::inwards : Device::Stream::outwards,
                     sweep.target, sweep.sources[0], sweep.bytes);
}

}  // namespace collsim::native
