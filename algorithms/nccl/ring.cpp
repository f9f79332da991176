// NCCL's ring. Each channel has a ring that enters every node beside one NIC.
// A broadcast or a reduce is a pipeline along the ring, cut open at the root.

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/pipeline.hpp"
#include "algorithms/nccl/tuning.hpp"

namespace collsim::nccl::ring_algorithm {
namespace {

/// One channel's order of the ranks.
struct Ring {
  const Group* group;
  const Plan* plan;
  ChannelGroup alike;

  int position_of(int rank) const {
    const int node = group->node_of(rank);
    return group->ranks_before(node) + plan->place_of(*group, alike, rank);
  }

  int rank_at(int position) const {
    position = wrap(position, group->size());
    const int node = group->node_at(position);
    return plan->rank_at(*group, alike, node, position - group->ranks_before(node));
  }

  int neighbour(int rank, int distance) const { return rank_at(position_of(rank) + distance); }
  /// Steps from the root, rank 0.
  int distance(int rank) const { return wrap(position_of(rank) - position_of(0), group->size()); }
};

/// A lap reduces the blocks, or shares them. Each loop runs the laps on one chunk of every block.
struct Loops {
  Loops(const Plan& plan, Count longest_block, Bytes element_size) {
    const Count of_channel = std::max<Count>(1, divide_up(longest_block, plan.channels));
    const Bytes block = element_size * of_channel;
    const Count chunks = divide_up(block.count, std::max(plan.chunk, element_size).count);
    constexpr Count least_slice = 32768;
    slices = plan.wire == simple && block.count > least_slice * chunks ? 2 : 1;
    slice = divide_up(of_channel, chunks * slices);
    number = divide_up(of_channel, slice * slices);
  }

