#include "common/results/csv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/output/printer.hpp"

namespace collsim {
namespace {

class CsvPrinter final : public Printer {
 public:
  CsvPrinter(const Scenario& scenario, Contents contents, std::FILE* out)
      : scenario_(&scenario), contents_(contents), out_(out) {
    const Cells blank = contents.summaries ? cells_of(Summary{}) : cells_of(Row{});
    fmt::print(out_, "{}\n", csv_header(scenario, with_explanation({}, blank)));
  }

  void print(const Result& result) override {
    if (!contents_.summaries) {
      print_line(result, cells_of(result.row));
      return;
    }
    repeats_.add(result);
    if (!is_last_repeat(*scenario_, result.row)) return;
    const Summary summary = repeats_.take();
    print_line(summary.typical, cells_of(summary));
  }

 private:
  Cells with_explanation(const Result& result, Cells cells) const {
    if (contents_.explanations)
      std::ranges::move(cells_of(result.explanation), std::back_inserter(cells));
    return cells;
  }

  void print_line(const Result& result, Cells cells) const {
    fmt::print(out_, "{}\n", csv_line(result.row, with_explanation(result, std::move(cells))));
  }

  const Scenario* scenario_;
  Contents contents_;
  std::FILE* out_;
  Repeats repeats_;
};

}  // namespace

std::unique_ptr<Printer> make_csv_printer(const Scenario& scenario, Contents contents,
                                          std::FILE* out) {
  return std::make_unique<CsvPrinter>(scenario, contents, out);
}

}  // namespace collsim
