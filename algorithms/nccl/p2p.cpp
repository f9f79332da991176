// Grouped ncclSend and ncclRecv. In each round a rank sends to one peer and receives from another.
// The rounds go group by group, at distances 0, 1, 3, 6, 10 and so on, so that the sets of channels
// work towards near and far nodes at once.

#include <bit>
#include <cmath>

#include "algorithms/nccl/hops.hpp"
#include "algorithms/nccl/send_plan.hpp"
#include "algorithms/patterns/alltoall_blocks.hpp"

namespace collsim::nccl::p2p_algorithm {
namespace {

/// A rank's peers, and how it sends to them.
class Peers {
 public:
  Peers(Comm comm, const Call& call)
      : group_(&comm.group()),
        plan_(&SendPlan::of(*call.choice)),
        element_size_(call.element_size),
        node_(group_->node_of(comm.rank())),
        position_(group_->local_index(comm.rank())),
        has_seat_(plan_->ranks_per_host) {
    for (int node = 0; node < node_; ++node) position_ += size_of(node);
    for (const int rank : group_->ranks_on(node_)) has_seat_[seat_of(rank)] = true;
  }

  const SendPlan& plan() const { return *plan_; }

  /// The rank that lies so many groups away, and so many places further on in its group.
  int at(int groups, int places) const {
    const int size = plan_->group_size;
    int position = wrap(position_ - (position_ % size) + (groups * size), group_->size()) +
                   wrap(position_ + places, size);
    const int most = group_->most_on_a_node();
    if (group_->fewest_on_a_node() == most)
      return group_->ranks_on(position / most)[position % most];
    int node = 0;
    for (; position >= size_of(node); ++node) position -= size_of(node);
    return group_->ranks_on(node)[position];
  }

  /// PXN needs a rank of this node in the receiver's seat.
  Protocol protocol(int to, Span data) const {
    const bool is_remote = group_->node_of(to) != node_;
    KernelTransport transport = plan_->transport(element_size_ * data.count, is_remote);
    if (is_remote && plan_->route != SendPlan::Route::own_nic && has_seat_[seat_of(to)]) {
      transport.rail = group_->world_rank(to);
      transport.relays = plan_->route == SendPlan::Route::relayed;
    }
    return {.kernel = transport};
  }

 private:
  int size_of(int node) const { return static_cast<int>(group_->ranks_on(node).size()); }
  int seat_of(int rank) const { return group_->world_rank(rank) % plan_->ranks_per_host; }

  const Group* group_;
  const SendPlan* plan_;
  Bytes element_size_;
  int node_;
  int position_;  ///< with the ranks listed node by node
  std::vector<bool> has_seat_;
};

/// Only sends are charged by their transport.
constexpr Protocol in_kernel{.kernel = KernelTransport{}};

/// One set of channels. `block_for(rank)` and `block_from(rank)` may be empty.
template <class For, class From>
Task work_through(Comm comm, const Peers* peers, int set, For block_for, From block_from) {
  const SendPlan& plan = peers->plan();
  const int groups = comm.size() / plan.group_size;
  // The triangular numbers reach every distance only modulo a power of two.
  const auto modulus = static_cast<int>(std::bit_ceil(static_cast<unsigned>(groups)));
  std::vector<Protocol> protocols(plan.batch);
  Requests open;
  int batch = 0;
  for (int turn = 0, distance = 0; turn < modulus; distance = (distance + ++turn) % modulus) {
    for (int first = 0; first < plan.group_size && distance < groups; first += plan.batch) {
      if (batch++ % plan.sets != set) continue;
      for (int place = first; place < std::min(first + plan.batch, plan.group_size); ++place) {
        if (distance == 0 && place == 0) continue;
        const int to = peers->at(distance, place);
        const int from = peers->at(-distance, -place);
        Protocol& protocol = protocols[place - first];
        protocol = peers->protocol(to, block_for(to));
        open.add(comm.receive(from, block_from(from)));
        open.add(comm.with(protocol).send(to, block_for(to)));
      }
      co_await open.all();
    }
  }
}

template <class For, class From>
Task exchange_all(Comm comm, Call call, For block_for, From block_from) {
  const Peers peers(comm, call);
  Requests running;
  running.add(comm.copy(block_from(comm.rank()), block_for(comm.rank())));
  for (int set = 0; set < peers.plan().sets; ++set) {
    running.add(comm.spawn(work_through(comm, &peers, set, block_for, block_from)));
  }
  co_await running.all();
}

Task alltoall(Comm comm, Call call) {
  co_await comm.launch();
  comm = comm.with(in_kernel);
  const AlltoallBlocks blocks(comm, call);
  co_await comm.copy(blocks.source(), call.input);
  const auto block_for = [&](int to) { return blocks.for_rank(to); };
  const auto block_from = [&](int from) { return blocks.from_rank(from); };
  co_await exchange_all(comm, call, block_for, block_from);
}

Task gather(Comm comm, Call call) {
  co_await comm.launch();
  const Blocks output(call.output, comm.size());
  const auto block_for = [&](int to) { return to == 0 ? call.input : Span(); };
  const auto block_from = [&](int from) { return comm.rank() == 0 ? output[from] : Span(); };
  co_await exchange_all(comm.with(in_kernel), call, block_for, block_from);
}

Task permutation(Comm comm, Call call) {
  co_await comm.launch();
  const Protocol protocol = Peers(comm, call).protocol(call.partners.to, call.input);
  comm = comm.with(protocol);
  const Span incoming = call.input == call.output ? comm.scratch(call.count) : call.output;
  co_await comm.exchange(call.partners.to, call.input, call.partners.from, incoming);
  co_await comm.copy(call.output, incoming);
}

/// In a permutation under PXN, the senders of a node whose receivers share a rail share its NIC.
int most_on_a_rail(const Problem& problem) {
  const Group& group = *problem.group;
  int most = 1;
  for (int node = 0; node < group.node_count(); ++node) {
    std::vector<int> senders(problem.per_node());
    for (const int rank : group.ranks_on(node)) {
      const int to = partners_of(problem.job, rank, group.size()).to;
      if (group.node_of(to) != node) most = std::max(most, ++senders[group.local_index(to)]);
    }
  }
  return most;
}

/// What the busiest rank sends or receives. Times are in seconds.
struct Traffic {
  explicit Traffic(const Problem& call)
      : problem(&call),
        plan(&SendPlan::of(*call.choice)),
        to_all(call.job.collective == Collective::alltoall),
        to_one(!to_all && call.job.collective != Collective::gather),
        here(call.per_node()),
        bytes(to_one ? call.bytes() : call.block(call.ranks())),
        local(std::min(here - 1, to_one ? 1 : here)),
        remote(std::min(call.ranks() - here, to_one ? 1 : call.ranks())),
        relays(plan->route == SendPlan::Route::relayed && call.machine->nics > 1 && here > 1) {}

