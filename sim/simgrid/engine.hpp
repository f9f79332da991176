#pragma once

#include "models/events/scheduler.hpp"

namespace collsim {

/// Starts SimGrid's engine, unless it runs already. A process has one, with one platform, so each
/// row needs a process of its own.
void open_engine();

/// Runs SimGrid's main loop, with the scheduler's events as one of its models, until no event is
/// left or `finished` holds after a pause.
void run_engine(Scheduler& scheduler, const bool& finished);

}  // namespace collsim
