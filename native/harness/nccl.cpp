#include "native/harness/nccl.hpp"

#include "common/error.hpp"

#ifdef COLLSIM_NCCL

#include <fmt/format.h>
#include <nccl.h>

#include <set>

#include "algorithms/call.hpp"
#include "native/cuda/kernel.hpp"
#include "native/device/symbols.hpp"
#include "native/mpi/ranks.hpp"

namespace collsim::native {
namespace {

/// NCCL is loaded when it is asked for. It is 200 MB, and the program must start on hosts without
/// it.
struct NcclLibrary {
  static void* load() {
    void* handle = dlopen("libnccl.so.2", RTLD_LAZY);
    return handle != nullptr ? handle : dlopen(COLLSIM_NCCL, RTLD_LAZY);
  }
  template <class Function>
  Function* find(const char* name) {
    Function* function = nullptr;
    complete = complete && find_symbol(handle, name, function);
    return function;
  }

  void* handle = load();
  bool complete = handle != nullptr;
  decltype(ncclGetErrorString)* get_error_string =
      find<decltype(ncclGetErrorString)>("ncclGetErrorString");
  decltype(ncclGetUniqueId)* get_unique_id = find<decltype(ncclGetUniqueId)>("ncclGetUniqueId");
  decltype(ncclCommInitRank)* comm_init_rank = find<decltype(ncclCommInitRank)>("ncclCommInitRank");
  decltype(ncclCommDestroy)* comm_destroy = find<decltype(ncclCommDestroy)>("ncclCommDestroy");
  decltype(ncclCommAbort)* comm_abort = find<decltype(ncclCommAbort)>("ncclCommAbort");
  decltype(ncclGroupStart)* group_start = find<decltype(ncclGroupStart)>("ncclGroupStart");
  decltype(ncclGroupEnd)* group_end = find<decltype(ncclGroupEnd)>("ncclGroupEnd");
  decltype(ncclSend)* send = find<decltype(ncclSend)>("ncclSend");
  decltype(ncclRecv)* recv = find<decltype(ncclRecv)>("ncclRecv");
  decltype(ncclAllReduce)* all_reduce = find<decltype(ncclAllReduce)>("ncclAllReduce");
  decltype(ncclReduceScatter)* reduce_scatter =
      find<decltype(ncclReduceScatter)>("ncclReduceScatter");
  decltype(ncclAllGather)* all_gather = find<decltype(ncclAllGather)>("ncclAllGather");
  decltype(ncclBroadcast)* broadcast = find<decltype(ncclBroadcast)>("ncclBroadcast");
  decltype(ncclReduce)* reduce = find<decltype(ncclReduce)>("ncclReduce");
};

const NcclLibrary& nccl_library() {
  static const NcclLibrary library;
  return library;
}

void check(ncclResult_t status) {
  if (status != ncclSuccess) {
    throw RunError(fmt::format("NCCL failed: {}; NCCL_DEBUG=WARN shows more",
                               nccl_library().get_error_string(status)));
  }
}

/// NCCL has no 16-bit integers, and moves them as halves.
ncclDataType_t type_of(Type type) {
  constexpr std::array types{ncclInt8,    ncclUint8,    ncclFloat16, ncclFloat16,
                             ncclInt32,   ncclUint32,   ncclInt64,   ncclUint64,
                             ncclFloat16, ncclBfloat16, ncclFloat32, ncclFloat64};
  return types.at(static_cast<int>(type));
}

bool each_rank_has_its_own_gpu(int ranks) {
  using Identity = std::array<char, sizeof(cudaUUID_t)>;
  int device = 0;
  cudaDeviceProp properties{};
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  std::vector<Identity> all(ranks);
  PMPI_Allgather(&properties.uuid, sizeof(Identity), MPI_BYTE, all.data(), sizeof(Identity),
                 MPI_BYTE, MPI_COMM_WORLD);
  return std::set(all.begin(), all.end()).size() == all.size();
}

}  // namespace

struct Nccl::State {
  State() {
    if (!each_rank_has_its_own_gpu(ranks)) return;
    ncclUniqueId id{};
    if (rank == 0) check(nccl_library().get_unique_id(&id));
    PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    check(nccl_library().comm_init_rank(&comm, ranks, id, rank));
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (comm != nullptr)
      std::uncaught_exceptions() == 0 ? nccl_library().comm_destroy(comm)
                                      : nccl_library().comm_abort(comm);
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  /// The collectives that NCCL composes of sends and receives.
  void exchange(const Invocation& call, const std::byte* in, std::byte* out) const {
    const ncclDataType_t type = type_of(call.reduction.type);
    const Count block = call.count / ranks;
    const std::size_t stride = block * size_of(call.reduction.type);
    check(nccl_library().group_start());
    if (has_partners(call.collective)) {
      const Partners partners =
          partners_of({.collective = call.collective, .seed = call.seed}, rank, ranks);
      check(nccl_library().send(in, call.count, type, partners.to, comm, stream));
      check(nccl_library().recv(out, call.count, type, partners.from, comm, stream));
    } else {
      const bool to_all = call.collective == Collective::alltoall;
      for (int peer = 0; peer < ranks; ++peer) {
        if (to_all || peer == 0)
          check(nccl_library().send(in + (peer * stride), block, type, peer, comm, stream));
        if (to_all || rank == 0)
          check(nccl_library().recv(out + (peer * stride), block, type, peer, comm, stream));
      }
    }
    check(nccl_library().group_end());
  }

  int rank = rank_in(MPI_COMM_WORLD);
  int ranks = size_of(MPI_COMM_WORLD);
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
};

std::optional<std::string> Nccl::refusal(const Invocation& invocation) {
  if (invocation.memory != Memory::cuda) return "natively nccl is NCCL itself; add --memory cuda";
  if (!on_all(MPI_COMM_WORLD, nccl_library().complete)) {
    return "NCCL is not installed; put libnccl.so.2 on LD_LIBRARY_PATH, or name nccl-ring";
  }
  if (!state_) state_ = std::make_unique<State>();
  if (state_->comm == nullptr) return "NCCL needs a GPU for each rank";
  const Collective collective = invocation.collective;
  const Type type = invocation.reduction.type;
  if (collective == Collective::barrier || runs_in_pairs(collective)) {
    return fmt::format("NCCL has no {}", name_of(collective));
  }
  if (reduces(collective) && (type == Type::int16 || type == Type::uint16)) {
    return "NCCL has no reduction of 16-bit integers";
  }
  if (!is_elementwise(collective) && !has_partners(collective) &&
      invocation.count % state_->ranks != 0) {
    return "NCCL needs equal blocks; use a size that the ranks divide";
  }
  if (invocation.in_place && !is_elementwise(collective)) {
    return "this baseline runs only an allreduce, a broadcast and a reduce in place";
  }
  return std::nullopt;
}

void Nccl::run(const Invocation& invocation) {
  const State& nccl = *state_;
  auto* out = static_cast<std::byte*>(invocation.output);
  const bool reads_output =
      invocation.in_place && (invocation.collective != Collective::reduce || nccl.rank == 0);
  const auto* in = reads_output ? out : static_cast<const std::byte*>(invocation.input);
  const Count count = invocation.count;
  const ncclDataType_t type = type_of(invocation.reduction.type);
  const ncclRedOp_t op =
      std::array{ncclSum, ncclProd, ncclMin, ncclMax}.at(static_cast<int>(invocation.reduction.op));
  switch (invocation.collective) {
    case Collective::allreduce:
      check(nccl_library().all_reduce(in, out, count, type, op, nccl.comm, nccl.stream));
      break;
    case Collective::reduce_scatter:
      check(nccl_library().reduce_scatter(in, out, count / nccl.ranks, type, op, nccl.comm,
                                          nccl.stream));
      break;
    case Collective::allgather:
      check(nccl_library().all_gather(in, out, count / nccl.ranks, type, nccl.comm, nccl.stream));
      break;
    case Collective::broadcast:
      check(nccl_library().broadcast(in, out, count, type, 0, nccl.comm, nccl.stream));
      break;
    case Collective::reduce:
      check(nccl_library().reduce(in, out, count, type, op, 0, nccl.comm, nccl.stream));
      break;
    default:
      nccl.exchange(invocation, in, out);
  }
  check_cuda(cudaStreamSynchronize(nccl.stream), "NCCL's kernel");
}

}  // namespace collsim::native

#else

namespace collsim::native {

struct Nccl::State {};

// NOLINTBEGIN(readability-convert-member-functions-to-static): they are not, with NCCL.
std::optional<std::string> Nccl::refusal(const Invocation& /*invocation*/) {
  return "natively nccl is NCCL itself, which this build lacks; nccl-ring and nccl-tree run "
         "anywhere";
}

void Nccl::run(const Invocation& invocation) {
  throw RunError(refusal(invocation).value_or(""));
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace collsim::native

#endif

collsim::native::Nccl::Nccl() = default;
collsim::native::Nccl::~Nccl() = default;
