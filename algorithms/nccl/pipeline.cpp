#include "algorithms/nccl/pipeline.hpp"

namespace collsim::nccl {

Task run_stage(Comm comm, Stage stage, Pace pace) {
  const Count length = std::max(stage.own.count, stage.kept.count);
  if (length == 0) co_return;
  // Only sends are charged by their connection's transport.
  static constexpr Protocol in_kernel{.kernel = KernelTransport{}};
  comm = comm.with(in_kernel);
  std::vector<Protocol> protocols;
  protocols.reserve(stage.to.size());
  for (const Connection& out : stage.to) protocols.push_back({.kernel = out.transport});

  const Count longest = std::min(length, pace.chunk);
  const Span inbox = comm.scratch(longest * std::ssize(stage.from));
  const Span slots = comm.scratch(stage.kept.empty() ? longest * slots_in_flight : 0);
  std::array<Requests, slots_in_flight> sent;
  Requests arriving;
  std::vector<Span> sources;
  int slot = 0;
  for (const Count index : comm.passes(divide_up(length, longest), pace.stages)) {
    const Span chunk = Span{.count = length}.chunk(index, longest);
    sources.clear();
    for (const Connection& in : stage.from) {
      sources.push_back(inbox.slice(longest * std::ssize(sources), chunk.count));
      arriving.add(comm.lane(in.lane).receive(in.peer, sources.back()));
    }
    if (!stage.own.empty()) sources.push_back(stage.own.at(chunk));
    co_await arriving.all();
    co_await sent[slot].all();
    const Span result =
        stage.kept.empty() ? slots.slice(longest * slot, chunk.count) : stage.kept.at(chunk);
    co_await comm.reduce(result, sources);
    for (std::size_t out = 0; out < stage.to.size(); ++out) {
      const Connection& to = stage.to[out];
      sent[slot].add(comm.lane(to.lane).with(protocols[out]).send(to.peer, result));
    }
    slot = (slot + 1) % slots_in_flight;
  }
  for (Requests& each : sent) co_await each.all();
}

}  // namespace collsim::nccl
