// Pairs: the two point-to-point benchmarks, as osu_latency and osu_bw run them.

#include "algorithms/algorithm.hpp"

namespace collsim::pairs_algorithm {
namespace {

bool goes_first(const Comm& comm, const Call& call) {
  return comm.rank() < call.partners.to;
}

Task pingpong(Comm comm, Call call) {
  const int other = call.partners.to;
  if (other == Partners::nobody) co_return;
  if (goes_first(comm, call)) {
    co_await comm.send(other, call.input);
    co_await comm.receive(other, call.output);
  } else {
    co_await comm.receive(other, call.output);
    co_await comm.send(other, call.output);
  }
}

/// Receives that are open at once need a buffer each, so long messages get fewer.
int open_receives(Bytes size) {
  constexpr Count room = Count{256} << 20;
  return static_cast<int>(std::clamp<Count>(room / (size.count + 1), 2, bandwidth_window));
}

Task bandwidth(Comm comm, Call call) {
  const int other = call.partners.to;
  if (other == Partners::nobody) co_return;
  if (goes_first(comm, call)) {
    Requests sent;
    for (int i = 0; i < bandwidth_window; ++i) sent.add(comm.send(other, call.input));
    sent.add(comm.listen(other));
    co_await sent.all();
    co_return;
  }
  const int slots = open_receives(call.element_size * call.count);
  const Blocks inbox(comm.scratch(call.count * slots), slots);
  std::vector<Request> received(slots);
  for (int i = 0; i < bandwidth_window; ++i) {
    co_await received[i % slots];
    received[i % slots] = comm.receive(other, i + 1 == bandwidth_window ? call.output : inbox[i]);
  }
  for (const Request& request : received) co_await request;
  co_await comm.notify(other);
}

Burst one_way(const Problem& problem, double bytes, int messages) {
  Burst burst = problem.shift(bytes, problem.ranks() / 2);
  burst.in_node *= messages;
  burst.between_nodes *= messages;
  burst.busy = std::min(burst.busy, problem.ranks() / 2);
  return burst;
}

double pingpong_cost(const Problem& problem, const Settings& /*parameters*/) {
  return problem.time(one_way(problem, problem.bytes(), 1));
}

double bandwidth_cost(const Problem& problem, const Settings& /*parameters*/) {
  return (problem.time(one_way(problem, problem.bytes(), bandwidth_window)) +
          problem.time(one_way(problem, 0, 1))) /
         bandwidth_window;
}

const Registered<Algorithm> pairs{
    {.name = "pairs",
     .help = "Plain sends and receives, for the jobs pingpong and bandwidth.",
     .source = "OSU Micro-Benchmarks",
     .methods = {{Collective::pingpong, pingpong, pingpong_cost},
                 {Collective::bandwidth, bandwidth, bandwidth_cost}}}};

}  // namespace
}  // namespace collsim::pairs_algorithm
