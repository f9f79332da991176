// Runs each file in scenarios/, scaled down, and checks the direction of its answer.

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "study/sweeps/sweep.hpp"
#include "tests/support/simulate.hpp"
#include "tests/support/within.hpp"

namespace collsim {
namespace {

/// The rows of one scenario.
class Answer {
 public:
  Answer(const std::string& file, const Overrides& scale) : rows_(simulate_file(file, scale)) {}

  /// The first row that has all the words among its algorithm, size and swept values.
  const Row& row(const std::vector<std::string>& words) const {
    for (const Row& each : rows_) {
      std::vector<std::string> own{each.algorithm,
                                   to_text(Value(Bytes{each.size_bytes.value_or(0)}))};
      for (const auto& [key, value] : each.point) {
        own.push_back(key.substr(key.rfind('.') + 1) + "=" + to_text(value));
      }
      const auto is_own = [&own](const std::string& word) {
        return std::ranges::count(own, word) > 0;
      };
      if (std::ranges::all_of(words, is_own)) return each;
    }
    throw std::logic_error(fmt::format("no row has {}", fmt::join(words, " ")));
  }
  double us(const std::vector<std::string>& words) const {
    const Row& found = row(words);
    if (!found.time_us) throw RunError(found.status + ": " + found.reason);
    return *found.time_us;
  }