  double on_nvlink(double payload_share) const {
    if (local == 0) return 0;
    const Machine& machine = *problem->machine;
    const double relayed = relays && to_all ? remote * (here - 1) / here : 0;
    const double links =
        machine.host.pairwise_links ? local / std::max(1, machine.ranks_per_host - 1) : 1;
    return ((local / payload_share) + relayed) * bytes / machine.host.node_rate.bytes_per_second /
           links;
  }

  double on_network() const {
    const Collective collective = problem->job.collective;
    // The ranks of its node that use the NICs meanwhile.
    const int busy = to_all || collective == Collective::permutation ? here : 1;
    const double crowding = problem->crowding(
        {.between_nodes = to_all ? plan->sets : 1,
         .busy = busy,
         .distance =
             collective == Collective::sendrecv ? here : std::max(here, problem->ranks() / 4),
         .stride = relays || to_one ? 0 : 1,
         .spreads = to_all});
    const int sharers =
        relays && collective == Collective::permutation ? most_on_a_rail(*problem) : 1;
    return remote * bytes *
           std::max(busy / network_rate(*problem, busy, crowding),
                    sharers / network_rate(*problem, 1, crowding));
  }

  /// A batch waits for the one before it. In a gather only the root does, and the rest send at
  /// once.
  double in_batches(double each_local, double each_remote) const {
    if (!to_all) return std::max(local > 0 ? each_local : 0, remote > 0 ? each_remote : 0);
    const double at_once = plan->batch * plan->sets;
    const double inside = local > 0 ? std::ceil(here / at_once) * each_local : 0;
    const double outside = std::ceil(remote / at_once) * each_remote;
    return plan->sets == 1 ? inside + outside : std::max(inside, outside);
  }

  const Problem* problem;
  const SendPlan* plan;
  bool to_all;
  bool to_one;
  int here;
  double bytes;  ///< of each message
  double local;
  double remote;
  bool relays;
};

double cost(const Problem& problem, const Settings& /*parameters*/) {
  const Traffic traffic(problem);
  const Machine& machine = *problem.machine;
  const double bytes = traffic.bytes;
  const KernelTransport near = traffic.plan->transport(machine, {std::llround(bytes)}, false);
  const KernelTransport far = traffic.plan->transport(machine, {std::llround(bytes)}, true);
  const auto pushing = [](const KernelTransport& transport, double size) {
    return size / transport.channels / transport.channel_rate.bytes_per_second;
  };
  const double far_latency = machine.latency.seconds() + far.proxy_latency.seconds() +
                             (traffic.relays ? far.relay_latency.seconds() : 0) +
                             pushing(far, std::min(bytes, far.piece.real() * far.channels));
  const double pieces =
      traffic.remote * std::ceil(bytes / far.channels / far.piece.real()) * far.channels;
  const double proxy = pieces > 0 ? ((pieces - 1) * far.proxy_step.seconds()) + far_latency : 0;
  const double waits = traffic.in_batches(near.peer_latency.seconds(), far_latency);
  const double moving = std::max({traffic.in_batches(pushing(near, bytes), pushing(far, bytes)),
                                  traffic.on_nvlink(near.payload_share), traffic.on_network()});
  return (machine.host.device.launch + machine.host.device.sync).seconds() +
         std::max(waits + moving, proxy);
}

Choice choose(const Problem& problem, const Settings& parameters) {
  Choice choice = Choice::of("nccl-p2p", parameters);
  choice.decisions = std::make_shared<const SendPlan>(problem);
  return choice;
}

const Registered<Algorithm> point_to_point{
    {.name = "nccl-p2p",
     .help = "Grouped ncclSend and ncclRecv in one kernel.",
     .source = "NCCL 2.30",
     .methods = {{Collective::alltoall, alltoall, cost},
                 {Collective::gather, gather, cost},
                 {Collective::permutation, permutation, cost},
                 {Collective::sendrecv, permutation, cost}},
     .choose = choose,
     .blind_pick = false,
     .gpu_only = true,
     .takes_peer_counts = true,
     .point_to_point = send_receive}};

}  // namespace
}  // namespace collsim::nccl::p2p_algorithm
