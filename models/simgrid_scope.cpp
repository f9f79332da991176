#include "models/simgrid_scope.hpp"

#include <fmt/format.h>

#include "models/links/faults.hpp"
#include "models/network.hpp"
#include "topologies/routing/router.hpp"

namespace collsim {

void check_for_simgrid(const Settings& settings) {
  refuse_loss(settings);
  if (!has_one_path(routing_of(settings))) {
    settings.refuse(keys::routing,
                    fmt::format("the simgrid model gives a flow one path, so it cannot do '{}'; "
                                "use static or ecmp, or network.model=flow",
                                settings[keys::routing]));
  }
  if (Faults::any(settings)) {
    settings.refuse(keys::network_model, "the simgrid model has no faults; use flow or packet");
  }
}

}  // namespace collsim
