// collsim as a stranger gets it: installed, moved, and used from another project.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/process.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string output_of(const std::vector<std::string>& words) {
  const Finished run = run_process(words);
  EXPECT_EQ(run.status, 0) << words.front() << ' ' << words.back() << '\n' << run.out << run.err;
  return run.out;
}

TEST(Installed, AMovedPrefixRunsAndServesAnotherProject) {
  const TemporaryFolder folder;
  const std::string prefix = folder.path("moved prefix");
  output_of(
      {"cmake", "--install", std::string(COLLSIM_BIN_DIR "/.."), "--prefix", folder.path("first")});
  fs::rename(folder.path("first"), prefix);
  const std::string program = prefix + "/bin/collsim";

  const std::string scenario = output_of({program, "init", "cpu"});
  EXPECT_THAT(scenario, HasSubstr("$schema=" + prefix + "/share/collsim/scenario.schema.json\n"));
  EXPECT_EQ(read_file(prefix + "/share/collsim/scenario.schema.json"), run_collsim({"schema"}).out);
  const std::string mine = folder.write("mine.yaml", "extends: collsim:scenarios/demo.yaml\n");
  const std::string demo = COLLSIM_SOURCE_DIR "/scenarios/demo.yaml";
  EXPECT_EQ(output_of({program, "run", mine, "job.size=1MiB", "--format=csv"}),
            run_collsim({"run", demo, "job.size=1MiB", "--format=csv"}).out);

  const std::string project = COLLSIM_SOURCE_DIR "/tests/install/project";
  const std::string build = folder.path("build");
  output_of({"cmake", "-S", project, "-B", build, "-GNinja", "-DCMAKE_PREFIX_PATH=" + prefix});
  output_of({"cmake", "--build", build});
  EXPECT_EQ(std::ranges::count(output_of({build + "/what_if"}), '\n'), 4);
  // The demo's two algorithms at two sizes. The installed program reads what the library stored.
  EXPECT_THAT(output_of({"env", "-C", folder.path(), build + "/sweep_and_tune"}),
              testing::MatchesRegex("4 rows\nresults/report.html\n4096 bytes: [a-z].*\n"
                                    "1048576 bytes: [a-z].*\n"));
  EXPECT_THAT(read_file(folder.path("results/report.html")), HasSubstr("<script>"));
  EXPECT_THAT(read_file(folder.path("tuned/collsim.rules")), HasSubstr("allreduce"));
  EXPECT_EQ(output_of({program, "gather", folder.path("results"), "--format=csv"}),
            read_file(folder.path("results/results.csv")));
  const std::string plugin = "--plugin=" + build + "/libone_shot.so";
  EXPECT_THAT(output_of({program, "check", "one-shot", "--ranks=5", plugin}), HasSubstr("ok:"));
  // Two links of 1 us, and seven vectors at 12,500 bytes a microsecond.
  EXPECT_THAT(output_of({program, "run", "/dev/null", "fabric.hosts=8", "network.header=0",
                         "job.size=1MB", "job.algorithm=one-shot", plugin}),
              HasSubstr(" 562.00 "));

  fs::remove_all(prefix + "/share");
  EXPECT_THAT(run_process({program, "init", "cpu"}).err, HasSubstr("own files are not in"));
}

TEST(Installed, TheManualShowsTheProjectThatIsTested) {
  const std::string manual = read_file(COLLSIM_SOURCE_DIR "/docs/library.md");
  for (const std::string name : {"CMakeLists.txt", "what_if.cpp", "sweep_and_tune.cpp"}) {
    EXPECT_THAT(manual, HasSubstr(read_file(COLLSIM_SOURCE_DIR "/tests/install/project/" + name)));
  }
}

TEST(Plugins, ABadOneIsRefusedWithItsCause) {
  const TemporaryFolder folder;
  const std::string good = COLLSIM_BIN_DIR "/../lib/libone_shot.so";
  fs::copy_file(good, folder.path("copy.so"));
  for (const auto& [file, cause] : {std::pair{folder.path("absent.so"), "No such file"},
                                    {folder.write("source.cpp", "int a;\n"), "shared library"},
                                    {folder.path("copy.so"), "'one-shot' already"}}) {
    const Finished run = run_collsim({"list", "--plugin", good, "--plugin", file});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST(Plugins, AChangedOneMakesAnotherScenario) {
  const TemporaryFolder folder;
  const std::string bytes = read_file(COLLSIM_BIN_DIR "/../lib/libone_shot.so");
  const auto run_with = [&](const std::string& plugin) {
    return run_collsim({"run", "/dev/null", "fabric.hosts=2", "job.size=1kB",
                        "job.algorithm=one-shot", "--output", folder.path("results"), "--plugin",
                        folder.write("plugin.so", plugin)});
  };
  EXPECT_EQ(run_with(bytes).status, 0);
  EXPECT_EQ(run_with(bytes).status, 0);
  EXPECT_THAT(run_with(bytes + "x").err, HasSubstr("'plugin.so' has changed"));
}

TEST(Init, EveryKindRunsWithoutAWarningAndNoFileIsOverwritten) {
  const TemporaryFolder folder;
  for (const auto& entry : fs::directory_iterator(COLLSIM_SOURCE_DIR "/scenarios/clusters")) {
    const std::string kind = entry.path().stem();
    const std::string file = folder.path(kind + ".yaml");
    ASSERT_EQ(run_collsim({"init", kind, "--output", file}).status, 0);
    const Finished run =
        run_collsim({"run", file, "job.size=4KiB", "fabric.hosts=16", "--format=csv"});
    EXPECT_THAT(run.out, HasSubstr(",ok,")) << kind;
    EXPECT_THAT(run.err, testing::Not(HasSubstr("warning"))) << kind;
  }
  const std::string mine = folder.write("mine.yaml", "seed: 2\n");
  EXPECT_EQ(run_collsim({"init", "cpu", "--output", mine}).status, 2);
  EXPECT_EQ(read_file(mine), "seed: 2\n");
  EXPECT_THAT(run_collsim({"init", "h100"}).err, HasSubstr("dgx-h100"));
}

TEST(Completion, OffersCommandsFlagsKeysAndValues) {
  const std::string script = run_collsim({"completion"}).out;
  for (const auto& [words, offered] : {std::pair{"sch", "schema"},
                                       {"run --form", "--format"},
                                       {"run --format j", "json"},
                                       {"run a.yaml fabric.band", "fabric.bandwidth="},
                                       {"run a.yaml fabric.routing = sp", "spray"},
                                       {"run a.yaml network.model =", "flow packet simgrid"}}) {
    const std::string press_tab = fmt::format(
        "COMP_WORDS=(collsim {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _collsim; "
        "echo -n \"${{COMPREPLY[*]}}\"",
        words);
    EXPECT_EQ(output_of({"bash", "-c", script + press_tab}), offered);
  }
}

}  // namespace
}  // namespace collsim
