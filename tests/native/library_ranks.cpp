// The library on every rank of a job. All ranks draw the same random numbers, but for delays.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "algorithms/choosers/rules.hpp"
#include "native/execution/layout.hpp"
#include "native/mpi/ranks.hpp"
#include "tests/native/emulated_device.hpp"
#include "tests/native/oracle.hpp"
#include "tests/support/algorithm_names.hpp"

namespace {

std::atomic<std::int64_t> allocations = 0;
collsim::native::Traffic through_mpi;

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes + 1);
}
// AddressSanitizer would supply its own, whose memory free() must not be given.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
int MPI_Isend(const void* data, int bytes, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++through_mpi.messages;
  through_mpi.bytes += bytes;
  return PMPI_Isend(data, bytes, type, to, tag, comm, request);
}

namespace collsim::native {
namespace {

int world_rank() {
  return rank_in(MPI_COMM_WORLD);
}
int world_size() {
  return size_of(MPI_COMM_WORLD);
}

Oracle oracle_for(const Communicator& comm, const Invocation& call, Oracle::Memory memory = {}) {
  return {call, comm.rank(), comm.size(), memory};
}

Invocation draw_call(Random& random, Collective collective, Count count, int ranks) {
  return {.collective = collective,
          .count = has_size(collective) ? count / transfers_per_call(collective) : 0,
          .reduction = {.op = static_cast<Op>(random.below(4))},
          .in_place = random.below(2) == 0,
          .root = has_root(collective) ? random.below(ranks) : 0,
          .seed = {random.bits()}};
}

/// The first call runs live and the second replays a plan. Returns whether the algorithm applied.
bool verify(Communicator& comm, const Invocation& call, Oracle::Memory memory, int calls = 2) {
  Oracle oracle = oracle_for(comm, call, memory);
  if (comm.refusal(oracle.invocation())) return false;
  for (int salt = 0; salt < calls; ++salt) {
    oracle.fill(salt);
    comm.run(oracle.invocation());
    EXPECT_EQ(oracle.fault(), "") << comm.selection(oracle.invocation()) << ", call " << salt;
  }
  return true;
}

std::vector<std::string> every_algorithm() {
  std::vector<std::string> names = self_contained_algorithms();
  names.insert(names.end(), {"", "direct:staging=true", "direct:throttle=2:window=sliding",
                             "direct:fusion=false:overlap=false", "tree:segments=5",
                             "hierarchical:scheme=rails", "arrival-chain:segments=3"});
  return names;
}

void verify_every_algorithm(Communicator& comm, Oracle::Memory memory = {}) {
  Random random(Seed{}.child(comm.size()).child(comm.nodes()));
  for (const std::string& name : every_algorithm()) {
    comm.use(name);
    int applied = 0;
    for (const std::string& each : keys::collective.option_names()) {
      const Collective collective = collective_named(each);
      // None, fewer than ranks, odd, and sometimes beyond the eager limit in every block.
      const Count long_one = random.below(collective == Collective::allreduce ? 2 : 8) == 0
                                 ? 34'001 * Count{comm.size()}
                                 : 5'003;
      for (const Count count : {Count{0}, Count{1} + random.below(comm.size()), long_one}) {
        applied += verify(comm, draw_call(random, collective, count, comm.size()), memory) ? 1 : 0;
      }
    }
    const Algorithm& algorithm = *Choice::parse(name.empty() ? "auto" : name).algorithm;
    if (algorithm.restriction.empty() && !algorithm.gpu_only && comm.size() > 1) {
      EXPECT_GT(applied, 0) << name;
    }
  }
}

TEST(EveryAlgorithm, IsRightOnOneNode) {
  Communicator comm(MPI_COMM_WORLD);
  verify_every_algorithm(comm);
}

TEST(EveryAlgorithm, IsRightAcrossNodes) {
  // Among 1 to 8 ranks: nodes of one rank, equal nodes and unequal ones.
  const int per_node = std::array{1, 1, 2, 1, 2, 3, 3, 2}.at((world_size() - 1) % 8);
  HostCosts capable{.switch_reduces = true, .generation = GpuGeneration::hopper};
  capable.node_rate = Rate{300e9};
  Communicator comm(MPI_COMM_WORLD, {.ranks_per_node = per_node, .host = capable});
  EXPECT_EQ(comm.nodes(), (world_size() + per_node - 1) / per_node);
  verify_every_algorithm(comm);
}

TEST(Split, HalvesInReverseOrderRunSideBySide) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, -world_rank(), &half);
  Communicator comm(half, {.ranks_per_node = 3});
  MPI_Comm_free(&half);
  verify_every_algorithm(comm);
}

