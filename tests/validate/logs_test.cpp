// Logs as the benchmarks print them. The samples here are made up in the layout of their print
// code.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "tests/support/process.hpp"
#include "validate/logs/measurement.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

struct Imported {
  Lines rows;  ///< "job, nodes x ranks, size: time"
  Lines warnings;
  Measurements measurements;
};

Imported import_file(const std::string& file, const LogHints& hints = {}) {
  Imported result;
  result.measurements = read_measurements({file}, hints, result.warnings);
  for (const Measurement& run : result.measurements) {
    result.rows.push_back(fmt::format("{}, {} x {}, {}: {:.7g}", run.job(), run.nodes, run.ranks,
                                      run.size.count, run.time_us));
  }
  return result;
}

Imported import_text(const std::string& text, const LogHints& hints = {}) {
  const TemporaryFolder folder;
  return import_file(folder.write("log", text), hints);
}

std::string refusal_of(const std::string& text, const LogHints& hints = {}) {
  try {
    import_text(text, hints);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string with_prefix(const std::string& prefix, const std::string& text) {
  std::string result = prefix;
  for (const char each : text) result += each == '\n' ? "\n" + prefix : std::string(1, each);
  return result;
}

const std::string devices = R"(# Using devices
#  Rank  0 Group  0 Pid 1 on a device  0 [0x1b] GPU
#  Rank  1 Group  0 Pid 2 on a device  1 [0x2b] GPU
#  Rank  2 Group  0 Pid 1 on b device  0 [0x1b] GPU
#  Rank  3 Group  0 Pid 2 on b device  1 [0x2b] GPU
)";
const std::string header =
    "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
const std::string row = "   4000000 1000000 float sum -1 100.0 40.00 60.00 0 125.0 32.00 48.00 0\n";
const std::string expected = "allreduce by nccl, 2 x 4, 4000000: 100";

TEST(NcclLogs, LaunchersAndEditorsChangeNothing) {
  const std::string whole_log = devices + header + row;
  for (const char* prefix : {"", "  0: ", "[1,0]<stdout>:", "[job-n1-7@1,0]<stdout>: ", "[0] ",
                             "node7: ", "2025-03-01T10:00:00.5Z ", "\x1b[0m", "\xc2\xa0"}) {
    EXPECT_THAT(import_text(with_prefix(prefix, whole_log)).rows, ElementsAre(expected)) << prefix;
  }
  std::string windows = "\xef\xbb\xbf";
  for (const char each : whole_log) windows += each == '\n' ? "\r\n" : std::string(1, each);
  EXPECT_THAT(import_text(windows).rows, ElementsAre(expected));
  EXPECT_THAT(import_text(devices + header.substr(1) + row).rows, ElementsAre(expected));
  EXPECT_THAT(import_text(row, {.nodes = 2}).rows, ElementsAre(expected));
}

TEST(NcclLogs, ARowThatDebugOutputCutsInPiecesIsPutTogether) {
  const std::string pieces =
      R"(   4000000 1000000 float sum      -1node1:7:9 [0] NCCL INFO Connected all rings
[1700000000.5] [node1:7:0] ucp_context.c:735 UCX WARN 12 things
node1:8:9 [1] NCCL INFO Channel 00 : 1 2 3
  100.0 40.00 60.00 0[1,0]<stdout>: 125.0 32.00 48.00 0
)";
  const Imported imported = import_text(devices + header + pieces);
  EXPECT_THAT(imported.rows, ElementsAre(expected));
  EXPECT_THAT(imported.warnings, IsEmpty());
  const Imported cut = import_text(devices + header + row + "   8000000 2000000 float sum -1 20");
  EXPECT_THAT(cut.rows, ElementsAre(expected));
  EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr(":8: rows that are cut short")));
}

