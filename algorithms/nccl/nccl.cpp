// nccl: NCCL's own choice among its algorithms. It has none for an alltoall, a gather or a
// permutation, which programs write as grouped sends and receives.

#include <fmt/format.h>

#include "algorithms/nccl/installation.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::chooser {
namespace {

/// NCCL spreads the peers over as many as 32 channels, each of which takes its own in turn.
const Choice& grouped() {
  static const Choice choice = Choice::parse("direct:throttle=32:window=sliding:staging=false");
  return choice;
}

template <Collective Kind>
Task send_and_receive(Comm comm, Call call) {
  co_await comm.launch();
  const Protocol protocol{.kernel = Plan::of(*call.choice).transport};
  co_await grouped().run(Kind, comm.with(protocol), call);
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const HostCosts& host = problem.machine->host;
  const KernelTransport kernel = transport_on(*problem.machine, Pattern::send_receive, simple);
  Machine in_kernel = *problem.machine;
  in_kernel.host.post = {};
  in_kernel.host.rendezvous = HostCosts{}.rendezvous;
  in_kernel.host.device = {};
  in_kernel.host.node_latency = kernel.peer_latency;
  in_kernel.host.nic_latency = kernel.proxy_latency;
  Problem resident = problem;
  resident.machine = &in_kernel;
  return (host.device.launch + host.device.sync).seconds() + grouped().cost(resident);
}

template <Collective Kind>
constexpr Method method{Kind, send_and_receive<Kind>, cost};

Choice choose_grouped(const Problem& problem, const Settings& parameters) {
  Plan plan;
  plan.pattern = Pattern::send_receive;
  return choice_of(plan, problem, parameters);
}

const Registered<Algorithm> point_to_point{
    {.name = "nccl-p2p",
     .help = "Grouped ncclSend and ncclRecv in one kernel.",
     .source = "NCCL 2.30",
     .methods = {method<Collective::alltoall>, method<Collective::gather>,
                 method<Collective::permutation>, method<Collective::sendrecv>},
     .choose = choose_grouped,
     .blind_pick = false,
     .gpu_only = true,
     .takes_peer_counts = true,
     .point_to_point = send_receive}};

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  const Collective collective = problem.job.collective;
  if (collective == Collective::barrier || runs_in_pairs(collective)) {
    return fmt::format("NCCL has no {}", name_of(collective));
  }
  if (point_to_point.method(collective) == nullptr || parameters.assignments().empty()) {
    return std::nullopt;
  }
  return fmt::format("nccl takes no parameters for {}", name_of(collective));
}

Choice choose(const Problem& problem, const Settings& parameters) {
  if (point_to_point.method(problem.job.collective) != nullptr) return {&point_to_point};
  Plan best = tune(Pattern::ring, problem, parameters);
  const auto consider = [&](Pattern pattern) {
    const Plan other = tune(pattern, problem, parameters);
    if (other.estimate_us < best.estimate_us) best = other;
  };
  if (problem.job.collective == Collective::allreduce) {
    consider(Pattern::tree);
    if (problem.machine->host.switch_reduces && problem.group->fewest_on_a_node() > 2 &&
        parameters.find(protocol_parameter).value_or("simple") == "simple") {
      consider(Pattern::nvls);
    }
  }
  return choice_of(best, problem, parameters);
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
