#include "algorithms/nccl/pipeline.hpp"

namespace collsim::nccl {
namespace {

/// Each connection's protocol, for a message that stands for so many true chunks.
std::vector<Protocol> charged_for(const std::vector<Connection>& connections, double pieces,
                                  double pieces_in_span) {
  std::vector<Protocol> protocols;
  protocols.reserve(connections.size());
  for (const Connection& connection : connections) {
    protocols.push_back({.kernel = connection.transport,
                         .stands_for = {pieces, slots_in_flight, pieces / pieces_in_span}});
  }
  return protocols;
}

}  // namespace

Task run_stage(Comm comm, Stage stage, Pace pace) {
  const Count length = std::max(stage.own.count, stage.kept.count);
  if (length == 0) co_return;
  // Only sends are charged by their connection's transport.
  static constexpr Protocol in_kernel{.kernel = KernelTransport{}};
  comm = comm.with(in_kernel);
  const Count true_chunks = divide_up(length, pace.chunk);
  const Count enough = pace.exact ? INT32_MAX : pace.stages + slots_in_flight + 1;
  const auto number = static_cast<int>(std::min(true_chunks, enough));
  const double pieces_in_span = static_cast<double>(true_chunks) / number;
  const std::vector<Protocol> ordinary = charged_for(stage.to, 1, pieces_in_span);
  const std::vector<Protocol> steady =
      charged_for(stage.to, static_cast<double>(true_chunks - number + 1), pieces_in_span);
  const int steady_index = stage.height + (slots_in_flight / 2);

  const Blocks chunks({0, 0, length}, number);
  const Count longest = chunks.longest();
  const Span inbox = comm.scratch(longest * std::ssize(stage.from));
  const Span slots = comm.scratch(stage.kept.empty() ? longest * slots_in_flight : 0);
  std::array<Requests, slots_in_flight> sent;
  Requests arriving;
  std::vector<Span> sources;
  for (int index = 0; index < number; ++index) {
    const Span chunk = chunks[index];
    const int slot = index % slots_in_flight;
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
      const Protocol& protocol = index == steady_index ? steady[out] : ordinary[out];
      sent[slot].add(comm.lane(stage.to[out].lane).with(protocol).send(stage.to[out].peer, result));
    }
  }
  for (Requests& slot : sent) co_await slot.all();
}

}  // namespace collsim::nccl
