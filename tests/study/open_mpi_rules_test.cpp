// The rules for Open MPI, and what Open MPI does under them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "common/base/text.hpp"
#include "tests/study/tune_fixture.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string every_collective =
    "job.collective=allreduce,allgather,alltoall,barrier,broadcast,gather,reduce,reduce-scatter";
const std::string every_promise = "commutative,same-datatypes,in-place-arguments";

using OpenMpiRules = Tune;

TEST_F(OpenMpiRules, SayWhatAnAssumptionWouldGain) {
  // With a = 2 us and b = 12.5 GB/s, doubling takes 4 (a + n/b) and ring 30 (a + n/16b).
  const Overrides job{"--target=openmpi", "job.algorithm=ring,recursive-doubling", "job.size=4MB"};
  EXPECT_THAT(winners(job), ElementsAre("recursive-doubling"));
  EXPECT_THAT(run_collsim(Overrides{"tune"} + star + job).err,
              HasSubstr("allreduce would be up to 1.95 times as fast with --assume commutative"));
  EXPECT_THAT(winners(job + Overrides{"--assume=commutative"}), ElementsAre("ring"));
}

TEST_F(OpenMpiRules, AreNeverSlowerThanNone) {
  // Open MPI's own reduce takes a tree, which no rule can ask for without a promise.
  for (const auto& line :
       tune({"--target=openmpi", "job.size=64,64KiB,4MiB", "host.post=1us", every_collective}))
    EXPECT_GE(std::stod(line.at("speedup")), 1) << line.at("collective");
}

TEST_F(OpenMpiRules, TakeOnlyKnownAssumptions) {
  const auto error_of = [](const Overrides& flags) {
    const Finished refused = run_collsim(Overrides{"tune"} + star + flags);
    EXPECT_EQ(refused.status, 2);
    return refused.err;
  };
  EXPECT_THAT(error_of({"--target=openmpi", "--assume=commutativ"}), HasSubstr("'commutative'"));
  EXPECT_THAT(error_of({"--target=nccl", "--assume=commutative"}), HasSubstr("no use for nccl"));
}

/// The function in Open MPI's coll/base that does what one of our algorithms does.
std::string function_for(const std::string& collective, const std::string& algorithm, int ranks) {
  const std::string doubling =
      ranks == 4 || collective == "allreduce" ? "recursivedoubling" : "bruck";
  const std::vector<std::pair<std::string, std::string>> names{
      {"alltoall recursive", "bruck"},
      {"alltoall direct:throttle=1", "pairwise"},
      {"direct", "basic_linear"},
      {"recursive", doubling},
      {"ring", "ring"},
      {"flat", "basic_linear"},
      {"chain", "pipeline"},
      {"4-nomial", "knomial"},
      {"barrier tree", "tree"},
      {"binomial", "binomial"},
      {"broadcast tree", "bintree"},
      {"binary", "binary"},
      {"allreduce", "redscat_allgather"},
      {"broadcast", "scatter_allgather"},
      {"reduce-scatter", "butterfly"},
      {"reduce", "redscat_gather"}};
  const std::string prefix = collective == "broadcast" ? "bcast" : canonical_key(collective);
  for (const auto& [part, name] : names) {
    if (fmt::format("{} {}", collective, algorithm).find(part) != std::string::npos)
      return fmt::format("{}_intra_{}", prefix, name);
  }
  return "unknown";
}

