// The blocking collectives, as the application sees them.

#include "native/pmpi/accelerator.hpp"
#include "native/pmpi/aliased_call.hpp"
#include "native/pmpi/translation.hpp"

namespace collsim::native {
namespace {

std::optional<int> offer_reduction(Collective collective, const std::optional<Invocation>& call,
                                   MPI_Comm comm) {
  return offer(collective, call, comm, {}, [](Communicator& ours, const Invocation& taken) {
    if (!AliasedCall::is_needed_for(taken)) {
      ours.run(taken);
      return;
    }
    const AliasedCall aliased(taken, ours.rank(), ours.size());
    ours.run(aliased.call());
    aliased.deliver();
  });
}

// Ranks may describe the same data with different types, so a buffer that we cannot use as it is
// must be packed: this rank alone cannot decline the call.

/// Only packing tells whether a type has been committed. The error goes to the communicator.
int check_packing(MPI_Datatype type, MPI_Comm comm) {
  if (is_plain(type)) return MPI_SUCCESS;
  std::byte nothing{};
  int position = 0;
  return PMPI_Pack(&nothing, 0, type, &nothing, 0, &position, comm);
}

void pack(const Described& data, std::byte* bytes) {
  int position = 0;
  PMPI_Pack(data.buffer, data.count, data.type, bytes, static_cast<int>(data.size()), &position,
            MPI_COMM_SELF);
}

void unpack(const std::byte* bytes, const Described& data) {
  int position = 0;
  PMPI_Unpack(bytes, static_cast<int>(data.size()), &position, data.buffer, data.count, data.type,
              MPI_COMM_SELF);
}

void broadcast_packed(Communicator& ours, Invocation call, const Described& data) {
  std::vector<std::byte> packed(call.count);
  if (ours.rank() == call.root) pack(data, packed.data());
  call.output = packed.data();
  ours.run(call);
  if (ours.rank() != call.root) unpack(packed.data(), data);
}

void allgather_packed(Communicator& ours, Invocation call, const Described& own,
                      const Described& block) {
  const Described whole{block.buffer, block.count * ours.size(), block.type};
  std::vector<std::byte> packed(call.count);
  if (call.in_place) {
    pack(whole, packed.data());
  } else if (own.size() > 0) {
    pack(own, packed.data() + (ours.rank() * block.size()));
  }
  call.output = packed.data();
  call.in_place = true;
  ours.run(call);
  unpack(packed.data(), whole);
}

}  // namespace
}  // namespace collsim::native

using collsim::Collective;
using collsim::Count;
using namespace collsim::native;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" {

int MPI_Allreduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  constexpr Collective which = Collective::allreduce;
  if (const auto code =
          offer_reduction(which, reducing(which, input, output, count, type, op), comm)) {
    return *code;
  }
  return PMPI_Allreduce(input, output, count, type, op, comm);
}

int MPI_Reduce(const void* input, void* output, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  constexpr Collective which = Collective::reduce;
  if (const auto code =
          offer_reduction(which, reducing(which, input, output, count, type, op, root), comm)) {
    return *code;
  }
  return PMPI_Reduce(input, output, count, type, op, root, comm);
}

int MPI_Reduce_scatter_block(const void* input, void* output, int count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm) {
  constexpr Collective which = Collective::reduce_scatter;
  const Count whole = Count{count} * ranks_in(comm);
  if (const auto code =
          offer_reduction(which, reducing(which, input, output, whole, type, op), comm)) {
    return *code;
  }
  return PMPI_Reduce_scatter_block(input, output, count, type, op, comm);
}

int MPI_Reduce_scatter(const void* input, void* output, const int* counts, MPI_Datatype type,
                       MPI_Op op, MPI_Comm comm) {
  const auto call = reduce_scattering(input, output, counts, type, op, comm);
  if (const auto code = offer_reduction(Collective::reduce_scatter, call, comm)) {
    return *code;
  }
  return PMPI_Reduce_scatter(input, output, counts, type, op, comm);
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const Described data{buffer, count, type};
  const auto call = broadcasting(data, root);
  const bool plain = call && is_plain(type);
  if (call && !plain) {
    if (const int code = check_packing(type, comm); code != MPI_SUCCESS) return code;
  }
  const auto run = [&](Communicator& ours, const Invocation& taken) {
    plain ? ours.run(taken) : broadcast_packed(ours, taken, data);
  };
  if (const auto code = offer(Collective::broadcast, call, comm, {plain}, run)) return *code;
  return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Allgather(const void* input, int input_count, MPI_Datatype input_type, void* output,
                  int count, MPI_Datatype type, MPI_Comm comm) {
  const Described own{const_cast<void*>(input), input_count, input_type};
  const Described block{output, count, type};
  const auto call = gathering(own, block, comm);
  const bool plain = call && gathers_plainly(own, block);
  if (call && !plain) {
    for (MPI_Datatype each : {call->in_place ? type : input_type, type}) {
      if (const int code = check_packing(each, comm); code != MPI_SUCCESS) return code;
    }
  }
  const auto run = [&](Communicator& ours, const Invocation& taken) {
    plain ? ours.run(taken) : allgather_packed(ours, taken, own, block);
  };
  if (const auto code = offer(Collective::allgather, call, comm, {plain}, run)) return *code;
  return PMPI_Allgather(input, input_count, input_type, output, count, type, comm);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
