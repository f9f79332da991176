// Starts preloaded-corners with mpirun, under the preloaded library.

#include <gmock/gmock.h>

#include <regex>

#include "native/pmpi/persistent_names.hpp"
#include "tests/native/launch.hpp"

namespace collsim {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

const Words preloaded{
    "env", "LD_PRELOAD=" COLLSIM_PRELOAD, "COLLSIM_REPORT=1",
    // Ranks that spin would wait a time slice in each of these many short calls on a busy host.
    "OMPI_MCA_mpi_yield_when_idle=1"};
const Words with_threads{"OMPI_MPI_THREAD_LEVEL=3",
                         "MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE"};

Words corners(const std::string& filter) {
  return {program("preloaded-corners"), "--gtest_filter=" + filter};
}

Finished pass_corners(int ranks, const std::string& filter, const Words& variables = {}) {
  const Finished run = launch(ranks, preloaded + variables + corners(filter));
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  return run;
}

std::string digest_of(const Finished& run) {
  std::smatch found;
  EXPECT_TRUE(std::regex_search(run.out, found, std::regex("digest [0-9]+")));
  return found.str();
}

const std::string on_duplicates = "Bits.AreThoseOfTheWorld*";

TEST(Preload, GivesEqualBitsForEqualArguments) {
  EXPECT_THAT(pass_corners(2, "Bits.*").err,
              ContainsRegex("allreduce: [0-9]+ calls taken, 0 left"));
  const std::string first = digest_of(pass_corners(3, "Bits.*"));
  EXPECT_EQ(digest_of(pass_corners(3, on_duplicates)), first);
  EXPECT_EQ(digest_of(pass_corners(3, on_duplicates, {"COLLSIM_SHM_DIR=/no/such/folder"})), first);
}

TEST(Preload, LeavesFloatsAcrossNodesToTheLibraryInEveryCall) {
  EXPECT_THAT(pass_corners(3, on_duplicates, {"COLLSIM_RANKS_PER_NODE=2"}).err,
              HasSubstr("allreduce: 0 calls taken"));
}

TEST(Preload, FollowsCommunicatorsThroughTheirLives) {
  pass_corners(2, "Lifetime.*");
  pass_corners(3, "Lifetime.*", {"COLLSIM_TAKE=always", "COLLSIM_RANKS_PER_NODE=2"});
  pass_corners(2, "Threads.*", with_threads);
}

TEST(Preload, GivesErrorsToTheErrorHandler) {
  pass_corners(2, "Errors.*:OutOfStep.*");
  pass_corners(2, "Errors.*",
               with_threads + Words{"COLLSIM_TAKE=always", "COLLSIM_RANKS_PER_NODE=1"});
  pass_corners(2, "NoSharedMemory.*", {"COLLSIM_TAKE=always", "COLLSIM_SHM_DIR=/no/such/folder"});
  const Finished fatal = launch(2, preloaded + corners("Fatal.*"));
  EXPECT_EQ(fatal.status, 1);
  EXPECT_THAT(fatal.err, HasSubstr("collsim: error: two ranks disagree on the length"));
}

#if MPI_VERSION >= 4
TEST(Preload, MeetsRanksThatUseLargeCounts) {
  pass_corners(2, "Counts.*");
}
#endif

#define COLLSIM_QUOTED(name) #name
#define COLLSIM_NAME_OF(macro) COLLSIM_QUOTED(macro)

/// What fortran_rank.F90 needs to know of the MPI library.
Words fortran_flags(bool f08) {
  Words flags = f08 ? Words{"-DF08"} : Words{};
#ifdef COLLSIM_PERSISTENT
  const std::string init = COLLSIM_NAME_OF(COLLSIM_PERSISTENT(Bcast));
  flags.push_back("-DBCAST_INIT=" + init);
  if (f08 && init.starts_with("MPIX_")) flags.emplace_back("-DEXTENSIONS=mpi_f08_ext");
#endif
  return flags;
}

TEST(Preload, MeetsAFortranRank) {
  const std::string compiler =
      std::regex_replace(COLLSIM_MPIEXEC, std::regex("mpi(exec|run)([^/]*)$"), "mpifort$2");
  if (compiler == COLLSIM_MPIEXEC || run_process({"env", compiler, "--version"}).status != 0) {
    GTEST_SKIP() << "this MPI has no Fortran compiler";
  }
  const TemporaryFolder folder;
  const std::string fortran = folder.path("fortran-rank");
  for (const bool f08 : {false, true}) {
    const Finished built =
        run_process(Words{compiler, COLLSIM_FORTRAN_RANK, "-o", fortran} + fortran_flags(f08));
    ASSERT_EQ(built.status, 0) << built.err;
    const Finished run = launch(
        1, preloaded + Words{fortran, ":", "-n", "1"} + preloaded + corners("BesideFortran.*"));
    EXPECT_EQ(run.status, 0) << run.out << run.err;
    EXPECT_THAT(run.err, ContainsRegex("broadcast: [1-9][0-9]* calls taken"));
    EXPECT_THAT(run.err, HasSubstr("reduce-scatter: 2 calls taken"));
  }
}

}  // namespace
}  // namespace collsim
