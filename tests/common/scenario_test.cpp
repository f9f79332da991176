#include "common/scenario.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "common/base/text.hpp"
#include "common/job/job.hpp"
#include "tests/common/refusal.hpp"

namespace collsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

/// Each point as "key=value ...", with only the keys that were written.
Words points(const Scenario& scenario) {
  Words result;
  for (std::size_t index = 0; index < scenario.point_count(); ++index) {
    Words pairs;
    const Settings point = scenario.point(index);
    for (const auto& [key, given] : point.assignments()) {
      if (!given.origin.empty()) pairs.push_back(key + "=" + to_text(given.value));
    }
    result.push_back(join(pairs, " "));
  }
  return result;
}

std::string sizes(const Scenario& scenario) {
  Words texts;
  for (const Assignment& size : scenario.list(keys::size)) texts.push_back(to_text(size.value));
  return join(texts, " ");
}

class ScenarioFile : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << text;
    return folder_ / name;
  }
  Scenario load(const std::string& text, const Words& overrides = {}) const {
    return load_scenario(write("s.yaml", text), overrides);
  }
  std::string refusal(const std::string& text) const {
    return refusal_of([&] { load(text).point_count(); });
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("collsim scenario " + std::to_string(getpid()));
};

TEST_F(ScenarioFile, NestedFlowAndDottedFormsAreEqual) {
  for (const char* text :
       {"fabric:\n  topology: leaf-spine\n  hosts_per_leaf: 4\n  oversubscription: 2:1\n",
        "version: 1\nfabric: {topology: Leaf_Spine, Hosts-Per-Leaf: 4, oversubscription: '2'}",
        "---\nfabric.topology: leaf-spine\nfabric.hosts_per_leaf: 4\nfabric:\n  oversubscription: "
        "2\njob:\n",
        R"({"fabric": {"topology": "leaf-spine", "hosts_per_leaf": 4, "oversubscription": 2}})"}) {
    EXPECT_THAT(
        points(load(text)),
        ElementsAre(
            "fabric.hosts_per_leaf=4 fabric.oversubscription=2 fabric.topology=leaf-spine"));
  }
  EXPECT_THAT(points(load("# nothing yet\n")), ElementsAre(""));
}

TEST_F(ScenarioFile, ReadsWindowsFilesAndKeepsTheirLineNumbers) {
  const std::string text = "\xEF\xBB\xBFseed: 3\r\nfabric:\r\n  latency: 2\u00b5s\r\n";
  EXPECT_THAT(points(load(text)), ElementsAre("fabric.latency=2us seed=3"));
  EXPECT_THAT(refusal(text + "  hots: 4\r\n"), HasSubstr("s.yaml:4: unknown key"));
}

TEST_F(ScenarioFile, ReadsOtherLineEndsPastedBlanksAndUtf16) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : std::string_view("# a\nseed: 3\r\nfabric:\r\n  hosts: 4\r\n")) {
    utf16 += {letter, '\0'};
  }
  for (const std::string& text :
       Words{"# a\rseed: 3\rfabric:\r  hosts: 4\r", "# a\rseed: 3\nfabric:\r\n  hosts: 4",
             "seed:\u00a03\nfabric:\n\u00a0\u00a0hosts: 4\u00a0\n",
             "version: 1.0\nseed: 3.0\nfabric: {hosts: 4.0}", utf16}) {
    EXPECT_THAT(points(load(text)), ElementsAre("fabric.hosts=4 seed=3")) << text;
  }
  EXPECT_THAT(refusal("seed: 3\r\rsed: 4"), HasSubstr("s.yaml:3: unknown key"));
  EXPECT_THAT(refusal(utf16 + std::string("x\0:\0 \0y\0", 8)), HasSubstr("s.yaml:5: unknown key"));
  // U+010D has the byte of a carriage return.
  EXPECT_THAT(refusal(utf16 + std::string("\r\1:\0 \0y\0", 8)), HasSubstr("'\u010d'"));
}

TEST_F(ScenarioFile, AnchorsAndMergeKeys) {
  EXPECT_THAT(points(load("fabric: {hosts: &n 8}\njob: {ranks: *n}")),
              ElementsAre("fabric.hosts=8 job.ranks=8"));
  // A map's own keys win, and then those of the earlier merge.
  EXPECT_THAT(
      points(load("fabric:\n  <<: [&a {hosts: 1, k: 4}, {k: 6, latency: 3us}, *a]\n  hosts: 2")),
      ElementsAre("fabric.hosts=2 fabric.k=4 fabric.latency=3us"));
}

