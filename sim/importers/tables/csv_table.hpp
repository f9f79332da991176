#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace collsim {

/// Cells are trimmed.
struct CsvRecord {
  /// The cells as keys: in lower case, with _ for a space or a dash, and without round brackets.
  std::vector<std::string> names() const;
  std::size_t filled_cells() const;

  int line = 0;
  std::vector<std::string> cells;
};

/// Finds cells by their column. Its InputErrors name the file and line.
class CsvHeader {
 public:
  CsvHeader(std::string file, const CsvRecord& header);

  const std::vector<std::string>& names() const { return names_; }
  bool has(std::string_view name) const;
  /// Empty if the header or the record lacks the column.
  std::string cell(const CsvRecord& record, std::string_view name) const;
  void refuse_surplus_cells(const CsvRecord& record) const;

 private:
  std::string file_;
  std::vector<std::string> names_;
};

struct CsvTable {
  /// Tries what spreadsheets put between cells, until a header shows in the first MiB. Lines
  /// above it, and lines that start with #, are left out.
  static std::optional<CsvTable> find(const std::string& text,
                                      bool (*is_header)(const CsvRecord& record));

  /// As the column's cells show it. 0 if they all could as well have a mark between thousands.
  char decimal_mark(const CsvHeader& header, std::string_view column) const;

  char separator = ',';
  std::vector<CsvRecord> records;  ///< the header first
};

/// Empty, or what people and their tools write for a missing value, such as n/a or NaN.
bool is_missing(std::string_view cell);

/// Swaps the marks so that the decimal one is a point. Any other becomes a comma, which no number
/// parser accepts.
std::string with_decimal_point(std::string cell, char decimal_mark);

/// Whether a cell such as 1.000 could mean a thousand in this column.
enum class Thousands : std::uint8_t { possible, impossible };

/// `value` is what the cell reads as. Throws an InputError unless it is whole, from 0 to `most`,
/// and cannot be misread.
std::int64_t whole_number(std::string_view cell, long double value, double most,
                          Thousands thousands);

}  // namespace collsim
