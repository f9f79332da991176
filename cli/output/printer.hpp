#pragma once

#include <cstdio>
#include <memory>

#include "common/results/summary.hpp"

namespace collsim {

/// Writes rows to standard output as they come.
class Printer {
 public:
  Printer() = default;
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

  virtual void print(const Result& result) = 0;
  void print(const Row& row) { print(Result{row}); }
  virtual void finish() {}
};

/// What the table shows beyond sizes, times and bandwidths. CSV and JSON have every field.
struct TableExtras {
  std::vector<std::string> heading;
  std::vector<std::string> fields;
};

/// What a printer shows. Tables and CSV have room for either rows or summaries.
struct Contents {
  bool rows = true;
  bool summaries = false;
  bool explanations = false;
};

/// `--format`, `--rows` and `--explain`.
extern const Parameter<std::string> format_flag;
extern const Parameter<std::string> rows_flag;
extern const Parameter<bool> explain_flag;

/// The scenario must outlive the printer.
std::unique_ptr<Printer> make_printer(const Settings& flags, const Scenario& scenario,
                                      const TableExtras& extras);

std::unique_ptr<Printer> make_table_printer(const Scenario& scenario, const TableExtras& extras,
                                            Contents contents);
std::unique_ptr<Printer> make_csv_printer(const Scenario& scenario, Contents contents,
                                          std::FILE* out = stdout);
std::unique_ptr<Printer> make_json_printer(const Scenario& scenario, Contents contents);

}  // namespace collsim
