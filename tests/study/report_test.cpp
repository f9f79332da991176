// The report, in headless Chromium.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/browser.hpp"

namespace collsim {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

/// Runs after the report's own scripts and a test's actions, and puts what it sees into the page.
constexpr const char* inspector = R"(
  const seen = { plots: {}, text: document.body.innerText, requests: performance.getEntriesByType("resource").length };
  HTMLAnchorElement.prototype.click = function () { seen.saved = this.href.slice(0, 22) + this.download; };
  document.querySelector("figure button").click();
  for (const canvas of document.querySelectorAll("canvas")) {
    const chart = Chart.getChart(canvas);
    const plot = seen.plots[chart.options.plugins.title.text] = {};
    chart.data.datasets.forEach(({ label, role, data }, index) => {
      const { _parsed: parsed, data: marks } = chart.getDatasetMeta(index);
      plot[[label, role].filter(Boolean).join(" ")] = data.map((point, i) => ({ ...point, ...(Array.isArray(point.y) ? {} : parsed[i]) }));
      if (index > 0) return;
      chart.tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], marks[0].getCenterPoint());
      plot.tooltip = chart.tooltip.body.flatMap(({ lines }) => lines).join("; ");
    });
  }
  document.documentElement.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
)";

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1) {
    plain += text[i] == '%'
                 ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16))
                 : text[i];
  }
  return plain;
}

class Report : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_program("chromium")) GTEST_SKIP() << "needs the package chromium";
  }

  Json store(const Overrides& arguments) const {
    return Json::parse(
        run_collsim(Overrides{"run", "--format=json", "--explain", "--output", results_} +
                    arguments)
            .out);
  }

  Json look(const std::string& actions = "") const {
    const Finished report = run_collsim({"report", results_});
    EXPECT_EQ(report.status, 0) << report.err;
    const std::string page =
        folder_.write("page.html", read_file(results_ + "/report.html") +
                                       "<script>console.log('console works');" + actions +
                                       inspector + "</script>");
    const Finished browser = run_browser(page, folder_);
    // The page's policy turns any request into a message here.
    std::vector<std::string> console = lines_of(browser.err);
    std::erase_if(console, [](const std::string& line) {
      return line.find(":CONSOLE") == std::string::npos;
    });
    EXPECT_THAT(console, testing::ElementsAre(HasSubstr("console works")));
    const std::size_t start = browser.out.find("SEEN") + 4;
    Json seen =
        Json::parse(percent_decoded(browser.out.substr(start, browser.out.rfind("SEEN") - start)));
    EXPECT_EQ(seen["requests"], 0);
    EXPECT_THAT(seen["saved"].get<std::string>(),
                testing::MatchesRegex("data:image/png;base64,.*\\.png"));
    return seen;
  }

  TemporaryFolder folder_;
  const std::string results_ = folder_.path("results");
};

TEST_F(Report, PlotsTheRowsOfASweep) {
  const Json output =
      store({"/dev/null", "fabric.hosts=16", "job.algorithm=ring,recursive-doubling",
             "job.size=1KiB,8MiB", "background.load=0,0.2", "repeats=7"});
  // The report opens at the last size. Choose the first, and keep the last load.
  const Json plots =
      look("const size = document.querySelectorAll('select')[1]; size.value = 0; size.onchange();")
          ["plots"];
  for (const char* algorithm : {"ring", "recursive-doubling"}) {
    const auto sorted = [&](const char* field, double load, int size) {
      std::vector<double> values;
      for (const Json& row : output["results"]) {
        if (row["algorithm"] == algorithm && row["point"]["background.load"] == load &&
            row["size_bytes"] == size)
          values.push_back(row[field]);
      }
      std::ranges::sort(values);
      return values;
    };
    const std::string name = algorithm;
    const std::vector<double> large = sorted("time_us", 0.2, 8 << 20);
    const Json& by_size = plots.at("Time by size");
    EXPECT_EQ(by_size.at(name).at(1)["x"], 8 << 20);
    EXPECT_EQ(by_size.at(name).at(1)["y"], large.at(3));
    EXPECT_EQ(by_size.at(name + " low").at(1)["y"], large.front());
    EXPECT_EQ(by_size.at(name + " high").at(1)["y"], large.back());
    EXPECT_EQ(by_size.at(name + " p99").at(1)["y"], large.back());
    EXPECT_EQ(plots.at("Bus bandwidth by size").at(name).at(0)["y"],
              sorted("busbw_GBps", 0.2, 1024).at(3));
    const Json& by_load = plots.at("Time by background.load").at(name);
    EXPECT_EQ(by_load.at(0)["y"], sorted("time_us", 0, 1024).at(3));
    EXPECT_EQ(by_load.at(1)["y"], sorted("time_us", 0.2, 1024).at(3));
  }
  EXPECT_THAT(plots["Time by size"]["tooltip"].get<std::string>(),
              HasSubstr("ring, size 1 KiB; median"));
  // Fewer steps win the short vector, on the map's lower line, and fewer bytes the long one.
  const Json& map = plots.at("Fastest algorithm by background.load and size");
  for (const int load : {0, 1}) {
    EXPECT_EQ(map.at("recursive-doubling").at(load)["y"], Json({-0.5, 0.5}));
    EXPECT_EQ(map.at("ring").at(load)["y"], Json({0.5, 1.5}));
  }
}