TEST_F(ScenarioFile, ExtendsIsRelativeToEachFileAndTheLaterValueWins) {
  write("site/base.yaml", "seed: 5\nfabric: {hosts: 4, latency: 9us}\njob: {size: [1K, 2K]}");
  write("site/cluster.yaml",
        "extends: base.yaml\nfabric: {hosts: 8}\nsweep: {seed: [1, 2], fabric.k: [4, 6]}");
  const Scenario scenario =
      load("seed: 7\njob: {size: 4K}\nextends: site/cluster.yaml", {"fabric.latency=2us"});
  EXPECT_THAT(points(scenario), ElementsAre("fabric.hosts=8 fabric.k=4 fabric.latency=2us seed=7",
                                            "fabric.hosts=8 fabric.k=6 fabric.latency=2us seed=7"));
  EXPECT_EQ(sizes(scenario), "4KiB");
  EXPECT_THAT(scenario.fixed().assignments().at("fabric.hosts").origin,
              testing::EndsWith("site/cluster.yaml:2"));
}

TEST_F(ScenarioFile, ErrorsPointIntoTheExtendedFile) {
  write("bad.yaml", "seed: 1\nrepeats: 0");
  EXPECT_THAT(refusal("extends: bad.yaml"), HasSubstr("bad.yaml:2: repeats: '0' is out of range"));
  write("loop.yaml", "extends: ./s.yaml");
  EXPECT_THAT(refusal("extends: loop.yaml"), testing::ContainsRegex("loop.yaml:1: .*cycle"));
}

TEST_F(ScenarioFile, ASweepIsACrossProductWhoseLastKeyVariesFastest) {
  const std::string text = "seed: 9\nsweep:\n  seed: [1, 2]\n  fabric:\n    hosts: [4, 8]\n";
  EXPECT_THAT(points(load(text)), ElementsAre("fabric.hosts=4 seed=1", "fabric.hosts=8 seed=1",
                                              "fabric.hosts=4 seed=2", "fabric.hosts=8 seed=2"));
  EXPECT_THAT(points(load(text, {"seed=3", "Fabric.Hosts=16, 32"})),
              ElementsAre("fabric.hosts=16 seed=3", "fabric.hosts=32 seed=3"));
}

TEST_F(ScenarioFile, AHostListIsOneValue) {
  EXPECT_THAT(points(load("job: {placement: [3, 0-1]}")), ElementsAre("job.placement=[3, 0-1]"));
  const Words both{"job.placement=[3, 1]", "job.placement=packed"};
  EXPECT_EQ(points(load("sweep: {job.placement: [[3, 1], packed]}")), both);
  EXPECT_EQ(points(make_scenario({"job.placement=[3,1],packed"})), both);
}

TEST_F(ScenarioFile, SizesGiveRowsRatherThanPoints) {
  EXPECT_EQ(sizes(load("job: {size: [1M, 1MB, 8]}")), "1MiB 1MB 8B");
  EXPECT_EQ(sizes(load("job: {size: {from: 8B, to: 64B}}")), "8B 16B 32B 64B");
  EXPECT_EQ(sizes(load("sweep: {job.size: {from: 1K, to: 1MB, factor: 16}}")), "1KiB 16KiB 256KiB");
  // 1, 1.4, 1.96, 2.744, 3.84 and 5.38, rounded, each once.
  EXPECT_EQ(sizes(make_scenario({"job.size={from: 1, to: 5, factor: 1.4}"})), "1B 2B 3B 4B 5B");
  const Scenario overridden = load("job: {size: 1G}", {"job.size=1K,2K"});
  EXPECT_EQ(sizes(overridden), "1KiB 2KiB");
  EXPECT_EQ(overridden.point_count(), 1);
}