TEST(NcclLogs, ColumnsAreFoundByTheirHeader) {
  EXPECT_THAT(
      import_text(
          devices +
          R"(# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp
 4000000 1000000 float sum -1 1.0e+02 40.00 60.00 0 90 110 109 2.5 125.0 32.00 48.00 0 1 2 3 4 2025-03-01 10:00:00
)")
          .rows,
      ElementsAre(expected));
  EXPECT_THAT(import_text(devices + "# size count type redop root time algbw busbw #wrong\n4000000 "
                                    "1000000 float sum -1 100.0 40.00 60.00 0\n")
                  .rows,
              ElementsAre(expected));
  EXPECT_THAT(
      refusal_of(devices + "# size count type redop root cputime algbw busbw #wrong\n" + row),
      HasSubstr("without -C"));
}

TEST(NcclLogs, TheColumnsSettleTheCollectiveOrItIsAskedFor) {
  const auto job_of = [](const std::string& middle, const std::string& rates,
                         const std::string& in_place) {
    const std::string text = fmt::format("{}{}4000000 {} 100.0 {} 100.0 40.00 40.00 {}\n", devices,
                                         header, middle, rates, in_place);
    return refusal_of(text) == "accepted" ? import_text(text).measurements[0].job()
                                          : refusal_of(text);
  };
  EXPECT_EQ(job_of("250000 float sum -1", "40.00 30.00 0", "0"), "reduce-scatter by nccl");
  EXPECT_EQ(job_of("250000 float none -1", "40.00 30.00 0", "0"), "allgather by nccl");
  EXPECT_EQ(job_of("250000 float none -1", "40.00 30.00 0", "N/A"), "alltoall by nccl");
  EXPECT_EQ(job_of("1000000 float none 0", "40.00 40.00 0", "0"), "broadcast by nccl");
  EXPECT_EQ(job_of("1000000 float sum 0", "40.00 40.00 0", "0"), "reduce by nccl");
  EXPECT_EQ(job_of("1000000 float sum -1", "40.00 40.00 0", "N/A"), "sendrecv by nccl");
  EXPECT_THAT(job_of("250000 float none -1", "40.00 30.00 N/A", "N/A"),
              HasSubstr("allgather or alltoall; give --collective"));
}

TEST(NcclLogs, TheEnvironmentNamesTheAlgorithmOfItsOwnRun) {
  const std::string tree =
      "a:1:1 [0] NCCL INFO NCCL_ALGO set by environment to Tree\na:1:1 [0] NCCL INFO NCCL_PROTO "
      "set by environment to LL128\n";
  const Imported two = import_text(devices + tree + header + row + devices + header + row +
                                   "+ export NCCL_ALGO=Ring\n" + devices + header + row);
  ASSERT_EQ(two.measurements.size(), 3);
  EXPECT_EQ(two.measurements[0].algorithm, "nccl-tree:protocol=ll128");
  EXPECT_EQ(two.measurements[1].algorithm, "nccl");
  EXPECT_EQ(two.measurements[2].algorithm, "nccl-ring");
}

TEST(NcclLogs, WrongResultsAreFlagged) {
  const Imported counted = import_text(devices + header + row +
                                       "8000000 2000000 float sum -1 200.0 40.00 60.00 0 200.0 "
                                       "40.00 60.00 17\n# Out of bounds values : 1 FAILED\n");
  EXPECT_EQ(counted.measurements[0].wrong, 0);
  EXPECT_EQ(counted.measurements[1].wrong, 17);
  EXPECT_THAT(counted.warnings, ElementsAre(HasSubstr("WRONG RESULTS")));
  const std::string old =
      devices +
      "# size count type redop time algbw busbw error time algbw busbw error\n4000000 1000000 "
      "float sum 100.0 40.00 60.00 2e-07 100.0 40.00 60.00 3e+00\n";
  EXPECT_EQ(import_text(old + "# Out of bounds values : 0 OK\n").measurements[0].wrong, 0);
  EXPECT_EQ(import_text(old + "# Out of bounds values : 1 FAILED\n").measurements[0].wrong, 1);
}

