#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric {
namespace {

/// Writes one rank's events. Kernels start as they are launched, unless `start` says otherwise.
class TorchProfile {
 public:
  TorchProfile(int rank, int ranks, const std::string& groups = "")
      : text_(fmt::format(
            R"({{"distributedInfo": {{"rank": {}, "world_size": {}, "pg_config": [{}]}}, "traceEvents": [{{}})",
            rank, ranks, groups)) {}

  TorchProfile& event(const std::string& category, const std::string& name, double start,
                      double end, const std::string& arguments = "") {
    text_ += fmt::format(
        R"(, {{"ph": "X", "cat": "{}", "name": "{}", "tid": 1, "ts": {}, "dur": {}, "args": {{{}}}}})",
        category, name, start, end - start, arguments);
    return *this;
  }
  TorchProfile& step(int number, double start, double end) {
    return event("user_annotation", fmt::format("ProfilerStep#{}", number), start, end);
  }
  TorchProfile& api(const std::string& name, double start, double end) {
    return event("cuda_runtime", name, start, end, fmt::format(R"("correlation": {})", ++calls_));
  }
  TorchProfile& kernel(double launch, double start, double end, int stream = 7,
                       const std::string& name = "gemm", const std::string& more = "") {
    return api("cudaLaunchKernel", launch, launch)
        .event("kernel", name, start, end,
               fmt::format(R"("correlation": {}, "stream": {}{})", calls_, stream, more));
  }
  TorchProfile& call(double launch, double start, double end, const std::string& name = "allreduce",
                     int floats = 1'000'000, const std::string& more = "") {
    return kernel(
        launch, start, end, 20, "ncclDevKernel_Generic",
        fmt::format(R"(, "Collective name": "{}", "In msg nelems": {}, "dtype": "Float"{})", name,
                    floats, more));
  }
  std::string text() const { return text_ + "]}"; }

 private:
  std::string text_;
  int calls_ = 0;
};

class PyTorch : public testing::Test {
 protected:
  Overrides replay(const std::vector<TorchProfile>& ranks, int hosts = 4) const {
    for (std::size_t file = 0; file < ranks.size(); ++file) {
      folder.write(fmt::format("worker{}.pt.trace.json", file), ranks[file].text());
    }
    return star(hosts) + Overrides{"job.algorithm=ring", "job.trace=" + folder.path()};
  }

  /// Computes, waits in an allreduce until 5,000 us, computes for 100 us, and idles for 50.
  static TorchProfile data_parallel(int rank, double computing, double clock = 0) {
    return TorchProfile(rank, 4)
        .step(1, clock, clock + 5150)
        .kernel(clock, clock, clock + computing)
        .call(clock + 1, clock + computing, clock + 5000)
        .kernel(clock + 2, clock + 5000, clock + 5100)
        .api("cudaDeviceSynchronize", clock + 3, clock + 5100);
  }

