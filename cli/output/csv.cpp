#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "cli/output/printer.hpp"
#include "common/text.hpp"

namespace collsim {
namespace {

class CsvPrinter final : public Printer {
 public:
  CsvPrinter(const Scenario& scenario, Contents contents, std::FILE* out)
      : scenario_(&scenario), contents_(contents), out_(out) {
    Result blank;
    for (const Axis& axis : scenario.axes()) blank.row.point.emplace_back(axis.key, false);
    fmt::print(
        out_, "{}\n",
        csv_header(line_of(blank, contents.summaries ? cells_of(Summary{}) : cells_of(blank.row))));
  }

  void print(const Result& result) override {
    if (!contents_.summaries) {
      fmt::print(out_, "{}\n", csv_line(line_of(result, cells_of(result.row))));
      return;
    }
    repeats_.add(result);
    if (!is_last_repeat(*scenario_, result.row)) return;
    const Summary summary = repeats_.take();
    fmt::print(out_, "{}\n", csv_line(line_of(summary.typical, cells_of(summary))));
  }

 private:
  Cells line_of(const Result& result, Cells cells) const {
    cells.insert(cells.begin(), result.row.point.begin(), result.row.point.end());
    if (contents_.explanations)
      std::ranges::move(cells_of(result.explanation), std::back_inserter(cells));
    return cells;
  }

  const Scenario* scenario_;
  Contents contents_;
  std::FILE* out_;
  Repeats repeats_;
};

}  // namespace

std::string csv_text(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

std::string csv_header(const Cells& cells) {
  std::vector<std::string> names;
  for (const auto& [name, value] : cells) names.push_back(csv_text(name));
  return join(names, ",");
}

std::string csv_line(const Cells& cells) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : cells) {
    const std::string text = value ? to_text(*value) : "";
    texts.push_back(value && std::holds_alternative<std::string>(*value) ? csv_text(text) : text);
  }
  return join(texts, ",");
}

std::unique_ptr<Printer> make_csv_printer(const Scenario& scenario, Contents contents,
                                          std::FILE* out) {
  return std::make_unique<CsvPrinter>(scenario, contents, out);
}

}  // namespace collsim