TEST(NcclLogs, StateHowTheirCallsWereTimed) {
  const auto timed = [](const std::string& options) {
    return import_text("# nThread 1 nGpus 1 warmup iters: 5 iters: 50 " + options + "\n" + devices +
                       header + row)
        .measurements.at(0);
  };
  const Measurement plain = timed("agg iters: 1 validation: 1 graph: 0");
  EXPECT_EQ(plain.conditions_text(), " job.calls=50 job.op=sum job.timing=queued job.type=float32");
  EXPECT_EQ(plain.statistic, Statistic::mean);
  EXPECT_THAT(timed("nGpus 4").conditions_text(), HasSubstr("job.gpus_per_thread=4"));
  EXPECT_EQ(timed("agg iters: 8 graph: 0").grouped, 8);
  EXPECT_THAT(timed("graph: 3").conditions_text(), HasSubstr("=150 job.op=sum job.timing=graph"));
  EXPECT_THAT(timed("\n# Blocking Enabled: wait for completion (no barrier)").conditions_text(),
              HasSubstr("job.timing=blocking"));
  const Measurement in_step = timed("\n# Blocking Enabled: wait for completion and barrier");
  EXPECT_THAT(in_step.conditions_text(), HasSubstr("job.timing=single"));
  EXPECT_EQ(in_step.statistic, Statistic::max);
  const Imported old = import_text(devices +
                                   "# size count type redop time algbw busbw error\n"
                                   "4000000 1000000 float sum 100.0 40.00 60.00 2e-07\n");
  EXPECT_EQ(old.measurements.at(0).statistic, Statistic::first);
}

TEST(NcclLogs, StateWhatNcclFoundAndChose) {
  const std::string messages = with_prefix("a:1:1 [0] NCCL INFO ", R"(NCCL version 2.26.2+cuda12.4
NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:10.0.0.1<0>
NCCL_CROSS_NIC set by environment to 1.
Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/1
Channel 01/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA
16 coll channels, 16 collnet channels, 0 nvls channels, 32 p2p channels, 2 p2p channels per peer
AllReduce: 4000000 Bytes -> Algo TREE proto LL128 channel{Lo..Hi}={0..7})");
  const Measurements runs =
      import_text(devices + messages + "\n" + header + row + devices + header + row).measurements;
  EXPECT_THAT(runs.at(0).conditions_text(),
              testing::StartsWith(" host.nccl.channels=16 host.nccl.channels_per_peer=2 "
                                  "host.nccl.cross_nic=1 host.nccl.gpudirect=false "
                                  "host.nccl.p2p_channels=32 host.nccl.version=2.26 host.nics=2 "
                                  "host.nvls=false job."));
  EXPECT_EQ(runs.at(0).selected, "nccl-tree:protocol=ll128:channels=8");
  EXPECT_THAT(runs.at(1).conditions_text(), testing::StartsWith(" host.nccl.version=2.26 job."));
  EXPECT_EQ(runs.at(1).selected, "");
}

