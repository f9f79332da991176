// Direct, after Chen, Yao, Subramoni and Panda (ICPP 2025): every block goes straight to the rank
// that needs it, so no message depends on another. The paper names four techniques: a throttle,
// overlap of reduction with transfers, kernel fusion and CPU staging. How each works here is our
// reconstruction.

#include "algorithms/patterns/alltoall_blocks.hpp"
#include "algorithms/selection.hpp"

namespace collsim::direct_algorithm {
namespace {

const Parameter<std::int64_t> throttle{
    {.key = "throttle",
     .kind = Kind::integer,
     .help = "Peers that a rank talks to at once; 0 for all.",
     .when_absent = "4, but all at the root of a broadcast, reduce or gather",
     .min = "0",
     .max = std::to_string(max_ranks)}};
const Parameter<std::string> window{
    {.key = "window",
     .kind = Kind::name,
     .help = "How the throttle admits the next peers.",
     .fallback = "batches",
     .options = fixed_options({{"batches", "All at once, when the last batch has finished."},
                               {"sliding", "One, whenever the oldest has finished."}})}};
const Parameter<bool> overlap{{.key = "overlap",
                               .kind = Kind::flag,
                               .help = "Reduce one batch while the next one travels.",
                               .fallback = "true"}};
const Parameter<bool> fusion{{.key = "fusion",
                              .kind = Kind::flag,
                              .help = "Reduce a batch in one pass, not in one for each peer.",
                              .fallback = "true"}};
const Parameter<bool> staging{
    {.key = "staging",
     .kind = Kind::flag,
     .help = "Copy the data to host memory, run on the CPU, and copy the result back.",
     .when_absent = "on GPUs, where it costs less"}};

/// A rank's dealings with the others, in order of distance from 1 to P-1.
struct Pace {
  enum class Of : std::uint8_t { every_rank, root };

  Pace(const Settings& parameters, int ranks, Of whom = Of::every_rank)
      : peers(ranks - 1), sliding(parameters[window] == "sliding") {
    const auto limit = parameters.find(throttle).value_or(whom == Of::root ? 0 : 4);
    batch = limit == 0 ? peers : std::min(peers, static_cast<int>(limit));
  }

  int peers;
  bool sliding;
  int batch;
};

/// Starts `post(distance)` for every peer. After each batch it awaits `arrived(first, last)`.
template <class Post, class Arrived>
Task visit_peers(Pace pace, Post post, Arrived arrived) {
  std::vector<decltype(post(1))> open(pace.batch);
  int posted = 0;
  for (int first = 1; first <= pace.peers; first += pace.batch) {
    const int last = std::min(pace.peers, first + pace.batch - 1);
    for (int distance = first; distance <= last; ++distance) {
      const int admitted = pace.sliding ? std::min(pace.peers, distance + pace.batch - 1) : last;
      for (; posted < admitted; ++posted) open[posted % pace.batch] = post(posted + 1);
      co_await open[(distance - 1) % pace.batch];
    }
    co_await arrived(first, last);
  }
}

template <class Post>
Task visit_peers(Pace pace, Post post) {
  return visit_peers(pace, post, [](int /*first*/, int /*last*/) { return Request(); });
}

/// Adds blocks to a total, batch by batch, as they arrive in its slots.
class Accumulator {
 public:
  Accumulator(Comm comm, const Call& call, Pace pace, Span own)
      : comm_(comm),
        sum_(own),
        total_(call.output),
        // One batch is reduced while the next arrives, and a sliding window reaches into a third.
        slot_count_(std::min(pace.peers, (pace.sliding ? 3 : 2) * pace.batch)),
        slots_(comm.scratch(slot_count_ * own.count), slot_count_),
        overlap_(call[overlap]),
        fusion_(call[fusion]) {}

  Span slot(int distance) const { return slots_[distance - 1]; }
  Request reduction() const { return reduction_; }

  Task add(int first, int last) {
    co_await reduction_;
    sources_.assign(1, std::exchange(sum_, total_));
    for (int distance = first; distance <= last; ++distance) sources_.push_back(slot(distance));
    reduction_ = fusion_ ? comm_.reduce(total_, sources_) : comm_.spawn(add_one_by_one());
    if (!overlap_) co_await reduction_;
  }

 private:
  Task add_one_by_one() const {
    for (std::size_t i = 1; i < sources_.size(); ++i) {
      co_await comm_.reduce(total_, i == 1 ? sources_[0] : total_, sources_[i]);
    }
  }