/// The parameter is the major version. COLLSIM_OPEN_MPI names the bin folders of further ones.
class OpenMpi : public Tune, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    const char* more = std::getenv("COLLSIM_OPEN_MPI");
    for (std::string bin : split(std::string("/usr/bin:") + (more == nullptr ? "" : more), ':')) {
      bin += "/";
      if (!has_program(bin + "mpirun") || !has_program(bin + "mpicc")) continue;
      if (run_process({bin + "mpirun", "--version"})
              .out.find(fmt::format("(Open MPI) {}.", GetParam())) != std::string::npos)
        bin_ = bin;
    }
    if (bin_.empty()) GTEST_SKIP() << "no such Open MPI in /usr/bin or COLLSIM_OPEN_MPI";
  }

  void build(const std::string& program) const {
    const Finished built = run_process(
        {"env", "OMPI_CC=cc", bin_ + "mpicc", "-rdynamic", "-o", folder_.path("program"),
         fmt::format("{}/tests/study/{}.c", COLLSIM_SOURCE_DIR, program), "-ldl"});
    ASSERT_EQ(built.status, 0) << built.err;
  }

  Finished run(int ranks, const Overrides& arguments, const std::string& use_rules = "1") const {
    return run_process(
        Overrides{"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                  "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_mpi_yield_when_idle=1",
                  "OMPI_MCA_coll=^han", "OMPI_MCA_coll_tuned_use_dynamic_rules=" + use_rules,
                  "OMPI_MCA_coll_tuned_dynamic_rules_filename=" + file_, bin_ + "mpirun",
                  "--oversubscribe", "--timeout", "120", "-n", std::to_string(ranks),
                  folder_.path("program")} +
        arguments);
  }

  std::vector<std::string> entered(int ranks, const Overrides& calls,
                                   const std::string& use_rules) const {
    const Finished spy = run(ranks, calls, use_rules);
    EXPECT_EQ(spy.status, 0) << spy.err;
    return lines_of(spy.out);
  }

  /// Rules from 3 ranks and 24 bytes, so that most of the legal calls meet one.
  void export_for(const std::string& algorithms, const Overrides& more = {}) const {
    tune(Overrides{"--target=openmpi", "job.ranks=3", "job.size=48,384", every_collective,
                   "job.algorithm=" + algorithms} +
         more);
  }

  std::string bin_;
};

TEST_P(OpenMpi, RunsTheChosenAlgorithms) {
  build("open_mpi_spy");
  const Records lines =
      tune({"--target=openmpi", "job.ranks=4,6", "job.size=96,24576,6291456", "host.post=1us",
            "job.algorithm=ring,rabenseifner,recursive-doubling,tree,direct", every_collective,
            "--assume=" + every_promise});
  for (const int ranks : {4, 6}) {
    Overrides calls;
    std::vector<std::string> chosen;
    for (const auto& line : lines) {
      if (line.at("ranks") != std::to_string(ranks)) continue;
      calls = calls + Overrides{line.at("collective"), line.at("size_bytes")};
      chosen.push_back(function_for(line.at("collective"), line.at("algorithm"), ranks));
    }
    EXPECT_GE(std::set(chosen.begin(), chosen.end()).size(), 10);
    EXPECT_EQ(entered(ranks, calls, "1"), chosen);
    if (ranks == 6) continue;
    EXPECT_NE(entered(ranks, calls, "0"), chosen);
    EXPECT_EQ(entered(3, calls, "1"), entered(3, calls, "0")) << "a smaller job keeps the defaults";
  }
}

TEST_P(OpenMpi, RulesAreRightForEveryLegalCallNotPromisedAway) {
  build("open_mpi_legal_calls");
  // Between them, these would make each of Open MPI's algorithms the winner.
  for (const char* algorithms :
       {"ring,tree:shape=chain:segments=4", "rabenseifner,direct:throttle=0", "recursive-doubling",
        "tree:shape=flat,direct:throttle=1", "tree:shape=binomial", "tree:shape=4-nomial",
        "tree:shape=binary", "tree:shape=chain:segments=1"}) {
    export_for(algorithms);
    const Finished calls = run(6, {});
    EXPECT_EQ(calls.status, 0) << algorithms << "\n" << calls.err << read_file(file_);
    export_for(algorithms, {"--assume=" + every_promise});
    const Finished promised = run(6, {every_promise});
    EXPECT_EQ(promised.status, 0) << algorithms << "\n" << promised.err << read_file(file_);
  }
}

TEST_P(OpenMpi, EachAssumptionIsNeededAndEnough) {
  build("open_mpi_legal_calls");
  for (const std::string& promise : split(every_promise, ',')) {
    export_for("ring,tree:shape=chain:segments=4,direct", {"--assume=" + promise});
    EXPECT_THAT(read_file(file_), HasSubstr("only for programs that keep: --assume " + promise));
    const Finished kept = run(4, {promise});
    EXPECT_EQ(kept.status, 0) << promise << "\n" << kept.err;
    EXPECT_NE(run(4, {}).status, 0) << promise;
  }
}

INSTANTIATE_TEST_SUITE_P(Version, OpenMpi, testing::Values(4, 5));

}  // namespace
}  // namespace collsim
