// Link this into an MPI program that smpirun is to trace: smpicc app.c smpi_notes.c -o app
//
// SMPI's traces name no communicators and no sizes of derived datatypes, and they leave out an
// MPI_Sendrecv with MPI_PROC_NULL. These wrappers put that into the trace. A note is a send to
// MPI_PROC_NULL, which does nothing: its count says what it is, and its tag is the value.

#include <mpi.h>
#include <stdlib.h>

// sim/importers/traces/smpi_notes.cpp reads these.
enum Note { version, member, members_up_to, type_size };

static void note(enum Note kind, int value) {
  static const char unused[type_size] = {0};
  PMPI_Send(unused, kind, MPI_PACKED, MPI_PROC_NULL, value, MPI_COMM_WORLD);
}

static void note_type(MPI_Datatype type) {
  int integers, addresses, types, combiner, size;
  if (type == MPI_DATATYPE_NULL) return;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  if (combiner == MPI_COMBINER_NAMED) return;
  PMPI_Type_size(type, &size);
  note(type_size, size);
}

// The members, as ranks of MPI_COMM_WORLD. Of an even row, only the first two and the last.
static void note_members(MPI_Comm comm) {
  MPI_Group group, world;
  int size;
  if (comm == MPI_COMM_WORLD || comm == MPI_COMM_NULL) return;
  PMPI_Comm_size(comm, &size);
  int* places = (int*)calloc(2 * (size_t)size, sizeof(int));
  if (!places) PMPI_Abort(MPI_COMM_WORLD, 1);
  int* ranks = places + size;
  for (int i = 0; i < size; ++i) places[i] = i;
  PMPI_Comm_group(comm, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, size, places, world, ranks);
  for (int i = 0; i < size; ++i) {
    const int first = i;
    while (i > 1 && i + 1 < size && ranks[i] - ranks[i - 1] == ranks[i - 1] - ranks[i - 2] &&
           ranks[i + 1] - ranks[i] == ranks[i] - ranks[i - 1]) {
      ++i;
    }
    note(i > first ? members_up_to : member, ranks[i]);
  }
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);
  free(places);
}

static MPI_Datatype at_root(MPI_Datatype type, int root, MPI_Comm comm) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  return rank == root ? type : MPI_DATATYPE_NULL;
}

int MPI_Init(int* argc, char*** argv) {
  const int status = PMPI_Init(argc, argv);
  note(version, 1);
  return status;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int status = PMPI_Init_thread(argc, argv, required, provided);
  note(version, 1);
  return status;
}

int MPI_Sendrecv(const void* in, int count, MPI_Datatype type, int to, int tag, void* out,
                 int out_count, MPI_Datatype out_type, int from, int out_tag, MPI_Comm comm,
                 MPI_Status* status) {
  MPI_Request send = MPI_REQUEST_NULL;
  int error = to == MPI_PROC_NULL ? MPI_SUCCESS : MPI_Isend(in, count, type, to, tag, comm, &send);
  if (error != MPI_SUCCESS) return error;
  // Without any peer, the call only fills in the status, and is not traced.
  error = from == MPI_PROC_NULL
              ? PMPI_Sendrecv(in, 0, type, from, tag, out, 0, out_type, from, out_tag, comm, status)
              : PMPI_Recv(out, out_count, out_type, from, out_tag, comm, status);
  return error != MPI_SUCCESS ? error : PMPI_Wait(&send, MPI_STATUS_IGNORE);
}

#define LIST(...) __VA_ARGS__

// A call and its non-blocking form. `traced` is the datatype of the counts that collsim reads.
#define WRAP(name, started, notes, parameters, arguments)               \
  int MPI_##name(LIST parameters MPI_Comm comm) {                       \
    notes;                                                              \
    return PMPI_##name(LIST arguments comm);                            \
  }                                                                     \
  int MPI_##started(LIST parameters MPI_Comm comm, MPI_Request* call) { \
    notes;                                                              \
    return PMPI_##started(LIST arguments comm, call);                   \
  }
#define COLLECTIVE(name, started, traced, parameters, arguments) \
  WRAP(name, started, (note_members(comm), note_type(traced)), parameters, arguments)
#define SEND(name, started)                                               \
  WRAP(name, started, note_type(type),                                    \
       (const void* in, int count, MPI_Datatype type, int to, int tag, ), \
       (in, count, type, to, tag, ))
#define REDUCTION(name, started)                                                     \
  COLLECTIVE(name, started, type,                                                    \
             (const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, ), \
             (in, out, count, type, op, ))

// The two sides of a call, with one count or with one for each rank.
#define IN const void *in, int count, MPI_Datatype type
#define OUT void *out, int out_count, MPI_Datatype out_type
#define INS const void *in, const int *counts, const int *starts, MPI_Datatype type
#define OUTS void *out, const int *out_counts, const int *out_starts, MPI_Datatype out_type
#define SENT (in == MPI_IN_PLACE ? out_type : type)

SEND(Send, Isend)
SEND(Ssend, Issend)
SEND(Bsend, Ibsend)
SEND(Rsend, Irsend)
REDUCTION(Allreduce, Iallreduce)
REDUCTION(Reduce_scatter_block, Ireduce_scatter_block)
REDUCTION(Scan, Iscan)
REDUCTION(Exscan, Iexscan)
COLLECTIVE(Barrier, Ibarrier, MPI_DATATYPE_NULL, (), ())
COLLECTIVE(Bcast, Ibcast, out_type, (OUT, int root, ), (out, out_count, out_type, root, ))
COLLECTIVE(Reduce, Ireduce, type,
           (const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root, ),
           (in, out, count, type, op, root, ))
COLLECTIVE(Reduce_scatter, Ireduce_scatter, type,
           (const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op, ),
           (in, out, counts, type, op, ))
COLLECTIVE(Allgather, Iallgather, SENT, (IN, OUT, ), (in, count, type, out, out_count, out_type, ))
COLLECTIVE(Alltoall, Ialltoall, SENT, (IN, OUT, ), (in, count, type, out, out_count, out_type, ))
COLLECTIVE(Gather, Igather, SENT, (IN, OUT, int root, ),
           (in, count, type, out, out_count, out_type, root, ))
COLLECTIVE(Scatter, Iscatter, at_root(type, root, comm), (IN, OUT, int root, ),
           (in, count, type, out, out_count, out_type, root, ))
COLLECTIVE(Allgatherv, Iallgatherv, out_type, (IN, OUTS, ),
           (in, count, type, out, out_counts, out_starts, out_type, ))
COLLECTIVE(Gatherv, Igatherv, SENT, (IN, OUTS, int root, ),
           (in, count, type, out, out_counts, out_starts, out_type, root, ))
COLLECTIVE(Scatterv, Iscatterv, at_root(type, root, comm), (INS, OUT, int root, ),
           (in, counts, starts, type, out, out_count, out_type, root, ))
COLLECTIVE(Alltoallv, Ialltoallv, SENT, (INS, OUTS, ),
           (in, counts, starts, type, out, out_counts, out_starts, out_type, ))
COLLECTIVE(Alltoallw, Ialltoallw, (in == MPI_IN_PLACE ? out_types : types)[0],
           (const void* in, const int* counts, const int* starts, const MPI_Datatype* types,
            void* out, const int* out_counts, const int* out_starts,
            const MPI_Datatype* out_types, ),
           (in, counts, starts, types, out, out_counts, out_starts, out_types, ))