  Comm comm_;
  Span sum_;
  Span total_;
  int slot_count_;
  Blocks slots_;
  bool overlap_;
  bool fusion_;
  std::vector<Span> sources_;
  Request reduction_;
};

/// `post(distance, slot)` must start the receive of a peer's block into the slot.
template <class Post>
Task accumulate(Comm comm, Call call, Pace pace, Span own, Post post) {
  Accumulator accumulator(comm, call, pace, own);
  const auto into_slot = [&](int distance) { return post(distance, accumulator.slot(distance)); };
  const auto add = [&](int first, int last) { return accumulator.add(first, last); };
  co_await visit_peers(pace, into_slot, add);
  co_await accumulator.reduction();
}

Task reduce_scatter(Comm comm, Call call) {
  const Blocks input(call.input, comm.size());
  return accumulate(comm, call, {*call.parameters, comm.size()}, input[comm.rank()],
                    [=](int distance, Span slot) {
                      const int to = comm.neighbour(distance);
                      return comm.exchange(to, input[to], comm.neighbour(-distance), slot);
                    });
}

Task allgather(Comm comm, Call call) {
  const Blocks output(call.output, comm.size());
  const auto post = [&](int distance) {
    const int from = comm.neighbour(-distance);
    return comm.exchange(comm.neighbour(distance), call.input, from, output[from]);
  };
  const Request copied = comm.copy(output[comm.rank()], call.input);
  co_await visit_peers(Pace(*call.parameters, comm.size()), post);
  co_await copied;
}

Task allreduce(Comm comm, Call call) {
  const Span own = Blocks(call.output, comm.size())[comm.rank()];
  co_await reduce_scatter(comm, call.on(call.input, own));
  co_await allgather(comm, call.on(own, call.output));
}

Task alltoall(Comm comm, Call call) {
  const AlltoallBlocks blocks(comm, call);
  co_await comm.copy(blocks.source(), call.input);
  const auto post = [&](int distance) {
    const int to = comm.neighbour(distance);
    const int from = comm.neighbour(-distance);
    return comm.exchange(to, blocks.for_rank(to), from, blocks.from_rank(from));
  };
  const Request copied = comm.copy(blocks.from_rank(comm.rank()), blocks.for_rank(comm.rank()));
  co_await visit_peers(Pace(*call.parameters, comm.size()), post);
  co_await copied;
}

Task barrier(Comm comm, Call call) {
  return visit_peers({*call.parameters, comm.size()}, [=](int distance) {
    return RequestPair{comm.listen(comm.neighbour(-distance)),
                       comm.notify(comm.neighbour(distance))};
  });
}

Task permutation(Comm comm, Call call) {
  const Span incoming = call.input == call.output ? comm.scratch(call.count) : call.output;
  co_await comm.exchange(call.partners.to, call.input, call.partners.from, incoming);
  co_await comm.copy(call.output, incoming);
}

Task broadcast(Comm comm, Call call) {
  if (comm.rank() != 0) {
    co_await comm.receive(0, call.output);
    co_return;
  }
  const auto post = [&](int peer) { return comm.send(peer, call.input); };
  const Request copied = comm.copy(call.output, call.input);
  co_await visit_peers(Pace(*call.parameters, comm.size(), Pace::Of::root), post);
  co_await copied;
}

Task send_to_root(Comm comm, Call call) {
  co_await comm.send(0, call.input);
}

Task reduce(Comm comm, Call call) {
  if (comm.rank() != 0) return send_to_root(comm, call);
  return accumulate(comm, call, {*call.parameters, comm.size(), Pace::Of::root}, call.input,
                    [=](int peer, Span slot) { return comm.receive(peer, slot); });
}

Task gather(Comm comm, Call call) {
  if (comm.rank() != 0) {
    co_await send_to_root(comm, call);
    co_return;
  }
  const Blocks output(call.output, comm.size());
  const auto post = [&](int peer) { return comm.receive(peer, output[peer]); };
  const Request copied = comm.copy(output[0], call.input);
  co_await visit_peers(Pace(*call.parameters, comm.size(), Pace::Of::root), post);
  co_await copied;
}

/// The reads and writes of one node, in blocks.
double memory_traffic(const Problem& problem, const Settings& parameters, const Pace& pace,
                      int busy, bool reduces) {
  const int passes = parameters[fusion] ? 1 + ((pace.peers - 1) / pace.batch) : pace.peers;
  const int own_copy = problem.in_place ? 0 : 2;
  return busy *
         ((2.0 * (problem.per_node() - 1)) + (reduces ? pace.peers + (2 * passes) : own_copy));
}

/// Takes the batches' times in turn. A sliding window is costed as batches.
double batches_cost(const Problem& problem, const Settings& parameters, Pace::Of whom, double bytes,
                    bool reduces) {
  const Pace pace(parameters, problem.ranks(), whom);
  const bool overlapped = parameters[overlap];
  const bool fused = parameters[fusion];
  const int busy = whom == Pace::Of::root ? 1 : problem.per_node();
  double now = 0;
  double reduced_at = 0;
  for (int first = 1; first <= pace.peers; first += pace.batch) {
    const int peers = std::min(pace.batch, pace.peers - first + 1);
    const int in_node = std::clamp(problem.per_node() - first, 0, peers);
    const bool converging = problem.job.collective != Collective::broadcast;
    const Burst burst = whom == Pace::Of::root
                            ? Burst{bytes, in_node, peers - in_node, 1, converging}
                            : problem.shift(bytes, first, peers);
    const bool copies = first == 1 && !reduces && converging;
    const double pass = copies ? problem.own_copy(bytes, busy) : std::max(0.0, reduced_at - now);
    const double step = problem.time(burst);
    now = std::max(now + step + problem.stall(burst, step, pass), reduced_at);
    if (!reduces) continue;
    reduced_at =
        now + (fused ? problem.pass(bytes, peers + 1, busy) : peers * problem.pass(bytes, 2, busy));
    if (!overlapped) now = reduced_at;
  }
  return std::max(
      {now, reduces ? reduced_at : problem.own_copy(bytes, busy),
       problem.memory_time(bytes * memory_traffic(problem, parameters, pace, busy, reduces))});
}

double unstaged_cost(Problem problem, const Settings& parameters) {
  const double block = problem.block(problem.ranks());
  const auto among_all = [&](bool reduces) {
    return batches_cost(problem, parameters, Pace::Of::every_rank, block, reduces);
  };
  const auto at_root = [&](double bytes, bool reduces) {
    return batches_cost(problem, parameters, Pace::Of::root, bytes, reduces);
  };
  switch (problem.job.collective) {
    case Collective::allreduce:
      problem.in_place = true;  // for its allgather
      return among_all(true) + among_all(false);
    case Collective::reduce_scatter:
      return among_all(true);
    case Collective::allgather:
    case Collective::alltoall:
    case Collective::barrier:
      return among_all(false);
    case Collective::broadcast:
      return at_root(problem.bytes(), false);
    case Collective::reduce:
      return at_root(problem.bytes(), true);
    case Collective::gather:
      return at_root(block, false);
    case Collective::sendrecv:
      return problem.step(problem.bytes());
    default:
      break;
  }
  return problem.time(problem.shift(problem.bytes(), problem.ranks() / 2));
}

double cost(const Problem& problem, const Settings& parameters) {
  if (!parameters.find(staging).value_or(false)) return unstaged_cost(problem, parameters);
  const Call call = make_call(problem.job, 0, problem.ranks(), false);
  const auto copy = [&](Span data) {
    return problem.staging((call.element_size * data.count).real());
  };
  Problem on_cpu = problem;
  on_cpu.on_cpu = true;
  on_cpu.in_place = false;
  return copy(call.input) + unstaged_cost(on_cpu, parameters) + copy(call.output);
}

Task through_host(Comm comm, Call call, Task (*run)(Comm, Call)) {
  Call on_host = call;
  on_host.input = comm.scratch(call.input.count);
  on_host.output = comm.scratch(call.output.count);
  co_await comm.stage(on_host.input, call.input);
  co_await run(comm.with(cpu_protocol), on_host);
  co_await comm.stage(call.output, on_host.output);
}

template <Task (*Run)(Comm, Call)>
Method method(Collective collective) {
  const auto run = [](Comm comm, Call call) {
    return call.parameters->find(staging).value_or(false) ? through_host(comm, call, Run)
                                                          : Run(comm, call);
  };
  return {collective, run, cost};
}

Choice choose(const Problem& problem, const Settings& parameters) {
  Choice choice = Choice::of("direct", parameters);
  if (parameters.given(staging) || !problem.machine->host.has_gpus() || problem.job.count == 0) {
    return choice;
  }
  return choice.with(staging, choice.with(staging, true).cost(problem) < choice.cost(problem));
}

const Registered<Algorithm> direct{
    {.name = "direct",
     .help = "Every block goes straight to the rank that needs it: ring's bytes in two dependent "
             "steps.",
     .source = "after Chen, Yao, Subramoni and Panda, ICPP 2025",
     .parameters = {&throttle, &window, &overlap, &fusion, &staging},
     .methods = {method<allreduce>(Collective::allreduce),
                 method<reduce_scatter>(Collective::reduce_scatter),
                 method<allgather>(Collective::allgather), method<alltoall>(Collective::alltoall),
                 method<broadcast>(Collective::broadcast), method<reduce>(Collective::reduce),
                 method<gather>(Collective::gather), method<barrier>(Collective::barrier),
                 method<permutation>(Collective::permutation),
                 method<permutation>(Collective::sendrecv)},
     .choose = choose,
     .allows_fusion = &fusion,
     .allows_overlap = &overlap,
     .variants = {"throttle=1", "throttle=16", "throttle=64", "throttle=32/window=sliding"},
     .takes_peer_counts = true}};

}  // namespace
}  // namespace collsim::direct_algorithm