TEST_F(Report, ShowsOnePointAndKeepsTextAsText) {
  const std::string fault = "faults." + hostile_name;
  const std::string title = "=<!--<script><img src=x onerror=alert(1)>'\"";
  const Json row =
      store({folder_.write(title + ".yaml", "fabric.hosts: 4\njob: {size: 1MiB, algorithm: ring}"),
             fault + ".link=host1",
             "together={'" + std::string("faults.</script><script>alert(2)</script>.link") +
                 "': [host2]}",
             "faults.</script><script>alert(2)</script>.bandwidth=50G",
             fault + ".bandwidth=10G"})["results"][0];
  const Json seen = look("document.querySelector('details').open = true;");
  EXPECT_THAT(seen["text"].get<std::string>(),
              testing::AllOf(HasSubstr(title), HasSubstr("<script>alert(1)</script>")));
  const Json& plots = seen["plots"];
  EXPECT_EQ(plots.at("Time at 1 MiB").at("bars").at(0)["x"], row["time_us"]);
  EXPECT_NEAR(plots.at("Critical path at 1 MiB").at("latency").at(0)["x"],
              row["explain"]["latency_us"], 1e-3);
  EXPECT_EQ(plots["Critical path at 1 MiB"].at("lower bound").at(0)["x"],
            row["explain"]["lower_bound_us"]);
  EXPECT_EQ(plots.at("Hottest links: ring").at("bars").at(0)["x"],
            row["explain"]["hottest_links"][0]["load"]);
}

TEST_F(Report, PlotsAValidation) {
  const auto validate = [this](const std::string& last_time) {
    const std::string table =
        folder_.write("runs.csv",
                      "collective,algorithm,nodes,ranks,size_bytes,time_us\n"
                      "allreduce,ring,4,4,1000000,120\nallreduce,ring,4,4,4000000," +
                          last_time);
    return run_collsim({"validate", "/dev/null", table, "fabric.hosts=4", "fabric.topology=star",
                        "fabric.bandwidth=100Gbps", "fabric.latency=1us", "network.header=0",
                        "--output", results_})
        .status;
  };
  EXPECT_EQ(validate("600"), 0);
  EXPECT_EQ(validate("600"), 0);
  EXPECT_EQ(validate("601"), 2);
  EXPECT_EQ(run_collsim({"run", "/dev/null", "fabric.hosts=4", "job.size=8", "--output", results_})
                .status,
            2);
  const Json plots = look()["plots"];
  // Six steps of 2 us and a quarter of the vector at 12.5 GB/s.
  const std::string job = "allreduce by ring, 4 ranks on 4 nodes";
  const Json& point = plots.at("Prediction against measurement").at(job).at(1);
  EXPECT_EQ(point["x"], 600);
  EXPECT_NEAR(point["y"], 6 * (2 + 80), 1e-3);
  EXPECT_NEAR(plots.at("Error by size").at(job).at(0)["y"], (6.0 * (2 + 20) / 120) - 1, 1e-5);
}

TEST_F(Report, DrawsTheHostsOfACampaign) {
  run_collsim({"validate", "collsim:scenarios/clusters/dgx-a100.yaml",
               "collsim:scenarios/logs/pairs", "--output", results_});
  // Points at the cells of the first row in turn, and notes what the page says of each.
  const std::string point_at_cells = R"(
    const matrix = document.getElementById("matrix");
    const said = new Set();
    for (let x = 0; x < matrix.clientWidth; x += 4) {
      matrix.onmousemove({ offsetX: x, offsetY: matrix.clientWidth - 8 - 4.5 * 44 });
      said.add(matrix.title);
    }
    matrix.replaceWith([...said].join("; "));)";
  EXPECT_THAT(look(point_at_cells)["text"].get<std::string>(),
              testing::AllOf(HasSubstr("Suspect node3"), HasSubstr("node1 and node1: no run"),
                             HasSubstr("node1 and node2: ok"), HasSubstr("node1 and node3: slow")));
}

TEST_F(Report, SaysWhatIsMissingOrDidNotFinish) {
  store({"/dev/null", "fabric.hosts=4", "job.size=1MiB", "job.algorithm=ring,tree",
         "faults.0.link=host1", "faults.0.at=0,1us,2us,1s,2s,3s", "--shard=0/2"});
  EXPECT_THAT(look()["text"].get<std::string>(),
              testing::AllOf(HasSubstr("6 of 12 runs are missing"), HasSubstr("1 of 1 aborted")));
}

}  // namespace
}  // namespace collsim