TEST_F(ScenarioFile, BadInputGivesFileLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"fabric:\n  hots: 8", ":2: unknown key 'fabric.hots'; did you mean 'fabric.hosts'"},
      {"\nfabrik:\n  hosts: 8", ":2: unknown key 'fabrik'; did you mean 'fabric'"},
      {"job:\n  hosts: 8", ":2: unknown key 'job.hosts'; did you mean 'fabric.hosts'"},
      {"extend: a.yaml", ":1: .*did you mean 'extends'"},
      {"sweep:\n  sed: [1, 2]", ":2: .*did you mean 'seed'"},
      {"sweep:\n  extends: [a, b]", ":2: 'extends' stands only at the top level"},
      {"fabric:\n  hosts: 8\n  Hosts: 9", ":3: key 'hosts' is repeated .first at .*s.yaml:2"},
      {"job: {}\njob: {}", ":2: key 'job' is repeated"},
      {"fabric: {hosts: 8}\nfabric.hosts: 9", ":2: key 'fabric.hosts' is repeated"},
      {"sweep:\n  fabric: {k: [4]}\n  fabric.k: [6]", ":3: key 'fabric.k' is repeated"},
      {"fabric:\n  topology: fattree", ":2: fabric.topology: .*did you mean 'fat-tree'"},
      {"fabric:\n  bandwidth: 100", ":2: fabric.bandwidth: '100' has no unit"},
      {"fabric:\n  hosts: 0", ":2: fabric.hosts: '0' is out of range; use 1 to"},
      {"fabric:\n  hosts:\nseed: 1", ":2: fabric.hosts: has no value"},
      {"fabric:\n  hosts: [4, 8]", ":2: fabric.hosts: takes one value.*sweep"},
      {"fabric:\n  hosts:8", ":1: 'fabric' is a section.*space after each colon"},
      {"sweep:\n  seed:\n  - 1\n  - x", ":4: seed: 'x' is not a number"},
      {"job: {size: [1,024MiB]}", ":1: job.size: the comma before '024MiB'"},
      {"sweep: {seed: []}", ":1: seed: the list is empty"},
      {"sweep: [seed]", ":1: 'sweep' is a section"},
      {"job: {size: {from: 8}}", ":1: job.size: a range needs 'from' and 'to'"},
      {"job: {size: {from: 0, to: 8}}", ":1: job.size: 'from' must be above 0"},
      {"job: {size: {from: 9, to: 8}}", ":1: job.size: .*no larger than 'to'"},
      {"job: {size: {from: 1, to: 8, factor: 1}}", ":1: job.size: the factor must be"},
      {"job: {size: {from: 1, to: 8, by: 2}}", ":1: job.size: unknown key 'by'"},
      {"job: {size: {from: 1, to: 8, step: 0}}", ":1: job.size: the step must be"},
      {"job: {size: {from: 1, to: 8, step: 1, factor: 2}}", ":1: job.size: .*not both"},
      {"sweep: {together: {seed: [1, 2], repeats: [1]}}",
       ":1: seed has 2 values and repeats has 1"},
      {"sweep: {together: [seed]}", ":1: together: give keys"},
      {"together: {seed: [1]}", ":1: 'together' stands only right under 'sweep:'"},
      {"version: 2", ":1: version: .*upgrade"},
      {"\nextends: absent.yaml", ":2: cannot read .*absent.yaml.*No such file"},
      {"extends: .", ":1: cannot read .*Is a directory"},
      {"extends: [a, b]", ":1: extends: give one file"},
      {"- seed: 1", ":1: a scenario is a map"},
      {"seed: 1\n---\nseed: 2", ":3: a second YAML document"},
      {"seed: 1\nfabric: {hosts: 8", ":[0-9]: not valid YAML"},
      {"fabric:\n\thosts: 8", ":[12]: .*(tabs|indented)"},
      {"```yaml\nseed: 1\n```", ":1: not valid YAML.*remove the ``` lines"},
      {"seed: *nowhere", ":1: not valid YAML"},
      {"{seed: 1},", ":1: not valid YAML"},
      {",size,time\n0,8,1.5", ":1: not valid YAML"},
      {"fabric: {<<: 3}", ":1: '<<' takes a map"},
      {"fabric: &f {<<: *f}", ":1: .*refer to itself"},
      {"sweep: &s {'': *s}", ":1: .*refer to itself"},
      {"sweep: {'': 1}", ":1: a key must be a plain name"},
      {"job: {placement: [[[1]]]}", ":1: job.placement: the list may hold only"}};
  for (const auto& [text, pattern] : cases) {
    EXPECT_THAT(refusal(text), testing::ContainsRegex("s\\.yaml" + pattern)) << text;
  }
}

