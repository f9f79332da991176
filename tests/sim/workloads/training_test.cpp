#include "tests/sim/workloads/small_fabric.hpp"

namespace collsim::small_fabric::training_test {
namespace {

/// Each of the four layers has 1M parameters in attention and 2M behind it. At 1 TFLOP/s a
/// sequence's forward pass takes 2 ms in a layer's projections, 2 in its scores and 4 in the rest.
/// Its activations are 1 MB.
Overrides small_model(int hosts, const std::string& rest) {
  return star(hosts) +
         Overrides{"workload.model={layers: 4, hidden: 500, heads: 4, sequence: 1000}",
                   "workload.tflops=1", "job.algorithm=ring", "workload=" + rest};
}
constexpr double pass_us = 32'000;
constexpr double step_us = 3 * pass_us;
constexpr std::int64_t mb = 1'000'000;
const Overrides free_links{"fabric={bandwidth: 1000Tbps, latency: 0}"};

auto about(double expected) {
  return testing::Optional(within(1e-4, expected));
}

TEST(TrainingStep, ARowHasItsRatesAndMemory) {
  const Row row = simulate(small_model(1, "{batch: 2}") + Overrides{"host.gpu_tflops=4"});
  EXPECT_THAT(row.mfu, about(0.25));
  EXPECT_THAT(row.tokens_per_s, about(1000 / 0.096));
  // 18 bytes a parameter, 32 for each activation of a layer, and 6 for a layer's new gradient.
  EXPECT_EQ(row.peak_memory_bytes, (216 + 64 + 18) * mb);
}

TEST(TrainingStep, EachKindOfParallelismDividesItsPartOfMemory) {
  for (const auto& [rest, weights, gradients, optimizer, activations, workspace] :
       std::vector<std::tuple<std::string, double, double, double, double, double>>{
           {"{zero: 1}", 24, 48, 36, 64, 18},
           {"{zero: 2}", 24, 12, 36, 64, 18},
           {"{zero: 3}", 2 * 6, 12, 36, 64, 18},
           {"{zero: 3, prefetch: 2}", 3 * 6, 12, 36, 64, 18},
           {"{micro_batch: 2}", 24, 48, 144, 128, 18},
           // One layer is whole while it is computed again.
           {"{recompute: selective}", 24, 48, 144, (3 * 10) + 16, 18},
           {"{recompute: full}", 24, 48, 144, (3 * 1) + 16, 18},
           // The inputs and outputs of the two norms are 4 MB of a layer's 16.
           {"{parallelism.tensor: 4}", 6, 12, 36, 4 * (4 + 3), 4.5},
           {"{parallelism.tensor: 4, sequence_parallel: true}", 6, 12, 36, 16, 4.5},
           {"{parallelism.context: 4}", 24, 48, 144, 16, 18},
           {"{parallelism.pipeline: 4, batch: 8}", 6, 12, 36, 4 * 16, 18},
           {"{parallelism.pipeline: 4, batch: 2}", 6, 12, 36, 2 * 16, 18},
           // Korthikanti et al.: all layers, times 1 + (p - 1) / pv.
           {"{parallelism: {pipeline: 2, virtual_stages: 2}, batch: 32}", 12, 24, 72, 64 * 1.25,
            18},
           // A rank has one expert, and a token's visit adds its 1 MB copy to the 8 inside.
           {"{parallelism.expert: 4}", 24, 48, 144, 4 * (8 + (2 * 9)), 18}}) {
    EXPECT_EQ(simulate(small_model(4, rest) + Overrides{"job.algorithm=direct"}).peak_memory_bytes,
              (weights + gradients + optimizer + activations + workspace) * mb)
        << rest;
  }
  // Five bytes for each score of four heads.
  EXPECT_EQ(
      simulate(small_model(1, "{batch: 1}") + Overrides{"host.training.fused_attention=false"})
          .peak_memory_bytes,
      (298 + (4 * 20)) * mb);
}

TEST(TrainingStep, OnlyWhatIsLeftOpenIsChangedToFit) {
  const auto on = [](int megabytes, const std::string& rest) {
    return simulate(small_model(4, rest) +
                    Overrides{fmt::format("host.gpu_memory={}MB", megabytes)});
  };
  EXPECT_EQ(on(298, "{parallelism.data: 4}").to_fit, "");
  EXPECT_EQ(on(297, "{parallelism.data: 4}").to_fit, "zero=1");
  EXPECT_EQ(on(150, "{parallelism.data: 4}").to_fit, "zero=1 recompute=full");
  EXPECT_EQ(on(150, "{batch: 4}").to_fit, "zero=3");
  EXPECT_EQ(on(290, "{zero: 0}").to_fit, "recompute=selective");
  EXPECT_EQ(on(140, "{parallelism.data: 4}").status, status::inapplicable);
  const Row row = on(297, "{zero: 0, recompute: none}");
  EXPECT_EQ(row.status, status::inapplicable);
  EXPECT_EQ(row.peak_memory_bytes, 298 * mb);
  EXPECT_THAT(simulate({"fabric.hosts=8", "host.preset=dgx-h100", "workload.model.parameters=70B",
                        "workload.parallelism.tensor=2"})
                  .reason,
              AllOf(HasSubstr("on a GPU of 80.0 GiB"), HasSubstr("weights 65.2, gradients 130.4")));
}

TEST(TrainingStep, InterleavingDividesTheBubbleAndMultipliesTheHandovers) {
  for (const int batch : {2, 3, 8, 13}) {
    const Row row = simulate(
        small_model(2, fmt::format("{{parallelism: {{pipeline: 2, virtual_stages: 2}}, batch: {}}}",
                                   batch)) +
        free_links);
    EXPECT_THAT(row.time_us, about((batch + 0.5) * step_us / 2)) << batch;
    EXPECT_EQ(row.bytes_sent, mb * batch * 3 * 2);
  }
  const Overrides deep = small_model(4, "{parallelism: {pipeline: 4, virtual_stages: 3}}") +
                         free_links + Overrides{"workload.model.layers=12"};
  EXPECT_THAT(simulate(deep + Overrides{"workload.batch=16"}).time_us,
              about((16 + 1) * 3 * step_us / 4));
  EXPECT_THAT(simulate(deep + Overrides{"workload.batch=1"}).time_us, about(3 * step_us));
}

TEST(TrainingStep, TheHeadMakesTheLastStageTheSlowest) {
  // The logits take 2 * 500 * 8000 operations a token, as much as a layer.
  const Row row = simulate(small_model(2, "{parallelism.pipeline: 2, batch: 8}") + free_links +
                           Overrides{"workload.model.vocabulary=8000"});
  EXPECT_THAT(row.time_us, about(((8 * 3) + 2) * step_us / 4));
}

TEST(TrainingStep, ShardingSendsWhatZeroSays) {
  // A ring's gather or scatter sends three times the vector. There are two micro-batches.
  // ZeRO 3 keeps the last of the four layers for the backward pass.
  for (const auto& [zero, megabytes] :
       {std::pair(0, 2 * 48), {1, 48 + 24}, {2, (2 * 48) + 24}, {3, 2 * (48 + 24 + 18)}}) {
    EXPECT_EQ(simulate(small_model(4, fmt::format("{{batch: 8, zero: {}}}", zero))).bytes_sent,
              mb * 3 * megabytes)
        << zero;
  }
}

TEST(TrainingStep, PrefetchHidesAllButTheOutermostCalls) {
  constexpr double gather_us = 3 * (120 + 2);
  constexpr double scatter_us = 3 * (240 + 2);
  EXPECT_THAT(simulate(small_model(4, "{zero: 3}")).time_us,
              near_us(step_us + gather_us + scatter_us));
  EXPECT_THAT(simulate(small_model(4, "{zero: 3, prefetch: 0}")).time_us,
              near_us(step_us + (7 * gather_us) + (4 * scatter_us)));
  EXPECT_THAT(simulate(small_model(4, "{zero: 2}")).time_us,
              near_us(step_us + gather_us + scatter_us));
  EXPECT_THAT(simulate(small_model(4, "{zero: 1, parameter_overlap: true, bucket: 4MB}")).time_us,
              near_us(step_us + gather_us + (ring_us / 2)));
}

TEST(TrainingStep, ALateAllreduceHoldsUpOnlyZeroOne) {
  const auto run = [](int zero) {
    return simulate(small_model(4, fmt::format("{{zero: {}, bucket: 4MB}}", zero)) +
                    Overrides{"host.training.late_allreduce=true"});
  };
  // Twelve buckets are allreduced, and then as many are gathered in 16 bits.
  EXPECT_THAT(run(1).time_us, near_us(step_us + (12 * ring_us) + (12 * 3 * (40 + 2))));
  EXPECT_EQ(run(1).bytes_sent, mb * 3 * ((2 * 48) + 24));
  EXPECT_THAT(run(0).time_us, near_us(step_us + ring_us));
}

TEST(TrainingStep, WeightsArePrefetchedAcrossChunksAndPasses) {
  // Two stages of two replicas. Only the first gather and the last scatter show. A handover
  // takes 80 us, or twice that beside the scatter that ends a backward pass.
  const auto run = [](const std::string& rest) {
    return simulate(small_model(4, "{zero: 3, batch: 2, parallelism.pipeline: 2, " + rest + "}") +
                    Overrides{"workload.model.layers=12", "exact=true"});
  };
  constexpr double gather_us = 240 + 2;
  constexpr double scatter_us = 480 + 2;
  constexpr double handovers_us = (80 + 2) + (160 + 2);
  for (const int chunks : {2, 4, 6}) {
    for (const int prefetch : {1, 2}) {
      EXPECT_THAT(
          run(fmt::format("parallelism.virtual_stages: {}, prefetch: {}", chunks / 2, prefetch))
              .time_us,
          testing::Optional(testing::DoubleNear(
              (3 * step_us) + gather_us + ((chunks - 1) * handovers_us) + scatter_us, 1)))
          << chunks << " chunks, prefetch " << prefetch;
    }
  }
}

TEST(TrainingStep, WeightsThatStayAreGatheredOnce) {
  // Each stage has two layers. Eight micro-batches are stored as repetitions.
  const Row row = simulate(small_model(4, "{zero: 3, batch: 16, parallelism.pipeline: 2}"));
  // A pass in the same direction keeps both layers, and one in the other direction keeps one.
  // The first stage goes F F B F B ... B B, and the second turns after each pass.
  constexpr std::int64_t gathers = (2 + 13) + (2 + 15);
  EXPECT_EQ(row.bytes_sent, mb * ((gathers * 6) + (2L * 16 * 12) + (2L * 16)));
}

TEST(TrainingStep, LeftoverMicroBatchesAreSpreadOverTheGroups) {
  // Four stages with three chunks of one layer. The first stage holds 2 * 3 + 2 * group + 1 passes.
  const auto run = [](int batch, const std::string& more = "exact=false") {
    return simulate(
        small_model(4, "{parallelism: {pipeline: 4, virtual_stages: 3}}") + free_links +
        Overrides{"workload.model.layers=12", fmt::format("workload.batch={}", batch), more});
  };
  const auto memory = [](int group) { return mb * ((3 * 54) + 18 + ((7 + (2 * group)) * 16)); };
  for (const auto& [batch, group] :
       {std::pair(7, 7), {8, 4}, {9, 5}, {11, 6}, {15, 5}, {39, 5}, {40, 4}}) {
    const Row row = run(batch);
    EXPECT_EQ(row.peak_memory_bytes, memory(group)) << batch;
    EXPECT_THAT(row.time_us, about((batch + 1) * 3 * step_us / 4)) << batch;
  }
  // Where only whole groups fit, a batch needs no more memory or time than the next whole one.
  for (const int batch : {6, 7, 9, 11, 39}) {
    const Row row = simulate(
        small_model(4, "{parallelism: {pipeline: 4, virtual_stages: 3}, recompute: none}") +
        free_links +
        Overrides{"workload.model.layers=12", fmt::format("workload.batch={}", batch),
                  fmt::format("host.gpu_memory={}B", memory(4))});
    const int whole = (batch + 3) / 4 * 4;
    EXPECT_EQ(row.to_fit, "short-group") << batch;
    EXPECT_THAT(row.time_us, testing::Optional(testing::Le((whole + 1) * 3 * step_us / 4)));
  }
  // Selective recomputation keeps 10 MB of 16. Groups of four then fit, and larger ones do not.
  // A short group of three wastes a seventh of the time, and one of two as much as recomputation.
  const std::string tight = fmt::format("host.gpu_memory={}MB", 180 + (15 * 10) + 6);
  EXPECT_EQ(run(7, tight).to_fit, "recompute=selective short-group");
  EXPECT_EQ(run(6, tight).to_fit, "recompute=full");
}

TEST(TrainingStep, TheLastStageFreesItsLogitsAlsoInASmallBatch) {
  const auto memory = [](int batch) {
    return simulate(small_model(4, "{parallelism: {pipeline: 4, virtual_stages: 2}}") +
                    Overrides{"workload.model={layers: 8, vocabulary: 100000}",
                              fmt::format("workload.batch={}", batch)})
        .peak_memory_bytes;
  };
  // Two layers and the head's 50M parameters. Each micro-batch has been through the first layer,
  // and one through the second and the head, which keeps 802 MB.
  for (const int batch : {2, 3, 4})
    EXPECT_EQ(memory(batch), mb * ((56 * 18) + (50 * 6) + ((batch + 1) * 16) + 802)) << batch;
}

TEST(TrainingStep, LaterStagesGatherTheirWeightsWhileTheyWaitForInput) {
  const auto step = [](const std::string& overlap) {
    return time_us(small_model(
        8, "{zero: 1, batch: 8, parallelism.pipeline: 4, bucket: 6MB, parameter_overlap: " +
               overlap + "}"));
  };
  // Either way the first stage waits for its one layer's weights, and no other stage adds to that.
  EXPECT_THAT(step("true"), within(1e-3, step("false")));
}

TEST(TrainingStep, RecomputationRepeatsItsPartOfTheForwardPass) {
  EXPECT_THAT(simulate(small_model(1, "{recompute: selective}")).time_us, near_us(step_us + 8000));
  const Row row = simulate(small_model(4, "{recompute: full, parallelism.tensor: 4}"));
  EXPECT_THAT(row.time_us, near_us(pass_us + (4 * 6 * 6 * (20 + 2))));
}

TEST(TrainingStep, SequenceParallelismCutsEachAllreduceInTwo) {
  for (const char* exact : {"exact=false", "exact=true"}) {
    const Row row = simulate(small_model(4, "{parallelism.tensor: 4, sequence_parallel: true}") +
                             Overrides{exact});
    EXPECT_THAT(row.time_us, near_us((step_us / 4) + (4 * 8 * 3 * (20 + 2))));
    EXPECT_EQ(row.bytes_sent, mb * 4 * 8 * 3);
    EXPECT_EQ(row.operations.at(0).calls, 4 * 8);
    EXPECT_EQ(row.operations.at(0).collective, "allgather and reduce-scatter");
  }
}

TEST(TrainingStep, TensorCallsHideBehindTheirProducts) {
  // Only attention's last product, 125 us forward, is too short for the 132 us of its call.
  EXPECT_THAT(simulate(small_model(4, "{parallelism.tensor: 4, tensor_overlap: true}")).time_us,
              near_us((step_us / 4) + (4 * (132 - (125 * 0.75)))));
}

TEST(TrainingStep, ContextParallelismGathersKeysAndValues) {
  // They are 2 MB, and are gathered in both passes. Their gradients are scattered.
  const Row row = simulate(small_model(4, "{parallelism.context: 4, overlap: false, bucket: 4MB}"));
  EXPECT_THAT(row.time_us, near_us((step_us / 4) + (4 * 3 * 3 * (40 + 2)) + (12 * ring_us)));
  EXPECT_EQ(row.bytes_sent, mb * 3 * ((4 * 3 * 2) + (2 * 48)));
  const Row hidden = simulate(small_model(4, "{parallelism.context: 4, bucket: 1GB}"));
  EXPECT_EQ(hidden.operations.at(0).name, "context");
  EXPECT_NEAR(hidden.operations.at(0).exposed_us, 0, 0.01);
}

TEST(TrainingStep, AllWaitForTheBusiestExperts) {
  const Overrides experts =
      small_model(4, "{parallelism.expert: 4}") + Overrides{"job.algorithm=direct"};
  const Row even = simulate(experts + free_links);
  const Row uneven = simulate(experts + free_links + Overrides{"workload.expert_imbalance=2"});
  EXPECT_THAT(even.time_us, about(3 * 4 * (4000 + 8000)));
  EXPECT_THAT(uneven.time_us, about(3 * 4 * (4000 + (2 * 8000))));
  EXPECT_THAT(uneven.bottleneck, HasSubstr("the busiest experts (40%)"));
  // Sixteen calls move three quarters of each rank's 2 MB, and attention's gradients are 16 MB.
  EXPECT_EQ(even.bytes_sent, mb * ((16 * 6) + (6 * 16)));
  EXPECT_THAT(static_cast<double>(uneven.bytes_sent.value_or(0)), within(1e-5, 192e6));
  EXPECT_EQ(simulate(experts + Overrides{"workload.precision=fp8"}).bytes_sent,
            mb * ((12 * 6) + (6 * 16)));

  EXPECT_EQ(simulate(experts + Overrides{"workload.token_copies=1"}).bytes_sent,
            mb * ((8 * 6) + (6 * 16)));

  // The busiest rank's link carries half of the others' tokens, twice its even share.
  const auto exposed_us = [&](const Overrides& more) {
    return simulate(experts +
                    Overrides{"job.algorithm=direct:throttle=0", "workload.overlap=false"} + more)
        .operations.at(0)
        .exposed_us;
  };
  EXPECT_NEAR(exposed_us({"exact=false"}), 16 * (120 + 2), 0.1);
  EXPECT_THAT(exposed_us({"workload.expert_imbalance=2"}),
              within(0.02, exposed_us({"workload.expert_imbalance=2", "exact=true"})));
  EXPECT_GT(exposed_us({"workload.expert_imbalance=2"}), 1.2 * 16 * 122);
  EXPECT_NEAR(exposed_us({"workload.expert_overlap=true"}), 0, 0.01);
}

TEST(TrainingStep, TheBottleneckNamesWhatRanksWaitFor) {
  EXPECT_EQ(simulate(small_model(4, "{parallelism.pipeline: 4, batch: 2}") + free_links).bottleneck,
            "pipeline bubble (60%), compute (40%)");
  // The others wait for 1 of 2, less the slow rank's own quarter of the mean.
  EXPECT_THAT(simulate(small_model(4, "{slow_ranks: [2], slow_factor: 2}") + free_links).bottleneck,
              testing::MatchesRegex("compute .6[23]%., straggler rank 2 .3[78]%."));
  EXPECT_EQ(simulate(small_model(4, "{batch: 4}") + free_links).bottleneck, "compute (100%)");
}

TEST(TrainingStep, AFaultSlowsShardedWeights) {
  // A layer's gather and scatter then take 3.6 and 7.2 ms, which 8 and 16 ms still hide.
  EXPECT_THAT(
      simulate(small_model(4, "{zero: 3}") + Overrides{"faults.0={link: host0, bandwidth: 10Gbps}"})
          .time_us,
      testing::Optional(within(0.005, step_us + 3600 + 7200)));
}

const Overrides one_gpu{"fabric.hosts=1", "host={preset: dgx-h100, ranks: 1}",
                        "host.gpu_memory=10TB", "workload.update=0", "host.training.dispatch=0"};

TEST(Kernels, LargeProductsRunAtTheirShareOfThePeak) {
  const Overrides wide =
      one_gpu + Overrides{"workload.model={layers: 1, hidden: 131072, sequence: 128}",
                          "workload.micro_batch=512", "host.training.matmul_efficiency=0.5"};
  EXPECT_THAT(simulate(wide).mfu, testing::Optional(within(0.03, 0.5)));
  EXPECT_THAT(simulate(wide + Overrides{"workload.precision=fp8"}).mfu,
              testing::Optional(within(0.06, 1)));
  EXPECT_LT(simulate(wide + Overrides{"workload.model.hidden=512", "workload.micro_batch=1"}).mfu,
            0.05);
  EXPECT_THAT(refusal_with(wide + Overrides{"host.gpu=ampere", "workload.precision=fp8"}),
              HasSubstr("no fp8"));
}

TEST(Kernels, FusedAttentionSkipsHalfTheScoresAndComputesThemTwice) {
  // It does 3.5 halves of what counts as three forward passes.
  EXPECT_THAT(
      simulate(one_gpu + Overrides{"workload.model={layers: 1, hidden: 1024, sequence: 2000000}",
                                   "host.training.attention_efficiency=0.35"})
          .mfu,
      testing::Optional(within(0.01, 0.35 * 3 / 1.75)));
}

TEST(Kernels, FewTokensAreBoundByMemory) {
  // Both passes read the 2-byte weights, and the 4-byte gradients are read and written.
  EXPECT_THAT(time_us(one_gpu + Overrides{"workload.model={layers: 1, hidden: 32768, sequence: 1}",
                                          "host.gpu_bandwidth=100GB/s"}),
              within(0.01, 12.0 * 32768 * 32768 * (2 + 2 + 8) / 1e5));
}

TEST(Kernels, ASlowCpuSetsThePace) {
  const Overrides tiny =
      one_gpu + Overrides{"workload.model={layers: 10, hidden: 256, sequence: 128}"};
  // A layer has 11 kernels forward, and 15 backward since each of its four products becomes two.
  const Row row = simulate(tiny + Overrides{"host.training.dispatch=1ms"});
  EXPECT_THAT(row.time_us, near_us(10 * (11 + 15) * 1000));
  EXPECT_EQ(row.bottleneck, "kernel launch (100%)");
  EXPECT_EQ(time_us(tiny + Overrides{"host.training.dispatch=1us"}), time_us(tiny));
}

TEST(Kernels, CollectivesSlowTheComputeBesideThem) {
  const std::vector<Row> rows =
      simulate_all({"fabric.hosts=2", "host.preset=dgx-h100", "workload.model.parameters=7B",
                    "workload={zero: 3, micro_batch: 2}", "host.training={dispatch: 0}",
                    "host.training.interference=0,0.2"});
  double hidden_us = 0;
  for (const OperationShare& each : rows.at(1).operations)
    hidden_us += each.busy_us - each.exposed_us;
  EXPECT_GT(hidden_us, 10'000);
  EXPECT_THAT(rows.at(1).compute_us.value_or(0) - rows.at(0).compute_us.value_or(0),
              within(0.01, 0.2 * hidden_us));
}

TEST(TrainingStep, ShortcutsAgreeWithEveryMessageOnRichSteps) {
  for (const char* rest :
       {"{parallelism: {tensor: 8, pipeline: 2, virtual_stages: 2}, sequence_parallel: true, "
        "recompute: full}",
        "{parallelism: {tensor: 2, context: 2}, zero: 3, tensor_overlap: true}",
        "{parallelism.expert: 8, expert_imbalance: 1.5, expert_overlap: true, zero: 2}"}) {
    const std::vector<Row> rows =
        simulate_all({"fabric.hosts=2", "host.preset=dgx-h100", "exact=false,true",
                      "workload={jitter: 2%, batch: 16}",
                      "workload.model={layers: 4, hidden: 512, vocabulary: 4096, sequence: 512}",
                      std::string("workload=") + rest});
    EXPECT_THAT(rows.at(0).time_us, testing::Optional(within(0.02, rows.at(1).time_us.value_or(0))))
        << rest;
    EXPECT_EQ(rows.at(0).bytes_sent, rows.at(1).bytes_sent) << rest;
  }
}

}  // namespace
}  // namespace collsim::small_fabric::training_test
