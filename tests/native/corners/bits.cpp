// Equal arguments give equal bits, and a call changes no bits but its result's.

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "native/pmpi/persistent_names.hpp"
#include "tests/native/corners/world.hpp"

namespace collsim {
namespace {

using Words = std::vector<std::uint32_t>;

class Bits : public World {
 protected:
  /// Floats whose sum depends on the order, among NaNs of several payloads and both zeros.
  Words awkward_floats(int count) const {
    std::mt19937 random(rank + 1);
    Words words(count);
    for (int i = 0; i < count; ++i) {
      const auto size = static_cast<float>(static_cast<int>(random() % 2'000'001) - 1'000'000);
      words[i] = std::bit_cast<std::uint32_t>(size / 7.0F);
      if (i % 16 == rank || i % 16 == 15) words[i] = 0x7fc00000 + (1U << rank);
      if (i % 16 == 14) words[i] = rank % 2 == 0 ? 0 : 0x80000000;
    }
    return words;
  }

  /// What this rank gets from each reducing collective, end to end.
  Words results(MPI_Comm comm, MPI_Op op, int block) const {
    const int count = block * ranks;
    const Words input = awkward_floats(count);
    Words all((2 * count) + block);
    MPI_Allreduce(input.data(), all.data(), count, MPI_FLOAT, op, comm);
    MPI_Reduce(input.data(), &all[count], count, MPI_FLOAT, op, 0, comm);
    MPI_Reduce_scatter_block(input.data(), &all[all.size() - block], block, MPI_FLOAT, op, comm);
    return all;
  }

  void expect_on_every_rank(const Words& own) const {
    Words first = own;
    PMPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_UINT32_T, 0, world);
    EXPECT_TRUE(first == own);
  }
};

const std::array operators{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};

TEST_F(Bits, AreThoseOfTheWorldInEveryCallOnADuplicate) {
  std::uint64_t digest = 0;
  for (MPI_Op op : operators) {
    for (const int block : {16, 20'001}) {
      const Words expected = results(world, op, block);
      MPI_Comm comm = duplicate();
      for (int call = 0; call < many_calls; call += 3) {
        EXPECT_TRUE(results(comm, op, block) == expected) << "call " << call << " of " << block;
      }
      MPI_Comm_free(&comm);
      for (const std::uint32_t word : expected) digest = (digest * 1'000'003) + word;
    }
  }
  if (rank == 0) std::printf("digest %s\n", std::to_string(digest).c_str());
}

TEST_F(Bits, AreTheSameOnEveryRankAndANanWins) {
  MPI_Comm comm = duplicate();
  for (MPI_Op op : operators) {
    Words all = results(comm, op, 16);
    all.resize(16);
    expect_on_every_rank(all);
    for (int i = 0; i < ranks; ++i) EXPECT_TRUE(std::isnan(std::bit_cast<float>(all[i])));
  }
  MPI_Comm_free(&comm);
}

TEST_F(Bits, StayWhenSharedMemoryHasBeenGivenOut) {
  const std::array expected{results(world, MPI_SUM, 16), results(world, MPI_SUM, 20'001)};
  std::vector<MPI_Comm> comms(66);
  for (MPI_Comm& comm : comms) {
    comm = duplicate();
    for (int call = 0; call < many_calls; call += 3) {
      EXPECT_TRUE(results(comm, MPI_SUM, 16) == expected[0]);
    }
  }
  EXPECT_TRUE(results(comms.back(), MPI_SUM, 20'001) == expected[1]);
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST_F(Bits, BeyondTheBlockStayInAReduceScatterInPlace) {
  for (const int block : {1, 5, 20'001}) {
    std::vector<double> data(static_cast<std::size_t>(block) * ranks);
    std::iota(data.begin(), data.end(), 1);
    std::vector<double> expected = data;
    std::vector<double> again = data;
    for (int i = 0; i < block; ++i) expected[i] = ranks * (1.0 + (rank * block) + i);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, data.data(), block, MPI_DOUBLE, MPI_SUM, world);
    EXPECT_TRUE(data == expected) << block;
    data = again;
    MPI_Reduce_scatter(MPI_IN_PLACE, data.data(), std::vector(ranks, block).data(), MPI_DOUBLE,
                       MPI_SUM, world);
    EXPECT_TRUE(data == expected) << block;
#ifdef COLLSIM_PERSISTENT
    MPI_Request request = MPI_REQUEST_NULL;
    COLLSIM_PERSISTENT(Reduce_scatter_block)
    (MPI_IN_PLACE, again.data(), block, MPI_DOUBLE, MPI_SUM, world, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    EXPECT_TRUE(again == expected) << block;
#endif
  }
}

#ifdef COLLSIM_PERSISTENT

TEST_F(Bits, OfAPersistentCallAreThoseOfABlockingOne) {
  for (MPI_Op op : operators) {
    for (const int count : {48, 60'003}) {
      const Words input = awkward_floats(count);
      Words expected(count);
      Words output(count);
      MPI_Comm comm = duplicate();
      MPI_Allreduce(input.data(), expected.data(), count, MPI_FLOAT, op, comm);
      MPI_Request request = MPI_REQUEST_NULL;
      COLLSIM_PERSISTENT(Allreduce)
      (input.data(), output.data(), count, MPI_FLOAT, op, comm, MPI_INFO_NULL, &request);
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_TRUE(output == expected);
      MPI_Request_free(&request);
      MPI_Comm_free(&comm);
    }
  }
}

#endif

}  // namespace
}  // namespace collsim