TEST(Logs, OneWithoutATableIsRefusedWithItsLikelyCause) {
  EXPECT_THAT(refusal_of(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("# nThread 1\n" + devices + header), HasSubstr("hung or was killed"));
  EXPECT_THAT(refusal_of(devices + "a: Test CUDA failure common.cu:9 'out of memory'\n"),
              HasSubstr("ran out of memory; lower the largest size. Line 6"));
  EXPECT_THAT(refusal_of("./all_reduce_perf: error while loading shared libraries: libnccl.so.2\n"),
              HasSubstr("LD_LIBRARY_PATH"));
  EXPECT_THAT(refusal_of("Dear diary\n"), HasSubstr("expected the output of"));
  EXPECT_THAT(refusal_of("\xff\xfe#"), HasSubstr("UTF-16"));
}

TEST(OsuLogs, HaveSizesPerRankAndNoRankCount) {
  const std::string text = R"(# OSU MPI-ROCM Allgather Latency Test v7.4
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)   P50 Tail Lat(us)   Validation
8                      10.50      9.00   Pass
16                     11.50      9.00   Fail
# OSU MPI Barrier Latency Test v7.4
# Avg Latency(us)
             3.25
# OSU MPI Scatter Latency Test v7.4
# Size       Avg Latency(us)
8                      10.50
)";
  EXPECT_THAT(refusal_of(text), HasSubstr("give --ranks and --nodes"));
  const Imported imported = import_text(text, {.nodes = 2, .ranks = 6});
  EXPECT_THAT(imported.rows,
              ElementsAre("allgather by mpi, 2 x 6, 48: 10.5", "allgather by mpi, 2 x 6, 96: 11.5",
                          "barrier by mpi, 2 x 6, 0: 3.25"));
  EXPECT_EQ(imported.measurements[0].memory, "cuda");
  EXPECT_EQ(imported.measurements[2].memory, "host");
  EXPECT_EQ(imported.measurements[0].statistic, Statistic::mean);
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("WRONG"), HasSubstr("Scatter")));
  EXPECT_THAT(refusal_of(text, {.nodes = 8, .ranks = 6}),
              HasSubstr("6 ranks cannot run on 8 nodes"));
}

TEST(ImbLogs, SmallerTablesTakeTheFirstRanksOfTheJob) {
  const std::string text = R"(# Benchmarking Alltoall
# #processes = 2
# ( 6 additional processes waiting in MPI_Barrier)
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            0         1000         0.03         0.04         0.03
           64         1000         1.00         3.00         2.00
# Benchmarking Allreduce
# #processes = 8
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
           64         1000         4.00         6.00         5.00
          128 time-out.; Time limit (secs_per_sample * msg_sizes_list_len) is over
# Benchmarking Barrier
# #processes = 8
 #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         1.50         2.50         2.00
)";
  const Imported imported = import_text(text, {.nodes = 2});
  EXPECT_THAT(imported.rows,
              ElementsAre("alltoall by mpi, 1 x 2, 128: 3", "allreduce by mpi, 2 x 8, 64: 6",
                          "barrier by mpi, 2 x 8, 0: 2.5"));
  EXPECT_THAT(imported.warnings, ElementsAre(HasSubstr("timed out")));
  EXPECT_THAT(refusal_of(text), HasSubstr("give --nodes"));
}

TEST(Tables, ReadAsSpreadsheetsSaveThem) {
  const std::string ring = "allreduce by ring, 2 x 4, 1024: 12.5";
  for (const char* text :
       {"collective,algorithm,nodes,ranks,size_bytes,time_us\nallreduce,ring,2,4,1024,12.5",
        "My runs\n\nTime_us;Collective;Algorithm;Nodes;Ranks;Size "
        "bytes\r\n12,5;AllReduce;\"Ring\";2;4;1024\r\n;;;;;\r\n",
        "collective\talgorithm\tnodes\tranks\tsize_bytes\ttime_"
        "us\tstatus\nallreduce\tring\t2\t4\t1024.0\t12.5\tok\n"
        "allreduce\ttree\t2\t4\t1024\t\tfailed\n"}) {
    EXPECT_THAT(import_text(text).rows, ElementsAre(ring)) << text;
  }
  const std::string columns = "collective,algorithm,nodes,ranks,size_bytes,time_us\n";
  EXPECT_THAT(refusal_of(columns + "allreduce,ring,2,4,1024,12,5"),
              HasSubstr(":2: the row has more cells"));
  EXPECT_THAT(refusal_of(columns + "allreduce,ring,2,4,1.024,12"),
              HasSubstr("size_bytes: '1.024'"));
  EXPECT_THAT(refusal_of(columns + "allreduce,ring,2,4,1024,inf"), HasSubstr("time_us: 'inf'"));
  EXPECT_THAT(refusal_of(columns + "allreduce,rign,2,4,1024,12"), HasSubstr("did you mean"));
  EXPECT_THAT(refusal_of("collective,size_bytes,time\n"), HasSubstr("no column time_us"));
}