TEST(Layout, NodesNeedNotHoldAdjacentRanks) {
  // Stands for `mpirun --map-by node`.
  const std::vector<int> node_of{0, 1, 0, 1, 1};
  const Layout by_node = Layout::by_node(node_of, 2, 3);
  EXPECT_EQ(by_node.rank_at, (std::vector{3, 1, 4, 0, 2}));
  EXPECT_EQ(by_node.position, 4);
  EXPECT_EQ(by_node.group.ranks_on(1), (std::vector{3, 4}));
  EXPECT_EQ(Layout::in_rank_order(node_of, 2).group.node_count(), 4);
}

void run_back_to_back(const Options& options) {
  Communicator comm(MPI_COMM_WORLD, options);
  const std::vector<std::string> names = every_algorithm();
  const std::vector<std::string> collectives = keys::collective.option_names();
  Random random(Seed{}.child("calls"));
  Random own(Seed{}.child(comm.rank()));
  for (int calls = 0, draws = 0; calls < 1500; ++draws) {
    if (draws % 40 == 0) comm.use(names[draws / 40 % names.size()]);
    const Collective collective =
        random.below(2) == 0 ? Collective::allreduce
                             : collective_named(collectives[random.bits() % collectives.size()]);
    const Count count = random.below(50) == 0 ? random.below(200'000) : 1 << random.below(13);
    if (own.below(16) == 0) std::this_thread::sleep_for(std::chrono::microseconds(own.below(300)));
    calls += verify(comm, draw_call(random, collective, count, comm.size()), {}, 1) ? 1 : 0;
    EXPECT_LE(comm.cached_plans(), options.cached_plans);
  }
}

TEST(BackToBack, ThousandsOfCallsWithChangingSizesAndDelays) {
  run_back_to_back({.cached_plans = 4});
  run_back_to_back({.ranks_per_node = 2});
}

TEST(BackToBack, AnEarlyRankCannotFloodAWaitingRoot) {
  Communicator comm(MPI_COMM_WORLD);
  Oracle oracle = oracle_for(comm, {.collective = Collective::reduce, .count = 2'000'000});
  oracle.fill(0);
  for (int call = 0; call < 2; ++call) comm.run(oracle.invocation());
  if (comm.rank() == comm.size() - 1) std::this_thread::sleep_for(std::chrono::milliseconds(30));
  const std::int64_t before = allocations;
  comm.run(oracle.invocation());
  // Taking in one early rank's whole vector would need an allocation for each of 489 chunks.
  EXPECT_LT(allocations - before, 200);
  EXPECT_EQ(oracle.fault(), "");
}

TEST(Persistent, RequestsStartInAnyOrderAndOverlapBlockingCalls) {
  for (const int per_node : {0, 2}) {
    Communicator comm(MPI_COMM_WORLD, {.ranks_per_node = per_node});
    std::vector<Oracle> oracles;
    std::vector<Persistent> requests;
    for (const char* name : {"ring", "direct", "arrival-leader", "arrival-chain", "", ""}) {
      comm.use(name);
      oracles.push_back(oracle_for(comm, {.count = 20'001 * (1 + std::ssize(oracles))}));
      requests.push_back(comm.init(oracles.back().invocation()));
    }
    Random own(Seed{}.child(comm.rank()));
    for (int round = 0; round < 5; ++round) {
      for (const int index : own.order(6)) {
        oracles[index].fill(round);
        requests[index].start();
      }
      verify(comm, {.count = 9'000}, {}, 1);
      for (const int index : own.order(6)) {
        while (index % 2 == 0 && !requests[index].test()) {
        }
        requests[index].wait();
        EXPECT_EQ(oracles[index].fault(), "");
      }
    }
  }
}

TEST(Persistent, FreedRequestsGiveBackTheirTicketDesks) {
  Communicator comm(MPI_COMM_WORLD);
  comm.use("arrival-leader");
  for (int round = 0; round < 300; ++round) {
    int sum = 1;
    Persistent request =
        comm.init({.output = &sum, .count = 1, .reduction = {Type::int32}, .in_place = true});
    request.start();
    request.wait();
    ASSERT_EQ(sum, comm.size());
  }
}

TEST(Replay, AllocatesNothing) {
  for (const int per_node : {0, 1}) {
    Communicator comm(MPI_COMM_WORLD, {.ranks_per_node = per_node});
    for (const char* name : {"ring", "direct", "rabenseifner", "tree:segments=4"}) {
      comm.use(name);
      Oracle oracle = oracle_for(comm, {.count = 3'001});
      oracle.fill(0);
      for (int call = 0; call < 2; ++call) comm.run(oracle.invocation());
      const std::int64_t before = allocations;
      for (int call = 0; call < 20; ++call) comm.run(oracle.invocation());
      EXPECT_EQ(allocations, before) << name;
      EXPECT_GT(before, 0);
    }
  }
}

TEST(Traffic, IsWhatTheMpiLibrarySees) {
  Communicator comm(MPI_COMM_WORLD, {.ranks_per_node = 1});
  comm.use("ring");
  through_mpi = {};
  const int ranks = comm.size();
  verify(comm, {.count = Count{100} * ranks}, {});
  EXPECT_EQ(through_mpi.messages, 2 * 2 * (ranks - 1));
  EXPECT_EQ(through_mpi.bytes, 400 * through_mpi.messages);
  EXPECT_EQ(comm.traffic().messages, through_mpi.messages);
  EXPECT_EQ(comm.traffic().bytes, through_mpi.bytes);
}

TEST(Rules, DecideWhereTheyFitUnlessAnAlgorithmIsNamed) {
  Communicator comm(MPI_COMM_WORLD);
  Rules rules;
  rules.add({Collective::allreduce, 2, 1, {1000}, Choice::parse("tree")});
  rules.add({Collective::allreduce, 2, 1, {1'000'000}, Choice::parse("ring")});
  rules.add({Collective::allreduce, 2, 1, {2'000'000}, Choice::parse("auto")});
  rules.add({Collective::alltoall, 2, 1, {0}, Choice::parse("ring")});
  const std::string unruled = comm.selection({.count = 500'000});
  comm.follow(rules);
  EXPECT_EQ(comm.rule_for({.count = 249}), nullptr);
  EXPECT_TRUE(comm.selection({.count = 250}).starts_with("tree"));
  EXPECT_EQ(comm.selection({.count = 500'000}), unruled);
  // In slices, or by the rule for a slice's size, there would be other numbers of messages.
  verify(comm, {.count = 250'000}, {}, 1);
  EXPECT_EQ(comm.traffic().messages, 2 * (comm.size() - 1));
  EXPECT_TRUE(verify(comm, {.collective = Collective::alltoall, .count = 8}, {}));
  comm.use("rabenseifner");
  EXPECT_EQ(comm.selection({.count = 250}), "rabenseifner");
}

TEST(Arguments, BadOnesAreRefusedBeforeAnythingIsSent) {
  Communicator comm(MPI_COMM_WORLD);
  EXPECT_THROW(comm.use("rign"), InputError);
  EXPECT_THROW(comm.run({.count = -1}), InputError);
  EXPECT_THROW(comm.run({.collective = Collective::reduce, .count = 1, .root = comm.size()}),
               InputError);
  comm.use("ring");
  EXPECT_THROW(comm.run({.collective = Collective::alltoall, .count = 8}), InputError);
  EXPECT_TRUE(verify(comm, {.count = 8}, {}));
}

TEST(SharedMemory, HasNoNameAndIsPrivate) {
  const Communicator comm(MPI_COMM_WORLD);
  int segments = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code gone;
    if (!read_symlink(entry, gone).string().starts_with("/dev/shm/#")) continue;
    struct stat status{};
    ASSERT_EQ(stat(entry.path().c_str(), &status), 0);
    EXPECT_EQ(status.st_nlink, 0);
    EXPECT_EQ(status.st_mode & 0777, 0600);
    ++segments;
  }
  EXPECT_EQ(segments, comm.size() > 1 ? 1 : 0);
}

TEST(SharedMemory, IsMappedBeforeTheFirstCall) {
  const auto page_faults = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  Communicator comm(MPI_COMM_WORLD);
  comm.use("ring");
  Oracle oracle = oracle_for(comm, {.count = 4096 * Count{comm.size()}});
  Persistent request = comm.init(oracle.invocation());
  std::int64_t before = 0;
  for (int call = 0; call < 10; ++call) {
    if (call == 1) before = page_faults();
    request.start();
    request.wait();
  }
  // Each message takes a fresh cell of four pages, for 16 messages.
  EXPECT_LT(page_faults() - before, 24);
}

void verify_on_device(Options options) {
  options.gpu_aware_mpi = false;
  const std::unique_ptr<Device> device = options.open_device();
  std::byte* arena = device->allocate(Place::device, Oracle::arena_bytes);
  {
    Communicator comm(MPI_COMM_WORLD, options);
    verify_every_algorithm(comm, {device.get(), arena});
    // Long enough to be staged in several pieces.
    comm.use("recursive-doubling");
    verify(comm, {.count = 600'001}, {device.get(), arena});
    comm.forget_device_memory();
  }
  device->release(Place::device, arena);
}

TEST(EmulatedDevice, EveryAlgorithmIsRightWithHandlesAndStaging) {
  verify_on_device({.ranks_per_node = 2, .open_device = [] { return make_emulated_device(true); }});
}

TEST(EmulatedDevice, ForgettingClosesThePeersMemory) {
  const std::unique_ptr<Device> device = make_emulated_device(true);
  std::byte* vector = device->allocate(Place::device, 4096);
  Communicator comm(MPI_COMM_WORLD, {.open_device = [] { return make_emulated_device(true); },
                                     .lend_device_buffers = true});
  comm.use("ring");
  const std::size_t before = emulated_allocations();
  comm.run({.collective = Collective::allgather,
            .output = vector,
            .count = 840,
            .in_place = true,
            .memory = Memory::cuda});
  EXPECT_EQ(emulated_allocations(), before + 1) << "the previous rank's vector";
  comm.forget_device_memory();
  EXPECT_EQ(emulated_allocations(), before);
  device->release(Place::device, vector);
}

TEST(EmulatedDevice, RefusedHandlesFallBackToStaging) {
  verify_on_device(
      {.open_device = [] { return make_emulated_device(false); }, .lend_device_buffers = true});
}

TEST(Gpu, EveryAlgorithmIsRightWithRanksThatShareIt) {
  verify_on_device({.lend_device_buffers = true});
  verify_on_device({.ranks_per_node = 2});
}

// These two end the job on purpose.

TEST(Ending, ByAKilledRank) {
  Communicator comm(MPI_COMM_WORLD);
  for (int call = 0; true; ++call) {
    if (call == 10 && comm.rank() == 1) std::raise(SIGKILL);
    verify(comm, {.count = 100'000}, {}, 1);
  }
}

/// The launcher sees nothing wrong, as it would not under `srun` without --kill-on-bad-exit.
TEST(Ending, ByARankThatOnlyItsNeighboursMiss) {
  try {
    Communicator comm(MPI_COMM_WORLD);
    if (comm.rank() == 1) throw std::logic_error("gone");
    verify(comm, {.count = 100}, {});
  } catch (const std::logic_error&) {
    std::this_thread::sleep_for(std::chrono::seconds(60));
  }
}

}  // namespace
}  // namespace collsim::native
