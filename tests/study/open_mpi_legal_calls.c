/* Makes unusual but legal collective calls on communicators of every size from 2, and aborts at a
 * wrong result. The argument names the promises of `collsim tune --assume` that it is to keep. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MPI_Comm comm;
static int rank, ranks;
static int commutes, has_same_types, has_true_arguments;
static MPI_Op op;
static int *in, *out;

static void expect(int holds, const char* call, int count) {
  if (holds) return;
  fprintf(stderr, "wrong %s of %d on rank %d of %d\n", call, count, rank, ranks);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* An element is the map x -> a x + b modulo 251. Composing is associative, and any change of order
 * shows. With a = 1 it is a sum. */
static int compose(int f, int g) {
  const int a = f >> 8, b = f & 255;
  return (a * (g >> 8) % 251) << 8 | (a * (g & 255) + b) % 251;
}
static void compose_all(void* left, void* right, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((int*)right)[i] = compose(((int*)left)[i], ((int*)right)[i]);
}
static int element(int of_rank, int i) {
  return (commutes ? 1 : 2 + (of_rank + i) % 200) << 8 | (of_rank * of_rank * 7 + i) % 251;
}
static void expect_reduced(const char* call, int first, int count) {
  for (int i = 0; i < count; ++i) {
    int all = element(0, first + i);
    for (int other = 1; other < ranks; ++other) all = compose(all, element(other, first + i));
    expect(out[i] == all, call, count);
  }
}
static const void* input(int count, int in_place) {
  for (int i = 0; i < count; ++i) {
    in[i] = element(rank, i);
    out[i] = in_place ? in[i] : -1;
  }
  return in_place ? MPI_IN_PLACE : in;
}

static void reduce(int count, int in_place) {
  MPI_Allreduce(input(count, in_place), out, count, MPI_INT, op, comm);
  expect_reduced("allreduce", 0, count);
  for (int root = 0; root < ranks; ++root) {
    MPI_Reduce(input(count, in_place && rank == root), rank == root ? out : NULL, count, MPI_INT,
               op, root, comm);
    if (rank == root) expect_reduced("reduce", 0, count);
  }
  MPI_Reduce_scatter_block(input(count * ranks, in_place), out, count, MPI_INT, op, comm);
  expect_reduced("reduce-scatter-block", rank * count, count);
  int counts[ranks], first = 0, total = 0;
  for (int other = 0; other < ranks; ++other) {
    if (other == rank) first = total;
    total += counts[other] = other % 3 * count / 2;
  }
  MPI_Reduce_scatter(input(total, in_place), out, counts, MPI_INT, op, comm);
  expect_reduced("reduce-scatter", first, counts[rank]);
}

/* A block of ints as a rank describes it: plainly, or as one element with a gap after each int. */
typedef struct {
  int count, stride;
  MPI_Datatype type;
} Block;

static void expect_blocks(const char* call, Block as, int count, int first) {
  for (int i = 0; i < count * ranks; ++i)
    expect(out[i * as.stride] == element(i / count, first + i % count), call, count);
}
static void fill(int* buffer, Block as, int count) {
  for (int i = 0; i < count; ++i) buffer[i * as.stride] = element(rank, i);
}

static void move(int count, Block sent, Block received, int in_place) {
  /* The send arguments of a call in place are ignored, so each rank passes other nonsense. */
  const Block nonsense[] = {{0, 0, MPI_DATATYPE_NULL}, {1 << 20, 0, MPI_INT}, {0, 0, 0}};
  const Block ignored = has_true_arguments ? received : nonsense[rank % 3];
  const Block from = in_place ? ignored : sent;
  const void* source = in_place ? MPI_IN_PLACE : in;
  int* own = out + rank * count * received.stride;
  const size_t bytes = sizeof(int) * 2 * count * ranks;

  fill(in, sent, count * ranks);
  for (int root = 0; root < ranks; ++root) {
    memset(out, 0, bytes);
    if (rank == root) fill(out, sent, count);
    MPI_Bcast(out, sent.count, sent.type, root, comm);
    for (int i = 0; i < count; ++i)
      expect(out[i * sent.stride] == element(root, i), "broadcast", count);

    memset(out, 0, bytes);
    if (rank != root) {
      MPI_Gather(in, sent.count, sent.type, NULL, 0, MPI_DATATYPE_NULL, root, comm);
      continue;
    }
    if (in_place) fill(own, received, count);
    MPI_Gather(source, from.count, from.type, out, received.count, received.type, root, comm);
    expect_blocks("gather", received, count, 0);
  }
  memset(out, 0, bytes);
  if (in_place) fill(own, received, count);
  MPI_Allgather(source, from.count, from.type, out, received.count, received.type, comm);
  expect_blocks("allgather", received, count, 0);

  memset(out, 0, bytes);
  if (in_place) fill(out, received, count * ranks);
  MPI_Alltoall(source, from.count, from.type, out, received.count, received.type, comm);
  expect_blocks("alltoall", received, count, rank * count);
}

static void call_all(int count) {
  MPI_Datatype spaced_int, spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced_int);
  MPI_Type_contiguous(count, spaced_int, &spaced);
  MPI_Type_commit(&spaced);
  const Block forms[] = {{count, 1, MPI_INT}, {count > 0, 2, spaced}};
  for (int in_place = 0; in_place < 2; ++in_place) {
    reduce(count, in_place);
    if (has_same_types) {
      move(count, forms[in_place], forms[in_place], in_place);
    } else {
      move(count, forms[rank % 2], forms[(rank + 1) % 2], in_place);
    }
    MPI_Barrier(comm);
  }
  MPI_Type_free(&spaced);
  MPI_Type_free(&spaced_int);
}

int main(int argc, char** argv) {
  enum { longest = 1501 };
  const int counts[] = {0, 1, 3, 37, longest};
  const char* promises = argc > 1 ? argv[1] : "";
  commutes = strstr(promises, "commutative") != NULL;
  has_same_types = strstr(promises, "same-datatypes") != NULL;
  has_true_arguments = strstr(promises, "in-place-arguments") != NULL;

  int all;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &all);
  MPI_Op_create(compose_all, commutes, &op);
  in = calloc(2 * longest * all, sizeof(int));
  out = calloc(2 * longest * all, sizeof(int));
  for (ranks = 2; ranks <= all; ++ranks) {
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
    if (comm == MPI_COMM_NULL) continue;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; ++i) call_all(counts[i]);
    MPI_Comm_free(&comm);
  }
  return MPI_Finalize();
}
