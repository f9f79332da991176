#include "sim/importers/training/traffic.hpp"

#include <cmath>

namespace collsim::training {
namespace {

/// Streams that two operations share, because one communicator serves both.
constexpr std::uint16_t tensor_stream = 2;
constexpr std::uint16_t context_stream = 3;
constexpr std::uint16_t replica_stream = 4;

}  // namespace

Traffic::Traffic(const Setup& setup, StepBuilder& builder)
    : setup_(&setup), builder_(&builder), everyone_(first_ranks(builder.graph.ranks())) {
  const Layout& layout = setup.layout;
  expert_passes =
      passes = {builder.add_operation({"forward"}), builder.add_operation({"backward"})};
  update = builder.add_operation({"update"});
  launch = builder.add_operation({.name = "launch", .on_cpu = true});
  add_tensor_calls();
  const auto among_context = [&](Collective collective) {
    return call_of(add_collective("context", collective, setup.activation, layout.context,
                                  layout.tensor, context_stream),
                   setup.tokens() * layout.context * setup.key_value_width());
  };
  keys_and_values = among_context(Collective::allgather);
  their_gradients = among_context(Collective::reduce_scatter);
  add_expert_calls();
  add_boundaries();
  of_dense = add_replicas("", layout.copies(), layout.tensor);
  if (layout.expert > 1)
    of_experts = add_replicas("expert_", layout.expert_copies(), layout.tensor * layout.expert);
}

Traffic::Call Traffic::call_of(std::optional<int> operation, double elements) {
  if (!operation || elements <= 0) return std::nullopt;
  return JobGraph::Call{*operation, std::max<Count>(1, std::llround(elements))};
}

std::optional<int> Traffic::add_collective(std::string name, Collective collective, Bytes element,
                                           int size, int stride,
                                           std::optional<std::uint16_t> stream) {
  if (size == 1) return std::nullopt;
  return builder_->add_operation({.name = std::move(name),
                                  .groups = strided_groups(everyone_, size, stride),
                                  .collective = collective,
                                  .element_size = element,
                                  .stream = stream});
}

void Traffic::add_tensor_calls() {
  const auto of_activations = [this](Collective collective) {
    return call_of(add_collective("tensor", collective, setup_->activation, setup_->layout.tensor,
                                  1, tensor_stream),
                   setup_->tokens() * setup_->shape.hidden);
  };
  if (setup_->layout.is_sequence_parallel) tensor_entry = of_activations(Collective::allgather);
  tensor_exit = of_activations(tensor_entry ? Collective::reduce_scatter : Collective::allreduce);
}

void Traffic::add_expert_calls() {
  const Layout& layout = setup_->layout;
  const int size = layout.expert;
  const std::optional<int> routing =
      add_collective("experts", Collective::alltoall, setup_->activation, size, layout.tensor);
  const double back =
      setup_->tokens() * setup_->shape.hidden * setup_->token_copies / layout.tensor;
  const double there = setup_->is_fp8 ? back / setup_->activation.real() : back;
  dispatch = call_of(routing, there);
  combine = call_of(routing, back);
  const double most = setup_->expert_imbalance;
  if (most == 1 || !dispatch || !combine) return;

  // The first rank of each group is the busiest, and the others share the rest evenly.
  const auto load_of = [&](int place) { return place == 0 ? most : (size - most) / (size - 1); };
  std::vector<std::vector<Count>> sent(size, std::vector<Count>(size));
  std::vector<std::vector<Count>> returned = sent;
  for (int source = 0; source < size; ++source) {
    for (int holder = 0; holder < size; ++holder) {
      sent[source][holder] = std::llround(there * load_of(holder) / size);
      returned[holder][source] = std::llround(back * load_of(holder) / size);
    }
  }
  dispatch->peer_counts = std::make_shared<const PeerCounts>(sent);
  combine->peer_counts = std::make_shared<const PeerCounts>(returned);
  std::vector<double> load;
  load.reserve(everyone_.size());
  for (const int rank : everyone_) load.push_back(load_of(rank / layout.tensor % size));
  expert_passes = {builder_->add_operation({.name = "experts forward", .load = load}),
                   builder_->add_operation({.name = "experts backward", .load = load})};
}

Traffic::Replicas Traffic::add_replicas(const std::string& prefix, int size, int stride) {
  const bool is_sharded = setup_->layout.zero > 0;
  const Collective sum =
      is_sharded && !setup_->allreduces_late() ? Collective::reduce_scatter : Collective::allreduce;
  Replicas replicas{
      add_collective(prefix + "gradients", sum, setup_->gradient, size, stride, replica_stream)};
  if (is_sharded) {
    replicas.gather = add_collective(prefix + "parameters", Collective::allgather,
                                     setup_->activation, size, stride, replica_stream);
  }
  return replicas;
}

/// A stage talks to both of its neighbours at once, so even and odd boundaries are operations
/// apart, and so is the one from the last stage round to the first.
int Traffic::kind_of_boundary(int stage) const {
  return stage == setup_->layout.stages - 1 ? 2 : stage % 2;
}

void Traffic::add_boundaries() {
  const Layout& layout = setup_->layout;
  const auto ranks = static_cast<int>(everyone_.size());
  const int width = ranks / layout.stages;
  const int senders = layout.virtual_stages > 1 ? ranks : ranks - width;
  for (int kind = 0; kind < 3; ++kind) {
    for (const Direction direction : {forward, backward}) {
      JobGraph::Operation transfers{"pipeline", {}, Collective::sendrecv, setup_->activation};
      transfers.is_one_way = true;
      for (int rank = 0; rank < senders; ++rank) {
        if (kind_of_boundary(rank / width) != kind) continue;
        const int next = (rank + width) % ranks;
        transfers.groups.push_back(direction == forward ? std::vector{rank, next}
                                                        : std::vector{next, rank});
      }
      if (!transfers.groups.empty())
        boundaries_[direction][kind] = builder_->add_operation(std::move(transfers));
    }
  }
}

Traffic::Call Traffic::handover(int chunk, Direction direction) const {
  const Layout& layout = setup_->layout;
  if (chunk < 0 || chunk >= layout.chunks() - 1) return std::nullopt;
  return call_of(boundaries_[direction][kind_of_boundary(chunk % layout.stages)],
                 setup_->tokens() * setup_->shape.hidden / layout.tensor);
}

}  // namespace collsim::training
