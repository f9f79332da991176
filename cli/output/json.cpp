#include "common/results/json.hpp"

#include <fmt/format.h>

#include <utility>

#include "cli/output/printer.hpp"
#include "common/base/spool.hpp"

namespace collsim {
namespace {

class JsonPrinter final : public Printer {
 public:
  JsonPrinter(const Scenario& scenario, Contents contents)
      : scenario_(&scenario), contents_(contents) {
    fmt::print("{{\"version\": {},\n\"scenario\": {}{}", Row::format_version,
               scenario_text(scenario), contents.rows ? ",\n\"results\": [" : "");
  }

  void print(const Result& result) override {
    if (contents_.rows) {
      fmt::print("{}\n{}", std::exchange(separator_, ","),
                 result_text(result, cells_of(result.row), contents_.explanations));
    }
    if (!contents_.summaries) return;
    repeats_.add(result);
    if (!is_last_repeat(*scenario_, result.row)) return;
    const Summary summary = repeats_.take();
    summaries_.push_back(
        spool_.put(result_text(summary.typical, cells_of(summary), contents_.explanations)));
  }

  void finish() override {
    if (contents_.rows) fmt::print("\n]");
    if (contents_.summaries) {
      fmt::print(",\n\"summaries\": [");
      separator_ = "";
      for (const Spool::Place place : summaries_) {
        fmt::print("{}\n{}", std::exchange(separator_, ","), spool_.get(place));
      }
      fmt::print("\n]");
    }
    fmt::print("}}\n");
  }

 private:
  const Scenario* scenario_;
  Contents contents_;
  const char* separator_ = "";
  Repeats repeats_;
  Spool spool_;
  std::vector<Spool::Place> summaries_;
};

}  // namespace

std::unique_ptr<Printer> make_json_printer(const Scenario& scenario, Contents contents) {
  return std::make_unique<JsonPrinter>(scenario, contents);
}

}  // namespace collsim
