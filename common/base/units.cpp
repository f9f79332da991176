#include "common/base/units.hpp"

#include "common/error.hpp"

namespace collsim {

void Time::overflow() {
  throw RunError("simulated time passes its limit of 26 days; use a smaller size or faster links");
}

}  // namespace collsim