TEST(Tables, NeverTakeThousandsForDecimals) {
  const auto times = [](char separator, const std::string& first, const std::string& second) {
    std::string text = "collective algorithm nodes ranks size_bytes time_us\n";
    text += fmt::format("reduce ring 2 2 8 {}\nreduce ring 2 2 16 {}\n", first, second);
    std::ranges::replace(text, ' ', separator);
    return refusal_of(text) == "accepted" ? import_text(text).rows.front() : refusal_of(text);
  };
  EXPECT_THAT(times('\t', "1,234", "12"), HasSubstr("'1,234' is not a plain number"));
  EXPECT_THAT(times(';', "1.234", "12"), HasSubstr("'1.234' is not a plain number"));
  EXPECT_THAT(times(';', "2.764", "12,5"), HasSubstr("'2.764' is not a plain number"));
  EXPECT_THAT(times(';', "12,125", "0,5"), testing::EndsWith(": 12.125"));
  EXPECT_THAT(times(';', "12.125", "1000.125"), testing::EndsWith(": 12.125"));
  EXPECT_THAT(times('\t', "12.125", "13.125"), testing::EndsWith(": 12.125"));
}

class RealLogs : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("COLLSIM_MEASUREMENTS");
    if (folder == nullptr) GTEST_SKIP() << "COLLSIM_MEASUREMENTS is not set";
    root_ = folder;
  }
  Lines rows(const std::string& file, const LogHints& hints = {}) const {
    return import_file(root_ / file, hints).rows;
  }

  fs::path root_;
};

/// Counts the lines that start with a size above 0 and go on with a number, whatever their format.
std::size_t rows_by_eye(const fs::path& file) {
  const std::string pattern = "^(0: |\\[1,0\\]<stdout>:)? *[1-9][0-9]* +[0-9]|^allreduce,";
  return std::stoul(run_process({"grep", "-cE", pattern, file}).out);
}

TEST_F(RealLogs, EveryRowOfEveryLogImports) {
  // The other folders hold tables with columns of their own, or runs that failed.
  const std::set<fs::path> with_finished_logs{"abci-a100-hdr", "archer2-osu",      "aws-efa",
                                              "h100-10node",   "leonardo-openmpi", "marenostrum5",
                                              "h100-pairs"};
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(root_)) {
    const std::string name = entry.path().filename();
    const auto starts_like = [&](const char* start) { return name.starts_with(start); };
    const std::array no_logs{"LICENSE", "MANIFEST", "SOURCE", "p2pBandwidth", "arrivals"};
    if (!entry.is_regular_file() || std::ranges::any_of(no_logs, starts_like)) continue;
    if (!with_finished_logs.contains(*entry.path().lexically_relative(root_).begin())) continue;
    ++files;
    const bool lacks_layout =
        entry.path().parent_path().filename() == "osu" ||
        std::ranges::any_of(std::array{"Osu_allreduce", "p4de", "p5"}, starts_like);
    const Imported imported =
        import_file(entry.path(), lacks_layout ? LogHints{.nodes = 2, .ranks = 16} : LogHints{});
    EXPECT_EQ(imported.rows.size(), rows_by_eye(entry.path())) << entry.path();
    EXPECT_THAT(imported.warnings, Not(Contains(HasSubstr("left out")))) << entry.path();
    EXPECT_THAT(imported.warnings, Not(Contains(HasSubstr("does not fit")))) << entry.path();
  }
  EXPECT_GE(files, 128);
}

