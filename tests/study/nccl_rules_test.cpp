// The rules for NCCL, through our plugin and as its example tuner reads them.

#include <dlfcn.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdarg>

#include "common/base/text.hpp"
#include "nccl_plugin/interface.hpp"
#include "tests/study/tune_fixture.hpp"

namespace collsim {
namespace {

using testing::HasSubstr;

/// In the order of NCCL's numbers.
const std::vector<std::string> nccl_collectives{"broadcast", "reduce", "allgather",
                                                "reduce-scatter", "allreduce"};
const std::vector<std::string> nccl_algorithms{
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};
const std::vector<std::string> nccl_protocols{"ll", "ll128", "simple"};

std::string nccl_log;
void log_as_nccl(int /*level*/, unsigned long /*subsystems*/, const char* /*file*/, int /*line*/,
                 const char* format, ...) {
  std::array<char, 1024> text{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  nccl_log = text.data();
}

std::string choice_of(const std::string& algorithm, const std::string& protocol, int channels) {
  return fmt::format("nccl-{}:protocol={}{}", algorithm, protocol,
                     channels == 0 ? "" : fmt::format(":channels={}", channels));
}

/// Stands for NCCL, with a table of costs in which every pair but `unusable` is possible.
class NcclRules : public Tune {
 protected:
  struct Shape {
    std::size_t nodes = 0;
    std::size_t ranks = 0;
  };

  void SetUp() override {
    library_ = dlopen(COLLSIM_BIN_DIR "/../lib/libcollsim_nccl_tuner.so", RTLD_NOW);
    ASSERT_NE(library_, nullptr) << dlerror();
    setenv("NCCL_TUNER_CONFIG_FILE", file_.c_str(), 1);
  }
  void TearDown() override { unsetenv("NCCL_TUNER_CONFIG_FILE"); }

  /// What the plugin makes NCCL run, "NCCL's own" if it touches nothing, or "refused".
  std::string advice(Shape shape, const std::string& collective, std::size_t bytes,
                     int unusable = -1) const {
    const auto* v4 = static_cast<nccl_plugin::TunerV4*>(dlsym(library_, "ncclTunerPlugin_v4"));
    const auto* v5 = static_cast<nccl_plugin::TunerV5*>(dlsym(library_, "ncclTunerPlugin_v5"));
    void* context = nullptr;
    if (v4->open(shape.ranks, shape.nodes, log_as_nccl, &context) != 0) return "refused";
    v4->close(context);
    EXPECT_EQ(v5->open(&context, 1, shape.ranks, shape.nodes, log_as_nccl, nullptr, nullptr), 0);
    std::vector<float> costs(nccl_algorithms.size() * 3, 100);
    if (unusable >= 0) costs[unusable] = -1;
    const std::vector<float> before = costs;
    int channels = 0;
    const auto function =
        std::ranges::find(nccl_collectives, collective) - nccl_collectives.begin();
    EXPECT_EQ(
        v5->advise(context, static_cast<int>(function), bytes, 1, costs.data(), 7, 3, 0, &channels),
        0);
    v5->close(context);
    if (costs == before && channels == 0) return "NCCL's own";
    const auto pair = std::ranges::find(costs, 0) - costs.begin();
    return choice_of(nccl_algorithms.at(pair / 3), nccl_protocols[pair % 3], channels);
  }

  /// The example tuner takes the first rule that matches, with both bounds inclusive.
  std::string examples_advice(Shape shape, std::string collective, std::size_t bytes) const {
    std::erase(collective, '-');
    for (const std::string& line : lines_of(read_file(file_))) {
      const std::vector<std::string> rule = split(line, ',');
      if (rule[0] == collective && std::stoull(rule[1]) <= bytes && bytes <= std::stoull(rule[2]) &&
          (rule[6] == "-1" || std::stoull(rule[6]) == shape.nodes) &&
          (rule[7] == "-1" || std::stoull(rule[7]) == shape.ranks)) {
        return choice_of(rule[3], rule[4], std::stoi(rule[5]));
      }
    }
    return "one channel";
  }

  void* library_ = nullptr;
};

TEST_F(NcclRules, ApplyToTheTunedShapeAlone) {
  const Records lines =
      tune({"--target=nccl", "host.preset=dgx-a100", "fabric.hosts=2", "job.size=1KiB,32MiB"});
  ASSERT_EQ(lines.size(), 5 * 2);
  for (const std::string& line : lines_of(read_file(file_))) {
    if (line.starts_with('#')) continue;
    EXPECT_THAT(line, testing::MatchesRegex("(allreduce,[0-9]+,[0-9]+,(tree|ring|nvls)|(broadcast|"
                                            "reduce|allgather|reducescatter),[0-9]+,[0-9]+,ring),"
                                            "(ll|ll128|simple),[0-9]+,(2,16|-?1,-1)"));
  }
  for (const auto& line : lines) {
    const std::string& collective = line.at("collective");
    const std::size_t size = std::stoull(line.at("size_bytes"));
    EXPECT_EQ(advice({2, 16}, collective, size), line.at("algorithm"));
    EXPECT_EQ(examples_advice({2, 16}, collective, size), line.at("algorithm"));
    // A tensor-parallel group, a data-parallel one, and the same ranks on other nodes.
    for (const Shape other : {Shape{1, 8}, Shape{2, 2}, Shape{4, 16}}) {
      for (const std::size_t bytes : {0UL, 185'363UL, 185'364UL, 1UL << 50}) {
        EXPECT_EQ(advice(other, collective, bytes), "NCCL's own");
        EXPECT_THAT(examples_advice(other, collective, bytes), Not(HasSubstr("channel")));
      }
    }
  }
  EXPECT_EQ(examples_advice({1, 8}, "allreduce", 1 << 30), "nccl-nvls:protocol=simple");
}

TEST_F(NcclRules, OfTheFirstReleaseOpenWhole) {
  folder_.write("rules", read_file(COLLSIM_SOURCE_DIR "/tests/data/0.1.0/nccl_tuner.conf"));
  for (const std::string& collective : nccl_collectives) {
    for (const std::size_t bytes : {0UL, 1UL << 10, 1UL << 20, 1UL << 30}) {
      EXPECT_EQ(advice({2, 16}, collective, bytes), examples_advice({2, 16}, collective, bytes));
      EXPECT_EQ(advice({1, 8}, collective, bytes), "NCCL's own");
    }
  }
}

TEST_F(NcclRules, AreReadAsSavedAndNeverForceWhatNcclRuledOut) {
  folder_.write("rules",
                "\xef\xbb\xbf# mine\r\n\r\nallreduce,0,99,ring,ll,4,2,16,-1,1\r\n"
                "allreduce, 10, 20, tree, ll128, -1, 2, 16");
  EXPECT_EQ(advice({2, 16}, "allreduce", 9), "NCCL's own") << "the buffer is not registered";
  EXPECT_EQ(advice({2, 16}, "allreduce", 10), "nccl-tree:protocol=ll128");
  EXPECT_EQ(advice({2, 16}, "allreduce", 20), "nccl-tree:protocol=ll128");
  EXPECT_EQ(advice({2, 16}, "allreduce", 21), "NCCL's own");
  EXPECT_EQ(advice({2, 16}, "allreduce", 20, 1), "NCCL's own");
}

TEST_F(NcclRules, AreRefusedWithTheLine) {
  EXPECT_EQ(advice({1, 8}, "reduce", 8), "refused");
  EXPECT_THAT(nccl_log, HasSubstr("cannot read"));
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"#\nreduce,0,9,ring,ll,0,2", "rules:2: a rule has 8 to 10 fields"},
           {"reduce,0,9,rong,ll,0,2,16", "rules:1: unknown name 'rong'"},
           {"reduce,0,9k,ring,ll,0,2,16", "rules:1: '9k' is no whole number"}}) {
    folder_.write("rules", text);
    EXPECT_EQ(advice({1, 8}, "reduce", 8), "refused");
    EXPECT_THAT(nccl_log, HasSubstr(message));
  }
}

}  // namespace
}  // namespace collsim
