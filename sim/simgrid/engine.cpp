#include "sim/simgrid/engine.hpp"

#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/NetZone.hpp>
#include <simgrid/version.h>
#include <smpi/smpi.h>
#include <xbt/log.h>

#include <algorithm>

namespace collsim {
namespace {

using simgrid::s4u::Engine;

/// A trip through the engine's loop costs far more than one of our events. So this model is not
/// idempotent: it is told how long the engine has nothing to do, and runs all its events until
/// then.
class EventModel final : public simgrid::kernel::resource::Model {
 public:
  EventModel() : Model("collsim") {}

  /// The scheduler's clock starts at the engine's present.
  void drive(Scheduler& scheduler, const bool& finished) {
    scheduler_ = &scheduler;
    finished_ = &finished;
    origin_ = Engine::get_clock();
  }

  bool next_occurring_event_is_idempotent() override { return false; }

  double next_occurring_event(double horizon) override {
    if (*finished_ || (horizon < 0 && scheduler_->next_time() == Time::never())) return -1;
    const double clock = Engine::get_clock() - origin_;
    const Time until = horizon < 0
                           ? Time::never()
                           : std::max(scheduler_->now(), Time::from_seconds(clock + horizon));
    scheduler_->run_until(until);
    return scheduler_->now() == until ? horizon
                                      : std::max(0.0, scheduler_->now().seconds() - clock);
  }

  void update_actions_state(double /*now*/, double /*delta*/) override {}

 private:
  Scheduler* scheduler_ = nullptr;
  const bool* finished_ = nullptr;
  double origin_ = 0;
};

}  // namespace

void open_engine() {
  if (Engine::has_instance()) return;
  xbt_log_control_set("root.threshold:warning");
  // It lives as long as the process: taking a large platform apart would only cost time.
  [[maybe_unused]] static const Engine* const engine = new Engine("collsim");
  // The defaults describe TCP across a wide area. These give plain max-min sharing.
  for (const char* setting :
       {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
        "network/latency-factor:1", "network/bandwidth-factor:1", "network/weight-S:0",
        "surf/precision:1e-13", "maxmin/precision:1e-9"}) {
    Engine::set_config(setting);
  }
}

void load_platform(const std::string& file) {
  open_engine();
  // A platform for smpirun names settings that the engine alone does not know.
  smpi_init_options();
  Engine::get_instance()->load_platform(file);
  Engine::get_instance()->seal_platform();
}

void run_engine(Scheduler& scheduler, const bool& finished) {
  open_engine();
  Engine& engine = *Engine::get_instance();
#if SIMGRID_VERSION_MAJOR < 4
  if (engine.get_netzone_root() == nullptr) simgrid::s4u::create_empty_zone("no platform");
#endif
  static const auto model = [&engine] {
    auto added = std::make_shared<EventModel>();
    engine.add_model(added);
    return added;
  }();
  model->drive(scheduler, finished);
  engine.run();
}

}  // namespace collsim
