#pragma once

#include <string>

#include "models/events/scheduler.hpp"

namespace collsim {

/// Starts SimGrid's engine, unless it runs already. A process has one, with one platform, so each
/// row needs a process of its own.
void open_engine();

/// Gives the engine the hosts, links and routes of a file. Its settings for the network yield to
/// those of `open_engine`. SimGrid throws, or ends the process, if the file is wrong.
void load_platform(const std::string& file);

/// Runs SimGrid's main loop, with the scheduler's events as one of its models, until no event is
/// left or `finished` holds after a pause.
void run_engine(Scheduler& scheduler, const bool& finished);

}  // namespace collsim