TEST_F(ScenarioFile, Limits) {
  EXPECT_THAT(refusal("#" + std::string(4 << 20, 'x')), HasSubstr("limit of 4 MiB"));
  EXPECT_THAT(refusal("seed: " + std::string(5000, '[')), HasSubstr("nested too deeply"));
  std::string laughs = "a0: &a0 [x, x]\n";
  std::string tower = laughs;
  for (int level = 1; level < 40; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    const std::string start = "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    laughs += start + join(Words(2, below)) + "]\n";
    tower += start + below + "]\n";
  }
  // Line n holds 2^(n+1) - 1 nodes and its key, so 16 lines hold 2^18 - 4.
  EXPECT_THAT(refusal(laughs), HasSubstr(":16: more than 250000 keys and values"));
  EXPECT_THAT(refusal(tower), HasSubstr(":32: nested too deeply"));
  EXPECT_THAT(refusal("a: &a " + std::string(1 << 20, 'x') + "\nb: [*a, *a, *a, *a]"),
              HasSubstr(":2: more than 250000 keys and values or 4 MiB"));
  EXPECT_THAT(refusal("job: {size: {from: 1K, to: 1T, step: 1}}"),
              HasSubstr("more than 100000 values"));

  const std::string hundred = ": [" + join(Words(100, "2")) + "]\n";
  const std::string million =
      "sweep:\n  seed" + hundred + "  fabric.k" + hundred + "  fabric.hosts" + hundred;
  EXPECT_EQ(load(million).point_count(), 1'000'000);
  EXPECT_THAT(refusal(million + "  job.ranks: [1, 2]"),
              HasSubstr(":5: job.ranks: the sweep has more than 1000000"));

  write("32", "seed: 4");
  for (int i = 1; i < 32; ++i) write(std::to_string(i), "extends: " + std::to_string(i + 1));
  EXPECT_THAT(points(load("extends: 2")), ElementsAre("seed=4"));
  EXPECT_THAT(refusal("extends: 1"), HasSubstr("more than 32 files deep"));
}

TEST_F(ScenarioFile, AMissingKeyIsReportedAgainstTheFile) {
  const Settings settings = load("seed: 1").point(0);
  EXPECT_EQ(settings[keys::repeats], 1);
  EXPECT_THAT(refusal_of([&] { return settings[keys::ranks]; }),
              HasSubstr("s.yaml: job.ranks: missing"));
}

TEST(Overrides, BadOnesAreQuoted) {
  const std::map<std::string, std::string> cases{{"seed", "has no '='"},
                                                 {"seed=", "has no value"},
                                                 {"seed=1,,2", "has no value"},
                                                 {"fabric.host=4", "did you mean 'fabric.hosts'"},
                                                 {"fabric.latency=1us,2", "'2' has no unit"},
                                                 {"job.arrival=", "is a section"},
                                                 {"job.arrival=a,b", "is a section"},
                                                 {"extends=a.yaml", "only at the top level"},
                                                 {"job.size=[1K", "not valid YAML"},
                                                 {"job.placement=0,4", "needs brackets"}};
  for (const auto& each : cases) {
    const std::string message = refusal_of([&] { make_scenario({each.first}); });
    EXPECT_THAT(message, testing::StartsWith("override '" + each.first + "': "));
    EXPECT_THAT(message, HasSubstr(each.second));
  }
}

TEST(Overrides, AGroupOfDigitsIsNoSweep) {
  EXPECT_THAT(refusal_of([] { make_scenario({"fabric.hosts=1,024"}); }),
              HasSubstr("the comma before '024'"));
  EXPECT_EQ(make_scenario({"fabric.hosts=64,128", "fabric.latency=1us,0,0.5us"}).point_count(), 6);
}

TEST(Settings, KnowWhenAKeyHasNoEffect) {
  const Declaration& radix = *find_scenario_key("fabric.k");
  const Scenario scenario = make_scenario({"fabric.k=4", "fabric.topology=star,fat-tree"});
  EXPECT_NE(scenario.point(0).unmet_condition(radix), nullptr);
  EXPECT_EQ(scenario.point(1).unmet_condition(radix), nullptr);
}

}  // namespace
}  // namespace collsim