TEST_F(RealLogs, HaveTheFiguresOfTheirFiles) {
  EXPECT_THAT(rows("abci-a100-hdr/nccl/allreduce_n16_g8.txt"),
              Contains("allreduce by nccl, 16 x 128, 33554432: 2500.7"));
  EXPECT_THAT(rows("abci-a100-hdr/nccl/bcast_n01_g8.txt"),
              Contains("broadcast by nccl, 1 x 8, 4: 7.78"));
  EXPECT_THAT(rows("aws-efa/p3dn_allreduce_n2_g1.log"),
              Contains("allreduce by nccl, 2 x 2, 2147483648: 842028"));
  EXPECT_THAT(rows("aws-efa/p4d_allreduce_n2_g8.log"),
              Contains("allreduce by nccl, 2 x 16, 4294967296: 183834"));
  EXPECT_THAT(rows("aws-efa/p5_allreduce_n2_g8.txt", {.nodes = 2}),
              Contains("allreduce by nccl, 2 x 16, 17179869184: 66132"));
  EXPECT_THAT(rows("h100-10node/nccl_N10_G1.log"),
              testing::AllOf(Contains("allreduce by nccl, 10 x 10, 33554432: 1405.25"),
                             Contains("sendrecv by nccl, 10 x 10, 33554432: 1400.87")));
  EXPECT_THAT(rows("format-samples/oci/gb300_allreduce_n32.txt"),
              Contains("allreduce by nccl, 32 x 128, 8589934592: 24050"));
  EXPECT_THAT(rows("format-samples/oci/rccl_mi355x_allreduce_n1.txt"),
              Contains("allreduce by nccl, 1 x 8, 8589934592: 36956"));
  for (const auto& [file, row_of_file] :
       {std::pair{"allgather", "allgather by nccl, 1 x 8, 4294967296: 17016"},
        {"allreduce", "allreduce by nccl, 1 x 8, 4294967296: 32070"},
        {"alltoall", "alltoall by nccl, 1 x 8, 4294967296: 16860"},
        {"broadcast", "broadcast by nccl, 1 x 8, 4294967296: 18487"},
        {"reduce", "reduce by nccl, 1 x 8, 4294967296: 18594"},
        {"reducescatter", "reduce-scatter by nccl, 1 x 8, 4294967296: 16400"}}) {
    EXPECT_THAT(rows(fmt::format("format-samples/a100-1node/nccl_{}.log", file)),
                Contains(row_of_file));
  }
  EXPECT_THAT(rows("archer2-osu/OFI/osu_allgather_2nodes_256processes_202203071124.dat"),
              Contains("allgather by mpi, 2 x 256, 512: 15.66"));
  EXPECT_THAT(rows("abci-a100-hdr/osu/bcast_cuda_n02_g8.txt", {.nodes = 2, .ranks = 16}),
              Contains("broadcast by mpi, 2 x 16, 33554432: 5599.65"));
  EXPECT_THAT(rows("abci-a100-hdr/osu/multi_lat_cuda_pairs4.txt", {.ranks = 8}),
              Contains("pingpong by mpi, 2 x 8, 4194304: 399.27"));
  // The file's other column: 9302.17 messages a second, from four pairs.
  EXPECT_NEAR(
      import_file(root_ / "abci-a100-hdr/osu/mbw_mr_cuda_pairs4.txt").measurements.back().time_us,
      4e6 / 9302.17, 1e-3);
  const std::string alaska = "stackhpc-ib-vs-roce/alaska/ib-gcc9-openmpi4-ucx/";
  EXPECT_THAT(rows(alaska + "Osu_latency.out"),
              Contains("pingpong by mpi, 2 x 2, 4194304: 351.21"));
  EXPECT_THAT(rows(alaska + "IMB_PingPong.out"),
              Contains("pingpong by mpi, 2 x 2, 4194304: 352.68"));
  EXPECT_THAT(
      rows(alaska + "Osu_bw.out"),
      Contains(fmt::format("bandwidth by mpi, 2 x 2, 4194304: {:.7g}", 4194304 / 12164.86)));
  EXPECT_THAT(rows("marenostrum5/nodes64.csv"),
              Contains("allreduce by nccl-tree, 64 x 256, 256: 73.36"));
}

}  // namespace
}  // namespace collsim
