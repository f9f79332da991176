#pragma once

#include "common/config/settings.hpp"

namespace collsim::training {

/// With the keys that workload.model.config gives, unless they are given already. Throws an
/// InputError for a file that describes no transformer.
Settings with_model_config(Settings settings);

}  // namespace collsim::training
