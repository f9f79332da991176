// What a CUDA application may do around a collective, on every rank of a job. It is linked once
// with CUDA and once with the mock, and has the preloaded library's functions built in.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "common/error.hpp"
#include "native/communicator.hpp"
#include "native/mpi/ranks.hpp"

namespace collsim::native {
namespace {

constexpr int count = 1 << 18;
constexpr std::size_t bytes = count * sizeof(std::int32_t);
constexpr std::int32_t one_in_every_byte = 0x01010101;

void check(cudaError_t status) {
  ASSERT_EQ(status, cudaSuccess) << cudaGetErrorString(status);
}

int gpus() {
  int result = 0;
  check(cudaGetDeviceCount(&result));
  return result;
}

using Allocate = cudaError_t (*)(void**, std::size_t);

/// On the current GPU. Rank r fills its bytes with r + 1.
class Vector {
 public:
  explicit Vector(Allocate allocate = cudaMalloc) {
    check(allocate(&data_, bytes));
    check(cudaMemsetAsync(data_, 0, bytes, nullptr));
    check(cudaStreamSynchronize(nullptr));
  }
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;
  ~Vector() { check(cudaFree(data_)); }

  void* data() const { return data_; }
  void start_filling(cudaStream_t stream) const {
    check(cudaMemsetAsync(data_, rank_in(MPI_COMM_WORLD) + 1, bytes, stream));
  }
  void fill() const {
    start_filling(nullptr);
    check(cudaStreamSynchronize(nullptr));
  }
  Invocation sum() const {
    return {.output = data_,
            .count = count,
            .reduction = {Type::int32},
            .in_place = true,
            .memory = Memory::cuda};
  }
  void expect_the_sum() const {
    const int ranks = size_of(MPI_COMM_WORLD);
    std::vector<std::int32_t> seen(count);
    check(cudaMemcpyAsync(seen.data(), data_, bytes, cudaMemcpyDefault, nullptr));
    check(cudaStreamSynchronize(nullptr));
    EXPECT_EQ(std::ranges::count(seen, ranks * (ranks + 1) / 2 * one_in_every_byte), count);
  }

