/* Makes collective calls, and prints which of Open MPI's algorithms each one enters first. It
 * defines their symbols itself and passes the calls on, so it must be linked with -rdynamic.
 * Arguments: pairs of a collective's name and the bytes of the whole vector. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* entered;

/* All their arguments are integers or pointers, and none has more than twelve. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define SPY(name)                                                     \
  int ompi_coll_base_##name(PARAMETERS) {                             \
    int (*real)(PARAMETERS) = dlsym(RTLD_NEXT, "ompi_coll_base_" #name); \
    if (entered == NULL) entered = #name;                             \
    return real(a, b, c, d, e, f, g, h, i, j, k, l);                  \
  }

SPY(allreduce_intra_basic_linear) SPY(allreduce_intra_recursivedoubling) SPY(allreduce_intra_ring)
SPY(allreduce_intra_redscat_allgather) SPY(allgather_intra_recursivedoubling) SPY(allgather_intra_bruck)
SPY(allgather_intra_ring) SPY(alltoall_intra_basic_linear) SPY(alltoall_intra_pairwise) SPY(alltoall_intra_bruck)
SPY(barrier_intra_recursivedoubling) SPY(barrier_intra_bruck) SPY(barrier_intra_basic_linear) SPY(barrier_intra_tree)
SPY(bcast_intra_basic_linear) SPY(bcast_intra_binomial) SPY(bcast_intra_knomial) SPY(bcast_intra_bintree)
SPY(bcast_intra_pipeline) SPY(bcast_intra_scatter_allgather) SPY(gather_intra_basic_linear) SPY(gather_intra_binomial)
SPY(reduce_intra_basic_linear) SPY(reduce_intra_binomial) SPY(reduce_intra_binary) SPY(reduce_intra_pipeline)
SPY(reduce_intra_redscat_gather) SPY(reduce_scatter_intra_butterfly) SPY(reduce_scatter_intra_ring)
SPY(reduce_scatter_block_intra_butterfly)

static void call(const char* name, int count, int ranks) {
  float* in = calloc(count + 1, sizeof(float));
  float* out = calloc(count + 1, sizeof(float));
  const int block = count / ranks;
  int blocks[ranks];
  for (int rank = 0; rank < ranks; ++rank) blocks[rank] = block;
  MPI_Comm world = MPI_COMM_WORLD;
  if (!strcmp(name, "allreduce")) MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, world);
  if (!strcmp(name, "allgather")) MPI_Allgather(in, block, MPI_FLOAT, out, block, MPI_FLOAT, world);
  if (!strcmp(name, "alltoall")) MPI_Alltoall(in, block, MPI_FLOAT, out, block, MPI_FLOAT, world);
  if (!strcmp(name, "barrier")) MPI_Barrier(world);
  if (!strcmp(name, "broadcast")) MPI_Bcast(in, count, MPI_FLOAT, 0, world);
  if (!strcmp(name, "gather")) MPI_Gather(in, block, MPI_FLOAT, out, block, MPI_FLOAT, 0, world);
  if (!strcmp(name, "reduce")) MPI_Reduce(in, out, count, MPI_FLOAT, MPI_SUM, 0, world);
  if (!strcmp(name, "reduce-scatter")) MPI_Reduce_scatter(in, out, blocks, MPI_FLOAT, MPI_SUM, world);
  if (!strcmp(name, "reduce-scatter-block")) MPI_Reduce_scatter_block(in, out, block, MPI_FLOAT, MPI_SUM, world);
  free(in);
  free(out);
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int word = 1; word + 1 < argc; word += 2) {
    entered = NULL;
    call(argv[word], atoi(argv[word + 1]) / (int)sizeof(float), ranks);
    if (rank == 0) printf("%s\n", entered != NULL ? entered : "another");
  }
  return MPI_Finalize();
}