  TemporaryFolder folder;
};

TEST_F(PyTorch, KeepsTheComputeAndSimulatesTheCollective) {
  const Overrides job = replay({data_parallel(0, 1000)});
  const Row row = simulate(job);
  EXPECT_THAT(row.time_us, near_us(1000 + ring_us + 150));
  EXPECT_THAT(row.compute_us, near_us(1100));
  EXPECT_THAT(row.exposed_us, near_us(ring_us));
  EXPECT_THAT(simulate(job + Overrides{"fabric.bandwidth=800Gbps"}).time_us,
              near_us(1000 + (6 * (10 + 2)) + 150));
  EXPECT_THAT(run_with(job).err, HasSubstr("no file for rank 1-3, so rank 0 stands for them"));
}

TEST_F(PyTorch, TheSlowestRankHoldsUpTheOthersWhateverTheirClocks) {
  const Row row = simulate(replay({data_parallel(0, 1000), data_parallel(1, 1000, 1e9),
                                   data_parallel(2, 3000, -7e6), data_parallel(3, 1000)}));
  EXPECT_THAT(row.time_us, near_us(3000 + ring_us + 150));
}

TEST_F(PyTorch, RanksStartAsFarApartAsTheyDid) {
  const auto late =
      TorchProfile(1, 4).step(1, 0, 3000).call(0, 0, 3000).api("cudaDeviceSynchronize", 0, 3000);
  const Row row = simulate(replay({data_parallel(0, 1000), late}));
  EXPECT_THAT(row.time_us, near_us(2000 + ring_us + 150));
  EXPECT_THAT(row.after_last_arrival_us, near_us(ring_us + 150));
}

TEST_F(PyTorch, ACollectiveThatWasHiddenShowsOnASlowerFabric) {
  const auto guessed = TorchProfile(0, 4)
                           .call(0, 0, 50)
                           .kernel(0, 0, 200)
                           .api("cudaStreamWaitEvent", 1, 1)
                           .kernel(1, 200, 1200);
  EXPECT_THAT(simulate(replay({guessed})).time_us, near_us(ring_us + 1000));
  const auto told = [&](int awaited_stream) {
    return TorchProfile(guessed).event(
        "cuda_sync", "Stream Wait Event", 1, 1,
        fmt::format(R"("correlation": 3, "stream": 7, "wait_on_stream": {}, )"
                    R"("wait_on_cuda_event_record_corr_id": 3)",
                    awaited_stream));
  };
  EXPECT_THAT(simulate(replay({told(20)})).time_us, near_us(ring_us + 1000));
  EXPECT_THAT(simulate(replay({told(21)})).time_us, near_us(1200));
}

TEST_F(PyTorch, LaunchesThatAFullQueueHeldBackGainToo) {
  TorchProfile profile = TorchProfile(0, 4).call(0, 0, 9000);
  for (int kernel = 0; kernel < 1000; ++kernel) profile.kernel(0, 9000 + kernel, 9001 + kernel);
  profile.api("cudaLaunchKernel", 0, 9000)
      .event("kernel", "gemm", 10'000, 10'001, R"("correlation": 1002, "stream": 7)");
  EXPECT_THAT(simulate(replay({profile})).time_us, near_us(ring_us + 1001));
}

TEST_F(PyTorch, TheCpuStartsAStepBesideTheLastCollectiveOfTheOneBefore) {
  // The CPU prepares for 300 us, waits for a kernel, and launches a call that outlasts the step.
  TorchProfile profile(0, 4);
  for (const int start : {0, 6000}) {
    profile.step(start / 6000, start, start + 6000)
        .api("cudaStreamWaitEvent", start + 300, start + 300)
        .kernel(start + 300, start + 5000, start + 6000)
        .api("cudaStreamSynchronize", start + 300, start + 6000)
        .call(start + 5999.999, start + 6000, start + 11'000);
  }
  const Overrides job = replay({profile}) + Overrides{"job.trace_step=1"};
  EXPECT_THAT(simulate(job).time_us, near_us(1000 + ring_us));
  EXPECT_THAT(simulate(job + Overrides{"fabric.bandwidth=800Gbps"}).time_us, near_us(1000 + 300));
}

TEST_F(PyTorch, LaunchesThatRanBesideTheirOwnKernelsCostNothingAtTheEnd) {
  TorchProfile profile(0, 4);
  for (const int start : {0, 6000}) {
    profile.step(start / 6000, start, start + 6000).api("cudaStreamWaitEvent", start, start);
    for (int at = start; at < start + 1000; at += 100) profile.kernel(at, at + 5000, at + 5100);
    profile.api("cudaStreamSynchronize", start + 1000, start + 6000)
        .call(start + 5999.999, start + 6000, start + 11'000);
  }
  EXPECT_THAT(simulate(replay({profile}) + Overrides{"job.trace_step=1"}).time_us,
              near_us(1000 + ring_us));
}

TEST_F(PyTorch, ACpuThatNeverWaitsHidesASlowerCollective) {
  const auto profile = TorchProfile(0, 4)
                           .step(1, 0, 1000)
                           .kernel(0, 0, 10)
                           .kernel(900, 900, 910)
                           .call(950, 950, 990);
  EXPECT_THAT(simulate(replay({profile})).time_us, near_us(1000));
}

TEST_F(PyTorch, TheWaitForWorkFromBeforeTheRecordingIsNoWorkOfTheStep) {
  const auto only_step =
      TorchProfile(0, 4)
          .step(1, 0, 5000)
          .event("kernel", "ncclDevKernel_Generic", 0, 4000, R"("correlation": 0, "stream": 20)")
          .api("cudaDeviceSynchronize", 0, 4000)
          .kernel(4000, 4000, 5000)
          .call(4001, 5000, 9000);
  EXPECT_THAT(simulate(replay({only_step})).time_us, near_us(1000 + ring_us));
}

TEST_F(PyTorch, TheBottleneckNamesACpuThatSetsThePace) {
  const auto slow_cpu = TorchProfile(0, 4).step(1, 0, 90'000).kernel(0, 0, 100).call(1, 100, 200);
  EXPECT_THAT(simulate(replay({slow_cpu})).bottleneck, testing::StartsWith("the CPU"));
}

TEST_F(PyTorch, AnOlderFileHasItsSizesInAnnotations) {
  const auto older = [](const std::string& shapes) {
    return TorchProfile(0, 4)
        .event("user_annotation", "nccl:_all_gather_base", 0, 0, shapes)
        .kernel(0, 0, 7, 20, "ncclKernel_AllGather_RING_LL_Sum_int8_t");
  };
  EXPECT_THAT(simulate(replay({older(R"("Input Dims": [[500, 1000], [9]], )"
                                     R"("Input type": ["c10::BFloat16", "int"])")}))
                  .time_us,
              near_us(ring_us / 2));
  EXPECT_THAT(refusal_with(replay({older("")})), HasSubstr("record_shapes=True"));
}

TEST_F(PyTorch, NamesACollectiveThatItCannotReplay) {
  EXPECT_THAT(refusal_with(replay({TorchProfile(0, 4).call(0, 0, 9, "scan")})),
              HasSubstr("cannot replay its collective 'scan'"));
}

TEST_F(PyTorch, OneRanksGroupIsCopiedAcrossTheJob) {
  const auto in_group = [](const std::string& ranks) {
    return TorchProfile(0, 8, R"({"pg_name": "5", "ranks": )" + ranks + "}")
        .call(0, 0, 9, "allreduce", 1'000'000, R"(, "Process Group Name": "5")");
  };
  const Row row = simulate(replay({in_group("[0, 2, 4, 6]")}, 8));
  EXPECT_THAT(row.time_us, near_us(ring_us));
  EXPECT_EQ(row.bytes_sent, 8 * 6'000'000);
  EXPECT_THAT(refusal_with(replay({in_group("[0, 1, 2]")}, 8)), HasSubstr("rank 6 is missing"));
}

TEST_F(PyTorch, AnAlltoallFollowsItsSplits) {
  const auto sending = [](int rank, int floats, const std::string& rows) {
    return TorchProfile(rank, 2).call(0, 0, 9, "all_to_allv", floats,
                                      R"(, "In split size": ")" + rows + "\"");
  };
  const Row row = simulate(replay({sending(0, 1'000'000, "[1, 3]"), sending(1, 10, "[0, 10]")}) +
                           Overrides{"job.algorithm=direct"});
  EXPECT_EQ(row.bytes_sent, 3'000'000);
  EXPECT_THAT(row.time_us, near_us(242));
}

TEST_F(PyTorch, AMessageIsSimulatedOnlyIfItsPeerWasRecorded) {
  const auto sender = TorchProfile(0, 2).call(0, 0, 700, "send", 250'000, R"(, "Dst Rank": 1)");
  const auto receiver = TorchProfile(1, 2).call(0, 0, 700, "recv", 250'000, R"(, "Src Rank": 0)");
  EXPECT_THAT(simulate(replay({sender})).time_us, near_us(700));
  EXPECT_THAT(run_with(replay({sender})).err, HasSubstr("recorded time of 1 NCCL kernel"));
  EXPECT_THAT(simulate(replay({sender, receiver})).time_us, near_us(82));
}

TEST_F(PyTorch, ReplaysTheStepOfMedianLengthUnlessToldOtherwise) {
  TorchProfile profile(0, 4);
  int start = 0;
  for (int number = 4; const int length : {9000, 1000, 2000}) {
    profile.step(number++, start, start + length).call(start, start, start + 5);
    start += length;
  }
  const Overrides job = replay({profile.step(7, start, start + 10)});
  EXPECT_THAT(simulate(job).time_us, near_us(2000));
  EXPECT_THAT(simulate(job + Overrides{"job.trace_step=4"}).time_us, near_us(9000));
  EXPECT_THAT(refusal_with(job + Overrides{"job.trace_step=9"}), HasSubstr("only 4 to 7"));
}

TEST_F(PyTorch, ReadsGzipAndNamesAFileThatIsCutOff) {
  const std::string text = data_parallel(0, 1000).text();
  const std::string plain = folder.write("rank.json", text);
  const std::string packed = run_process({"gzip", "-c", plain}).out;
  const auto in_file = [&](const std::string& name, const std::string& bytes) {
    return star(4) + Overrides{"job.algorithm=ring", "job.trace=" + folder.write(name, bytes)};
  };
  EXPECT_THAT(simulate(in_file("a.json.gz", packed)).time_us, near_us(1150 + ring_us));
  EXPECT_THAT(refusal_with(in_file("b.json.gz", packed.substr(0, 100))),
              HasSubstr("b.json.gz: the gzip file is cut off"));
  EXPECT_THAT(refusal_with(in_file("c.json", text.substr(0, 300))),
              HasSubstr("c.json: the profile is cut off"));
}

TEST_F(PyTorch, RefusesRanksThatDoNotBelongTogether) {
  EXPECT_THAT(refusal_with(replay({})), HasSubstr("this folder has no trace"));
  EXPECT_THAT(refusal_with(replay({TorchProfile(0, 4).kernel(0, 0, 5)})),
              HasSubstr("no NCCL kernel"));
  const auto first = TorchProfile(0, 4).call(0, 0, 5);
  EXPECT_THAT(refusal_with(replay({first, first})), HasSubstr("keep one file a rank"));
  EXPECT_THAT(refusal_with(replay({first, TorchProfile(1, 4).call(0, 0, 5, "allreduce", 7)})),
              HasSubstr("4000000 bytes on rank 0, but allreduce of 28 bytes on rank 1"));
}

TEST_F(PyTorch, StoredResultsKeepAFolderOfProfilesAndNoticeAChange) {
  const TemporaryFolder results;
  const Overrides job = replay({data_parallel(0, 1000), data_parallel(1, 1000)}) +
                        Overrides{"--output", results.path("out")};
  const Finished first = run_with(job);
  ASSERT_EQ(first.status, 0) << first.err;
  replay({data_parallel(0, 1000), data_parallel(1, 2000)});
  EXPECT_THAT(run_with(job).err, HasSubstr("has changed"));
  EXPECT_THAT(run_collsim({"run", results.path("out/scenario.json")}).out, HasSubstr("1642.00"));
}

}  // namespace
}  // namespace collsim::small_fabric