 private:
  void* data_ = nullptr;
};

/// A ring has no reason to bring its data to the host.
Communicator ring(const Options& options = {}) {
  Communicator comm(MPI_COMM_WORLD, options);
  comm.use("ring");
  return comm;
}

void verify(Communicator& comm, const Vector& vector) {
  vector.fill();
  comm.run(vector.sum());
  vector.expect_the_sum();
}

TEST(Streams, ACallComesAfterTheWorkOnDefaultStreams) {
  const Vector vector;
  for (const int per_node : {0, 1}) {
    Communicator comm = ring({.ranks_per_node = per_node, .gpu_aware_mpi = false});
    Persistent request = comm.init(vector.sum());
    const std::array<std::function<void()>, 3> ways{
        [&] { comm.run(vector.sum()); },
        [&] {
          request.start();
          request.wait();
        },
        [&] {
          MPI_Allreduce(MPI_IN_PLACE, vector.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }};
    for (cudaStream_t stream : {cudaStreamLegacy, cudaStreamPerThread}) {
      for (const auto& call : ways) {
        const auto dawdle = [](void*) {
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
        };
        check(cudaLaunchHostFunc(stream, dawdle, nullptr));
        vector.start_filling(stream);
        call();
        check(cudaStreamSynchronize(stream));
        vector.expect_the_sum();
      }
    }
    comm.forget_device_memory();
  }
}

TEST(Freeing, ScratchOutlastsThePeersThatHaveItOpen) {
  const Vector vector;
  const Vector block;
  const auto used = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    // It counts every rank on the GPU, so none may run ahead.
    PMPI_Barrier(MPI_COMM_WORLD);
    return total - free;
  };
  // The ranks end their communicators one after another, which also shows that none waits.
  const auto come_and_go = [&] {
    std::optional<Communicator> comm = ring();
    verify(*comm, vector);
    // Out of place, its partial sums travel from scratch to scratch.
    comm->run({.collective = Collective::reduce_scatter,
               .input = vector.data(),
               .output = block.data(),
               .count = count,
               .reduction = {Type::int32},
               .memory = Memory::cuda});
    for (int rank = 0; rank < size_of(MPI_COMM_WORLD); ++rank) {
      if (rank == rank_in(MPI_COMM_WORLD)) comm.reset();
      PMPI_Barrier(MPI_COMM_WORLD);
    }
  };
  come_and_go();
  const std::size_t after_one = used();
  for (int round = 0; round < 12; ++round) come_and_go();
  // Keeping all of it would take more than a block of the vector on each rank in each round.
  EXPECT_LT(used(), after_one + (6 * bytes));
}

TEST(Freeing, AnMpiProgramFreesItsBuffersWhenItLikes) {
  for (int round = 0; round < 3; ++round) {
    const Vector vector;
    vector.fill();
    MPI_Allreduce(MPI_IN_PLACE, vector.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    vector.expect_the_sum();
  }
}

TEST(Pools, AndManagedMemoryStayOnTheGpu) {
  const Allocate pool = [](void** at, std::size_t size) {
    return cudaMallocAsync(at, size, nullptr);
  };
  const Allocate managed = [](void** at, std::size_t size) { return cudaMallocManaged(at, size); };
  for (const Allocate allocate : {pool, managed}) {
    const Vector vector(allocate);
    Communicator comm = ring();
    for (const char* name : {"ring", "tree:segments=4", "direct:staging=false"}) {
      comm.use(name);
      for (int call = 0; call < 2; ++call) verify(comm, vector);
    }
    comm.forget_device_memory();
  }
}

/// It needs a process in which no GPU has been used yet.
TEST(FreshThread, RunsOnThePointersGpuAndStartsNoOther) {
  const int last = gpus() - 1;
  const auto on_that_gpu = [last](const std::function<void()>& work) {
    std::jthread([&] {
      check(cudaSetDevice(last));
      work();
    });
  };
  std::unique_ptr<Vector> vector;
  on_that_gpu([&] {
    vector = std::make_unique<Vector>();
    vector->fill();
  });
  {
    Communicator comm = ring();
    comm.run(vector->sum());
    comm.forget_device_memory();
  }
  on_that_gpu([&] {
    vector->expect_the_sum();
    vector.reset();
  });
  const auto state = reinterpret_cast<int (*)(int, unsigned*, int*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxGetState"));
  for (int gpu = 0; gpu <= last; ++gpu) {
    unsigned flags = 0;
    int active = 0;
    ASSERT_EQ(state(gpu, &flags, &active), 0);
    EXPECT_EQ(active, gpu == last ? 1 : 0) << "GPU " << gpu;
  }
}

TEST(TwoGpus, TakeTurnsOnOneCommunicator) {
  if (gpus() < 2) GTEST_SKIP() << "there is one GPU";
  check(cudaSetDevice(1));
  const Vector second;
  check(cudaSetDevice(0));
  const Vector first;
  Communicator comm = ring();
  for (const Vector* vector : {&first, &second, &first, &second}) verify(comm, *vector);

  first.fill();
  second.fill();
  Persistent one = comm.init(first.sum());
  Persistent other = comm.init(second.sum());
  one.start();
  other.start();
  one.wait();
  other.wait();
  first.expect_the_sum();
  second.expect_the_sum();
  int current = -1;
  check(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);

  Invocation across = first.sum();
  across.input = second.data();
  across.in_place = false;
  EXPECT_THROW(comm.run(across), InputError);
  comm.forget_device_memory();
}

TEST(HostCalls, RefuseGpuMemoryUnlessItIsManaged) {
  Communicator comm = ring();
  const Vector hidden;
  EXPECT_THROW(comm.allreduce(hidden.data(), hidden.data(), count, {Type::int32}), InputError);
  const Vector managed([](void** at, std::size_t size) { return cudaMallocManaged(at, size); });
  managed.fill();
  comm.allreduce(managed.data(), managed.data(), count, {Type::int32});
  managed.expect_the_sum();
}

}  // namespace
}  // namespace collsim::native
