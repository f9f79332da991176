// Every row of tests/data/cases/cases.tsv. Its last column has the right answer in words, which is
// model-labelled, and this file has the same as text that must and must not be printed.

#include <gmock/gmock.h>

#include "common/base/text.hpp"
#include "tests/support/words.hpp"

namespace collsim {
namespace {

struct CaseAnswer {
  std::vector<std::string> has;
  std::vector<std::string> lacks{};
  int status = 0;
};

const CaseAnswer two_rows{
    {"\nallreduce,nccl,2,4,1048576,47.48,", "\nallreduce,nccl,2,4,1073741824,17925.7,"},
    {"warning"}};

CaseAnswer refusal_as(const std::string& kind) {
  return {{kind, "topology.conf", "ibnetdiscover"}, {"unknown key", "did you mean"}, 2};
}

/// By the row's first file.
const std::map<std::string, CaseAnswer> case_answers{
    {"died-midway.log",
     {{"Not healthy", "was to reach 1GiB", "stopped after 32KiB", "network error. Line 28"}}},
    {"dip-at-one-size.log",
     {{"Not healthy: the speed dips at 64MiB", "4.52 GB/s, about a tenth",
       "43.5 and 45.2 GB/s at 32MiB and 128MiB"}}},
    {"one-slow-node.log",
     {{"Not healthy", "Suspect node1.", "both of its runs", "24 GB/s, against 46 in 2"}}},
    {"pair-1-2.log", {{"Suspect node1.", "all 3 of its runs", "24 GB/s, against 46 in 2"}}},
    {"split-shared-nics.log",
     {{"Healthy", "8 groups together reach 96.8 GB/s", "100 GB/s of the 4 NICs"}}},
    {"one-gpu-a-node.log",
     {{"Not healthy", "24.28 GB/s", "half (49%) of the 50 GB/s of the one NIC"}, {"of the 8"}}},
    {"healthy-efa.log", {{"Healthy", "usual on EFA"}, {"TCP"}}},
    {"says-sockets.log",
     {{"Not healthy: NCCL uses TCP sockets", "line 13 says"}, {"Usual causes"}}},
    {"same-host-name.log",
     {{"Not healthy", "slow between nodes", "nccl      2     16"}, {"warning"}}},
    {"built-without-mpi.log",
     {{"separate runs of 1 node and 4 ranks", "count from rank 0", "built without MPI",
       "of 2 such runs"},
      {"Healthy", "fabric.bandwidth"}}},
    {"algo-carried-over.log",
     {{"nccl-tree,2,4,1048576,", "nccl-tree,2,4,1073741824,", "nccl,2,4,1048576,",
       "nccl,2,4,1073741824,"}}},
    {"algo-genv.log", {{"nccl-ring,2,4,1048576,"}, {",nccl,"}}},
    {"algo-per-collective.log", {{"nccl-tree,2,4,1048576,"}, {"warning"}}},
    {"prefix-skypilot.log", two_rows},
    {"prefix-quoted.log", two_rows},
    {"prefix-timestamp-output.log", two_rows},
    {"prefix-container-log.log", two_rows},
    {"prefix-compose.log", two_rows},
    {"prefix-torchrun.log", two_rows},
    {"nccl-tests-output.json",
     {{"allreduce,nccl-ring,2,4,1048576,47.48,", "allreduce,nccl-ring,2,4,1073741824,17925.7,"},
      {"warning"}}},
    {"osu-rccl.log", {{"\nallreduce,nccl,2,16,1073741824,9000,mean,cuda,0\n"}}},
    {"hosts-missing-a-nic.txt",
     {{"- node3 has 1 NIC, where the other named hosts have 2\n", "leaf1           11"}, {"- H-"}}},
    {"slurm-topology.yaml", {{"8 hosts and 3 switches"}}},
    {"iblinkinfo.txt", refusal_as("iblinkinfo")},
    {"simgrid-platform.xml", {{"8 hosts and 4 switches, links of 80Gbps and 1us"}}},
    {"simai-topology.txt", refusal_as("SimAI")},
    {"astra-network.yml", refusal_as("ASTRA-sim")}};

TEST(Cases, EveryRowGivesItsAnswer) {
  const std::string folder = COLLSIM_SOURCE_DIR "/tests/data/cases";
  const std::vector<std::string> rows = lines_of(read_file(folder + "/cases.tsv"));
  ASSERT_EQ(rows.size(), 29);
  for (const std::string& row : std::span(rows).subspan(1)) {
    const std::vector<std::string> cells = split(row, '\t');
    SCOPED_TRACE(cells.at(1));
    const CaseAnswer& answer = case_answers.at(split(cells[0], ' ').front());
    Overrides words = split(cells[1], ' ');
    words.erase(words.begin());
    const Finished run = run_in_shell("cd '" + folder + "' && \"$@\" 2>&1", words);
    EXPECT_EQ(run.status, answer.status);
    for (const std::string& part : answer.has) EXPECT_THAT(run.out, testing::HasSubstr(part));
    for (const std::string& part : answer.lacks)
      EXPECT_THAT(run.out, Not(testing::HasSubstr(part)));
  }
}

}  // namespace
}  // namespace collsim
