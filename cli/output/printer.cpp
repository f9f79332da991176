#include "cli/output/printer.hpp"

#include "common/results/algorithm_labels.hpp"

namespace collsim {
namespace {

class LabellingPrinter final : public Printer {
 public:
  LabellingPrinter(const Scenario& scenario, std::unique_ptr<Printer> printer)
      : labels_(scenario), printer_(std::move(printer)) {}

  void print(const Result& result) override {
    Result shown = result;
    shown.row = labels_.in(std::move(shown.row));
    printer_->print(shown);
  }
  void finish() override { printer_->finish(); }

 private:
  AlgorithmLabels labels_;
  std::unique_ptr<Printer> printer_;
};

}  // namespace

const Parameter<std::string> format_flag{
    {.key = "--format",
     .kind = Kind::name,
     .help = "How to print the results.",
     .fallback = "table",
     .options = fixed_options({{"table", ""}, {"csv", ""}, {"json", ""}})}};

const Parameter<std::string> rows_flag{
    {.key = "--rows",
     .kind = Kind::name,
     .help = "A row for each repeat, or their summary: median, p99 and confidence interval.",
     .when_absent = "the summary in a table, each in CSV, and both in JSON",
     .options = fixed_options({{"each", ""}, {"summary", ""}})}};
const Parameter<bool> explain_flag{
    {.key = "--explain",
     .kind = Kind::flag,
     .help = "Splits each time by cause, and compares it with the fabric's lower bound.",
     .fallback = "false"}};

std::unique_ptr<Printer> make_printer(const Settings& flags, const Scenario& scenario,
                                      const TableExtras& extras) {
  const std::string format = flags[format_flag];
  const std::optional<std::string> rows = flags.find(rows_flag);
  const Contents contents{
      .rows = rows != "summary",
      .summaries = rows ? rows == "summary" : format != "csv" && has_repeats(scenario),
      .explanations = flags[explain_flag]};
  std::unique_ptr<Printer> printer;
  if (format == "csv") printer = make_csv_printer(scenario, contents);
  if (format == "json") printer = make_json_printer(scenario, contents);
  if (!printer) printer = make_table_printer(scenario, extras, contents);
  return std::make_unique<LabellingPrinter>(scenario, std::move(printer));
}

}  // namespace collsim