  Count number;
  int slices;   ///< of a chunk
  Count slice;  ///< in elements, of one channel
};

int block_count(const Plan& plan, Bytes size, int ranks) {
  if (plan.least_chunk.count == 0) return ranks;
  return static_cast<int>(
      std::clamp<Count>(divide_up(size.count / plan.channels, plan.least_chunk.count), 1, ranks));
}

/// Where a piece of the vector lies in a buffer. One that holds only the rank's own block starts
/// where that block does.
Span within(Span buffer, Span piece, const Call& call, Span own_block) {
  return buffer.slice(piece.offset - (buffer.count == call.count ? 0 : own_block.offset),
                      piece.count);
}

/// Where a step receives its piece, and from where it passes it on.
struct Places {
  Span incoming;
  Span result;
};

/// A partial sum goes into a slot. From the rank's own step on the piece is finished, and after
/// that step it arrives straight in the output.
Places places_of(int past_own_step, Span inbox, Span slots, Count in_slots, Span piece,
                 const Call& call, Span own_block) {
  if (past_own_step < 0) return {inbox.sized_like(piece), slots.slice(in_slots, piece.count)};
  const Span result = within(call.output, piece, call, own_block);
  return {past_own_step == 0 ? inbox.sized_like(result) : result, result};
}

/// Empty for a rank that has no block.
Span part_of(const Plan& plan, const ChannelGroup& alike, const Blocks& blocks, int owner,
             int owners) {
  return owner < owners ? plan.part(blocks[owner], alike) : Span();
}

/// The rank's contribution starts a sum or joins it.
Request contribute(Comm comm, bool is_first, Places places, Span own) {
  return is_first ? comm.copy(places.result, own)
                  : comm.reduce(places.result, places.incoming, own);
}

/// A loop's last step sends nothing, but the thread block still takes its time over the chunk.
Protocol before_last_step(Protocol protocol, Bytes chunk) {
  if (protocol.kernel) protocol.kernel->unloading = chunk / protocol.kernel->channel_rate;
  return protocol;
}

Request pass_on(Comm comm, const Protocol& closing, int steps_left, int next, Span result) {
  if (steps_left == 0) return {};
  return (steps_left == 1 ? comm.with(closing) : comm).send(next, result);
}

Task circulate(Comm comm, Call call, ChannelGroup alike, Collective collective) {
  const Plan& plan = Plan::of(*call.choice);
  const int ranks = comm.size();
  const int own_step = ranks - 1;  // at which the rank's own block passes
  const int first = collective == Collective::allgather ? own_step : 0;
  const int last = collective == Collective::reduce_scatter ? own_step : 2 * own_step;
  const int owners = block_count(plan, call.element_size * call.count, ranks);
  const Blocks blocks(call.whole(), owners);
  const Loops loops(plan, blocks.longest(), call.element_size);
  const Protocol protocol{.kernel = plan.transport_of(comm.group(), alike, alike.rail)};
  comm = comm.lane(alike.lane).with(protocol);
  const Protocol closing = before_last_step(
      protocol, call.element_size * divide_up(blocks.longest(), plan.channels * loops.number));

  const Ring ring{&comm.group(), &plan, alike};
  const int position = ring.position_of(comm.rank());
  const int next = ring.rank_at(position + 1);
  const int previous = ring.rank_at(position - 1);
  const Count longest = loops.slice * alike.channels;
  const int window = slots_in_flight / loops.slices;
  const Span inbox = comm.scratch(longest);
  const Span slots = comm.scratch(longest * window);
  const Span own_block = blocks[comm.rank()];
  // Steps are alike if every block reaches into every channel's last slice.
  const bool steps_are_alike =
      owners == ranks &&
      call.count / ranks / plan.channels > loops.slice * ((loops.number * loops.slices) - 1);

  std::array<Request, slots_in_flight> sent;
  int slot = 0;
  for (const Count loop : comm.passes(loops.number)) {
    const int steps = last - first + 1;
    for (const Count pass : steps_are_alike ? comm.passes(steps) : Passes(steps)) {
      const int step = first + static_cast<int>(pass);
      const int owner = ring.rank_at(position - 1 - step);
      const Span part = part_of(plan, alike, blocks, owner, owners);
      for (int slice = 0; slice < loops.slices; ++slice) {
        const Span piece = part.chunk((loop * loops.slices) + slice, longest);
        if (piece.empty()) break;
        const Places places =
            places_of(step - own_step, inbox, slots, longest * slot, piece, call, own_block);
        if (step > first) co_await comm.receive(previous, places.incoming);
        co_await sent[slot];
        if (step <= own_step) {
          co_await contribute(comm, step == first, places,
                              within(call.input, piece, call, own_block));
        }
        sent[slot] = pass_on(comm, closing, last - step, next, places.result);
        slot = (slot + 1) % window;
      }
    }
  }
  for (const Request& request : sent) co_await request;
}

template <Collective Kind>
Task run_laps(Comm comm, Call call) {
  const Plan& plan = Plan::of(*call.choice);
  std::vector<Task> tasks;
  for (const ChannelGroup& alike : plan.groups_for(comm)) {
    tasks.push_back(circulate(comm, call, alike, Kind));
  }
  return run_kernel(comm, std::move(tasks));
}

template <Collective Kind>
Task run_chain(Comm comm, Call call) {
  constexpr bool spreads = Kind == Collective::broadcast;
  const Plan& plan = Plan::of(*call.choice);
  const bool is_root = comm.rank() == 0;
  std::vector<Task> tasks;
  for (const ChannelGroup& alike : plan.groups_for(comm)) {
    const Ring ring{&comm.group(), &plan, alike};
    const KernelTransport transport = plan.transport_of(comm.group(), alike, alike.rail);
    const int place = wrap(ring.distance(comm.rank()) - (spreads ? 0 : 1), comm.size());
    Stage stage;
    if (place > 0) stage.from.push_back({ring.neighbour(comm.rank(), -1), alike.lane, transport});
    if (place < comm.size() - 1)
      stage.to.push_back({ring.neighbour(comm.rank(), +1), alike.lane, transport});
    // The last rank has nobody to pass the head of a chunk on to, and waits for its tail.
    if (place == comm.size() - 2) stage.to[0].transport.cut_through = KernelTransport{}.cut_through;
    if (is_root || !spreads) stage.own = plan.part(call.input, alike);
    if (is_root || spreads) stage.kept = plan.part(call.output, alike);
    tasks.push_back(
        run_stage(comm, std::move(stage), {plan.chunk_of(alike, call.element_size), comm.size()}));
  }
  return run_kernel(comm, std::move(tasks));
}

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Plan& plan = Plan::of(*problem.choice);
  const int rails = std::min(plan.rails, plan.channels);
  const Hops hops(problem, plan, rails);
  const double nodes = problem.group->node_count();
  const double here = problem.per_node();
  // A GPU's link is spared on the ring that leaves the node through it.
  const bool is_spared = nodes > 1 && rails == here && plan.exit != Exit::relayed;
  const Hops::Pair load{is_spared ? (here - 1) / here : 1, nodes > 1 ? 1.0 : 0};
  const Collective collective = problem.job.collective;
  const double steps = (problem.ranks() - 1.0) * (collective == Collective::allreduce ? 2 : 1);
  const int owners = block_count(plan, problem.job.size(), problem.ranks());
  // The block that starts deepest in its node leaves the most nodes.
  const double across =
      nodes > 1 ? std::floor((steps + std::min<double>(owners, here - 1)) / here) : 0;
  if (has_root(collective)) {
    const double crossings = rails == 1 && collective == Collective::broadcast ? nodes - 1 : across;
    const double chunks = std::ceil(problem.bytes() / plan.channels / plan.chunk.real());
    return hops.pipeline({steps - crossings, crossings}, load, problem.bytes(),
                         std::max(1.0, chunks));
  }
  const Hops::Pair path{steps - across, across};
  const double block = problem.block(owners);
  const Loops loops(plan, Blocks({0, 0, problem.job.count}, owners).longest(),
                    problem.job.element_size);
  const auto number = static_cast<double>(loops.number);
  const double sent = std::min(steps, 2.0 * owners);
  const double waits =
      (number * hops.latency(path)) + hops.transfer(path, load, block / loops.slices);
  const double inside =
      hops.slowest({load.in_node, 0}, sent * block) + (number * hops.latency({1, 0}));
  const double outside =
      std::max(hops.slowest(load, sent * block),
               load.between_nodes * (sent - 1) * number * loops.slices * hops.proxy());
  return hops.launch() +
         std::max(std::max(waits, here > 1 ? inside : 0) + hops.in_kernel(block),
                  outside + hops.longest_latency(path) + hops.in_kernel(block / number));
}

const Registered<Algorithm> ring{
    {.name = "nccl-ring",
     .help = "NCCL's rings: one for each NIC, in pipelined chunks.",
     .source = "NCCL 2.30",
     .parameters = {&protocol_parameter, &channels_parameter, &rails_parameter, &chunk_parameter,
                    &exact_parameter},
     .methods = {{Collective::allreduce, run_laps<Collective::allreduce>, cost},
                 {Collective::reduce_scatter, run_laps<Collective::reduce_scatter>, cost},
                 {Collective::allgather, run_laps<Collective::allgather>, cost},
                 {Collective::broadcast, run_chain<Collective::broadcast>, cost},
                 {Collective::reduce, run_chain<Collective::reduce>, cost}},
     .choose = choose_within<Pattern::ring>,
     .blind_pick = false,
     .gpu_only = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::ring_algorithm