 private:
  std::vector<Row> rows_;
};

void check_arrival_aware(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=1", "job.size=64MiB", "job.iterations=2"});
  EXPECT_GT(answer.us({"arrival-chain", "imbalance=0"}),
            answer.us({"hierarchical", "imbalance=0"}));
  EXPECT_LT(answer.us({"arrival-chain", "imbalance=6"}),
            answer.us({"hierarchical", "imbalance=6"}));
}

void check_cloud_congestion(const std::string& file) {
  const Answer answer(file,
                      {"repeats=1", "fabric.hosts=16", "job.size=2MiB", "job.placement=packed",
                       "network.transport=roce", "background.load=0,0.2"});
  EXPECT_LT(answer.us({"ring", "load=0"}), answer.us({"rabenseifner", "load=0"}));
  EXPECT_GT(answer.us({"ring", "load=0.2"}), 2 * answer.us({"ring", "load=0"}));
  EXPECT_GT(answer.row({"ring", "load=0.2"}).drops, 0);
}

void check_demo(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=32", "job.size=64KiB,64MiB"});
  EXPECT_LT(answer.us({"rabenseifner", "64KiB"}), answer.us({"ring", "64KiB"}));
  EXPECT_LT(answer.us({"ring", "64MiB"}), answer.us({"rabenseifner", "64MiB"}));
}

void check_direct_allreduce(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=16", "job.size=1MiB"});
  EXPECT_LT(answer.us({"direct"}), answer.us({"ring"}));
  EXPECT_LT(answer.us({"direct:throttle=0"}), answer.us({"nccl"}));
}

void check_lab(const std::string& file) {
  const Answer answer(file, {"job.iterations=1", "job.algorithm=ring"});
  EXPECT_GT(answer.us({"placement=scattered", "buffer=2MiB"}),
            2 * answer.us({"placement=packed", "buffer=2MiB"}));
  EXPECT_EQ(answer.row({"placement=scattered", "buffer=2MiB"}).drops, 0);
  EXPECT_GT(answer.row({"placement=scattered", "buffer=48KiB"}).drops, 0);
}

void check_multiradix_cpu(const std::string& file) {
  const Answer answer(file, {"job.size=1KiB"});
  EXPECT_LT(answer.us({"multiradix"}), answer.us({"mpi"}));
}

void check_multiradix_gpu(const std::string& file) {
  const Answer answer(file, {"job.size=64MiB"});
  EXPECT_THAT(answer.us({"multiradix", "hosts=4"}), within(0.2, answer.us({"nccl", "hosts=4"})));
}

void check_native(const std::string& file) {
  const Answer answer(file, {});
  // One step against two, and then half as much to add.
  EXPECT_LT(answer.us({"recursive-doubling", "1KiB"}), answer.us({"ring", "1KiB"}));
  EXPECT_LT(answer.us({"ring", "16MiB"}), answer.us({"recursive-doubling", "16MiB"}));
}

void check_nccl_algorithm(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=8"});
  EXPECT_LT(answer.us({"nccl-tree", "64KiB"}), answer.us({"nccl-ring", "64KiB"}));
  EXPECT_LT(answer.us({"nccl-nvls", "256MiB"}), answer.us({"nccl-tree", "256MiB"}));
  const Answer huge(file, {"fabric.hosts=4", "job.algorithm=nccl-ring,nccl-tree", "job.size=8GiB"});
  EXPECT_LT(huge.us({"nccl-ring"}), huge.us({"nccl-tree"}));
}

void check_late_rank(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=2", "job.size=1MiB,64MiB"});
  const auto cost = [&](const std::string& algorithm, const std::string& size) {
    return answer.us({algorithm, size, "skew=4ms"}) - answer.us({algorithm, size, "skew=0s"});
  };
  for (const char* algorithm : {"nccl", "hierarchical", "arrival-aware"}) {
    EXPECT_THAT(cost(algorithm, "1MiB"), within(0.02, 4000)) << algorithm;
  }
  EXPECT_LT(cost("arrival-aware", "64MiB"), cost("hierarchical", "64MiB"));
}

void check_link_flap(const std::string& file) {
  const Answer answer(file, {"job.size=32MiB"});
  // The last of seven retries leaves after seven timeouts, and must find the link up.
  EXPECT_EQ(answer.row({"link=host3", "timeout=67ms"}).status, status::aborted);
  EXPECT_EQ(answer.row({"link=host3", "timeout=268ms"}).status, status::aborted);
  EXPECT_THAT(answer.us({"link=host3", "timeout=1.074s"}), within(0.01, 2 * 1074e3));
  EXPECT_THAT(answer.us({"link=host3", "timeout=4.295s"}), within(0.01, 4295e3));
  // The first retry after the reroute, at 100 ms, gets through.
  EXPECT_THAT(answer.us({"link=leaf0-spine0", "timeout=67ms"}), within(0.05, 2 * 67e3));
  EXPECT_THAT(answer.us({"link=leaf0-spine0", "timeout=4.295s"}), within(0.01, 4295e3));
}

void check_oversubscription(const std::string& file) {
  const Answer answer(file, {"fabric.hosts=16", "fabric.hosts_per_leaf=4"});
  const auto slowdown = [&](const std::string& collective, const std::string& placement) {
    return answer.us({"collective=" + collective, "placement=" + placement, "oversubscription=2"}) /
           answer.us({"collective=" + collective, "placement=" + placement, "oversubscription=1"});
  };
  EXPECT_LT(slowdown("allreduce", "packed"), 1.1);
  EXPECT_GT(slowdown("allreduce", "random"), 1.2);
  // Of the 120 peers on other hosts, the 96 of other rail groups lie behind a spine.
  EXPECT_THAT(slowdown("alltoall", "packed"), within(0.05, 2 * 96.0 / 120));
}

void check_queue_pairs(const std::string& file) {
  const Answer answer(file, {"repeats=1", "fabric.hosts=16", "job.size=32MiB"});
  EXPECT_LT(answer.us({"queue_pairs=16"}), answer.us({"routing=ecmp", "queue_pairs=1"}));
  EXPECT_LT(answer.us({"routing=adaptive"}), answer.us({"queue_pairs=16"}));
}

void check_loss_and_load(const std::string& file) {
  const Answer answer(file, {"repeats=1", "job.size=4MiB"});
  const auto slowdown = [&](const std::string& transport, const std::string& trouble) {
    return answer.us({transport, trouble}) / answer.us({transport, "loss=0", "load=0"});
  };
  for (const char* transport : {"transport=roce", "transport=uet"}) {
    EXPECT_GT(slowdown(transport, "loss=0.001"), slowdown(transport, "loss=1e-05")) << transport;
    EXPECT_GT(slowdown(transport, "load=0.2"), slowdown(transport, "load=0.05")) << transport;
  }
  EXPECT_GT(slowdown("transport=roce", "load=0.2"), slowdown("transport=uet", "load=0.2"));
}

void check_two_sites(const std::string& file) {
  const Answer answer(file, {"job.placement=east[0-1]", "job.size=1MiB,256MiB"});
  const Answer apart(file, {"job.placement=[east0, west0]", "job.size=1MiB,256MiB"});
  const auto slowdown = [&](const std::string& algorithm, const std::string& size) {
    return apart.us({algorithm, size}) / answer.us({algorithm, size});
  };
  // Data must cross 50 km of fibre at least once.
  EXPECT_GT(apart.us({"hierarchical", "1MiB"}), 250);
  EXPECT_LT(slowdown("hierarchical", "256MiB"), slowdown("hierarchical", "1MiB") / 2);
  EXPECT_LT(apart.us({"nccl-tree", "1MiB"}), apart.us({"nccl-ring", "1MiB"}));
}

const std::map<std::string, void (*)(const std::string&)> scenario_checks{
    {"arrival-aware", check_arrival_aware},
    {"cloud-congestion", check_cloud_congestion},
    {"demo", check_demo},
    {"direct-allreduce", check_direct_allreduce},
    {"lab", check_lab},
    {"late-rank", check_late_rank},
    {"link-flap", check_link_flap},
    {"loss-and-load", check_loss_and_load},
    {"multiradix-cpu", check_multiradix_cpu},
    {"multiradix-gpu", check_multiradix_gpu},
    {"native", check_native},
    {"nccl-algorithm", check_nccl_algorithm},
    {"oversubscription", check_oversubscription},
    {"queue-pairs", check_queue_pairs},
    {"two-sites", check_two_sites}};

std::vector<std::string> scenario_files() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(COLLSIM_SOURCE_DIR "/scenarios")) {
    if (entry.is_regular_file()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

class ShippedScenario : public testing::TestWithParam<std::string> {};

TEST_P(ShippedScenario, AnswersInTheExpectedDirection) {
  const auto check = scenario_checks.find(std::filesystem::path(GetParam()).stem());
  ASSERT_TRUE(check != scenario_checks.end())
      << "add a check for " << GetParam() << " to this test";
  // Scaling down replaces some of its values, which must be valid too.
  EXPECT_GT(Sweep(load_scenario(COLLSIM_SOURCE_DIR "/scenarios/" + GetParam())).row_count(), 1);
  check->second(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Scenarios, ShippedScenario, testing::ValuesIn(scenario_files()),
                         [](const testing::TestParamInfo<std::string>& file) {
                           std::string name = file.param;
                           std::ranges::replace_if(
                               name, [](unsigned char each) { return std::isalnum(each) == 0; },
                               '_');
                           return name;
                         });

}  // namespace
}  // namespace collsim
