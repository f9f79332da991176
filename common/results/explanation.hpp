#pragma once

#include <array>

#include "common/row.hpp"

namespace collsim {

/// How one link fared during the timed calls.
struct LinkUse {
  std::string name;
  /// The job's wire bytes over what the link could have carried.
  double load = 0;
  /// These count other tenants' packets too.
  Row::Whole peak_queue_bytes{};
  Row::Whole drops{};
};

/// Where a row's `time_us` went.
struct Explanation {
  enum Part : std::uint8_t {
    late_ranks,
    latency,
    serialisation,
    queueing,
    recovery,
    reduction,
    overhead,
    compute
  };
  struct PartName {
    std::string_view field;
    std::string_view words;
  };
  static constexpr std::array<PartName, 8> names{{{"late_ranks_us", "waiting for late ranks"},
                                                  {"latency_us", "latency"},
                                                  {"serialisation_us", "serialisation"},
                                                  {"queueing_us", "queueing"},
                                                  {"recovery_us", "recovery from loss"},
                                                  {"reduction_us", "reduction"},
                                                  {"overhead_us", "overhead"},
                                                  {"computing_us", "compute"}}};
  using Parts = std::array<double, names.size()>;

  Parts parts_us{};
  /// No algorithm takes less on this fabric with these arrivals.
  double lower_bound_us = 0;
  std::string bound_by;
  std::vector<LinkUse> links;
};

struct Result {
  Row row;
  /// Only on request, and only for a row that is ok.
  std::optional<Explanation> explanation{};
};

}  // namespace collsim
