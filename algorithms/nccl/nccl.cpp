// nccl: NCCL's own choice among its algorithms. It has none for an alltoall, a gather or a
// permutation, which programs write as grouped sends and receives.

#include <fmt/format.h>

#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::chooser {
namespace {

bool is_grouped(Collective collective) {
  return Choice::of("nccl-p2p").algorithm->method(collective) != nullptr;
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const Collective collective = problem.job.collective;
  if (collective == Collective::barrier || runs_in_pairs(collective)) {
    return fmt::format("NCCL has no {}", name_of(collective));
  }
  if (!is_grouped(collective) || parameters.assignments().empty()) return std::nullopt;
  return fmt::format("nccl takes no parameters for {}", name_of(collective));
}

Choice choose(const Problem& problem, const Settings& parameters) {
  if (is_grouped(problem.job.collective)) return Choice::of("nccl-p2p");
  return choice_of(tune(problem, parameters), problem, parameters);
}

const Registered<Algorithm> nccl{
    {.name = "nccl",
     .help = "The algorithm and protocol that NCCL would choose. Natively, NCCL itself.",
     .source = "NCCL 2.30",
     .parameters = {&protocol_parameter, &channels_parameter, &rails_parameter, &exact_parameter},
     .refuse = refuse,
     .choose = choose,
     .blind_pick = false,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::chooser
