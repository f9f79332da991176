#include "native/pmpi/translation.hpp"

#include <array>
#include <bit>

#include "algorithms/span.hpp"

namespace collsim::native {
namespace {

template <class T>
constexpr Type integer_type() {
  return static_cast<Type>((2 * std::countr_zero(sizeof(T))) + (std::is_signed_v<T> ? 0 : 1));
}

/// Fortran's sizes are its compiler's choice. A library that was built without one has no such
/// type.
std::optional<Type> fortran_type_of(MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL) return std::nullopt;
  bool is_real = type == MPI_REAL || type == MPI_DOUBLE_PRECISION;
  bool is_integer = type == MPI_INTEGER;
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
  is_real = is_real || type == MPI_REAL4 || type == MPI_REAL8;
  is_integer = is_integer || type == MPI_INTEGER4 || type == MPI_INTEGER8;
#endif
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2)
  if (type == MPI_INTEGER1) return Type::int8;
  if (type == MPI_INTEGER2) return Type::int16;
#endif
  const Count size = is_real || is_integer ? bytes_in(1, type) : 0;
  if (size == 4) return is_real ? Type::float32 : Type::int32;
  if (size == 8) return is_real ? Type::float64 : Type::int64;
  return std::nullopt;
}

std::optional<Type> type_of(MPI_Datatype type) {
  // Open MPI's handles are addresses, so this cannot be a constant.
  static const auto known = std::to_array<std::pair<MPI_Datatype, Type>>(
      {{MPI_DOUBLE, Type::float64},
       {MPI_FLOAT, Type::float32},
       {MPI_INT, integer_type<int>()},
       {MPI_LONG, integer_type<long>()},
       {MPI_LONG_LONG, integer_type<long long>()},
       {MPI_SHORT, integer_type<short>()},
       {MPI_SIGNED_CHAR, Type::int8},
       {MPI_UNSIGNED, integer_type<unsigned>()},
       {MPI_UNSIGNED_LONG, integer_type<unsigned long>()},
       {MPI_UNSIGNED_LONG_LONG, integer_type<unsigned long long>()},
       {MPI_UNSIGNED_SHORT, integer_type<unsigned short>()},
       {MPI_UNSIGNED_CHAR, Type::uint8},
       {MPI_INT8_T, Type::int8},
       {MPI_INT16_T, Type::int16},
       {MPI_INT32_T, Type::int32},
       {MPI_INT64_T, Type::int64},
       {MPI_UINT8_T, Type::uint8},
       {MPI_UINT16_T, Type::uint16},
       {MPI_UINT32_T, Type::uint32},
       {MPI_UINT64_T, Type::uint64}});
  for (const auto& [handle, ours] : known) {
    if (handle == type) return ours;
  }
  return fortran_type_of(type);
}

std::optional<Invocation> moving(Collective collective, const void* input, void* output,
                                 Count bytes, int root) {
  // MPI_Pack, which a rank with a derived type needs, counts in ints.
  if (bytes <= 0 || bytes > INT32_MAX) return std::nullopt;
  return Invocation{collective, input, output, bytes, {Type::uint8}, input == MPI_IN_PLACE, root};
}

}  // namespace

std::optional<Reduction> reduction_of(MPI_Datatype type, MPI_Op op) {
  const std::optional<Type> ours = type_of(type);
  if (!ours) return std::nullopt;
  if (op == MPI_SUM) return Reduction{*ours, Op::sum};
  if (op == MPI_PROD) return Reduction{*ours, Op::prod};
  if (op == MPI_MIN) return Reduction{*ours, Op::min};
  if (op == MPI_MAX) return Reduction{*ours, Op::max};
  return std::nullopt;
}

bool is_plain(MPI_Datatype type) {
  if (type == MPI_BYTE || type == MPI_CHAR || type_of(type)) return true;
  if (type == MPI_DATATYPE_NULL) return false;
  int integers = 0;
  int addresses = 0;
  int types = 0;
  int combiner = 0;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  MPI_Aint start = 0;
  MPI_Aint extent = 0;
  PMPI_Type_get_extent(type, &start, &extent);
  return combiner == MPI_COMBINER_NAMED && extent == bytes_in(1, type);
}

Count bytes_in(int count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count < 0 || type == MPI_DATATYPE_NULL || PMPI_Type_size_x(type, &size) != MPI_SUCCESS) {
    return -1;
  }
  return count * size;
}

std::optional<Invocation> reducing(Collective collective, const void* input, void* output,
                                   Count count, MPI_Datatype type, MPI_Op op, int root) {
  const std::optional<Reduction> reduction = reduction_of(type, op);
  if (!reduction || count <= 0) return std::nullopt;
  return Invocation{collective, input, output, count, *reduction, input == MPI_IN_PLACE, root};
}

std::optional<Invocation> reduce_scattering(const void* input, void* output, const int* counts,
                                            MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const int ranks = ranks_in(comm);
  if (ranks == 0 || counts == nullptr) return std::nullopt;
  const Count count = std::accumulate(counts, counts + ranks, Count{0});
  const Blocks blocks({0, 0, count}, ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    if (counts[rank] != blocks[rank].count) return std::nullopt;
  }
  return reducing(Collective::reduce_scatter, input, output, count, type, op);
}

std::optional<Invocation> broadcasting(const Described& data, int root) {
  // MPI_ROOT and MPI_PROC_NULL are for inter-communicators, where the type may mean nothing.
  if (root < 0) return std::nullopt;
  return moving(Collective::broadcast, MPI_IN_PLACE, data.buffer, data.size(), root);
}

std::optional<Invocation> gathering(const Described& own, const Described& block, MPI_Comm comm) {
  const Count bytes = block.size();
  const bool fits = own.buffer == MPI_IN_PLACE || (own.size() >= 0 && own.size() <= bytes);
  if (!fits || bytes > INT32_MAX) return std::nullopt;
  return moving(Collective::allgather, own.buffer, block.buffer, bytes * ranks_in(comm), 0);
}

bool gathers_plainly(const Described& own, const Described& block) {
  if (!is_plain(block.type)) return false;
  return own.buffer == MPI_IN_PLACE || (is_plain(own.type) && own.size() == block.size());
}

bool is_erroneous(const Invocation& call, bool plain, int rank, int ranks) {
  if (call.root < 0 || call.root >= ranks) return true;
  if (plain && !call.in_place && call.input == nullptr) return true;
  if (call.collective == Collective::reduce && rank != call.root) return call.in_place;
  if (call.output == MPI_IN_PLACE) return true;
  if (!plain) return false;
  const bool gets_nothing = call.collective == Collective::reduce_scatter && !call.in_place &&
                            Blocks({0, 0, call.count}, ranks)[rank].count == 0;
  if (call.output == nullptr) return !gets_nothing;
  if (call.in_place || gets_nothing) return false;
  // The standard forbids one buffer as input and output, but the libraries let some cases pass.
#ifdef OPEN_MPI
  return call.input == call.output &&
         (call.collective == Collective::reduce ||
          (call.collective == Collective::allreduce && call.count > 1));
#else
  const Count own = call.collective == Collective::allgather ? rank * (call.count / ranks) : 0;
  return call.input == static_cast<const std::byte*>(call.output) + own;
#endif
}

int ranks_in(MPI_Comm comm) {
  int ranks = 0;
  if (comm != MPI_COMM_NULL) PMPI_Comm_size(comm, &ranks);
  return ranks;
}

}  // namespace collsim::native
