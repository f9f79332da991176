// The default output, laid out like nccl-tests'.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "cli/output/printer.hpp"
#include "common/job/keys.hpp"
#include "common/results/algorithm_labels.hpp"

namespace collsim {
namespace {

struct Column {
  std::string title;
  std::string unit;
  std::size_t width = 0;
  std::function<std::string(const Row&)> cell;
};

std::size_t widest(const std::vector<Assignment>& values) {
  std::size_t width = 0;
  for (const Assignment& each : values) width = std::max(width, to_text(each.value).size());
  return width;
}

std::string rounded(const Row::Real& value) {
  if (!value) return "-";
  // Slow links would otherwise show as 0.00.
  return *value > 0 && *value < 0.1 ? fmt::format("{:.2g}", *value) : fmt::format("{:.2f}", *value);
}

Column field_column(std::string_view name, std::string title, std::string unit, std::size_t width) {
  const RowField& field = *std::ranges::find(row_fields(), name, &RowField::name);
  return {std::move(title), std::move(unit), width, [&field](const Row& row) {
            if (const auto* real = std::get_if<Row::Real Row::*>(&field.member)) {
              return rounded(row.**real);
            }
            const std::string text = field.text_in(row);
            return text.empty() ? "-" : text;
          }};
}

void print_explanation(const Explanation& explanation, double total_us) {
  for (std::size_t part = 0; part < Explanation::names.size(); ++part) {
    const double us = explanation.parts_us[part];
    if (us == 0) continue;
    const double share = us / total_us;
    fmt::print("#     {:<23}{:>12} us {:>5.1f}%  {}\n", Explanation::names[part].words, rounded(us),
               100 * share, std::string(std::lround(30 * share), '*'));
  }
  if (const double bound = explanation.lower_bound_us; bound > 0) {
    fmt::print("#     {:<23}{:>12} us, set by {}; {} us is {:.2f} times that\n", "lower bound",
               rounded(bound), explanation.bound_by, rounded(total_us), total_us / bound);
  }
  const std::vector<LinkUse>& links = explanation.links;
  if (!links.empty()) {
    fmt::print("#     busiest link: {}, {:.0f}% filled by the job\n", links[0].name,
               100 * links[0].load);
    if (const LinkUse worst = std::ranges::max(links, {}, &LinkUse::drops); worst.drops > 0) {
      fmt::print("#     most drops: {}, {} packets\n", worst.name, worst.drops.value_or(0));
    }
  }
  fmt::print("#\n");
}

void print_operations(const Row& row) {
  std::size_t width = 0;
  for (const OperationShare& each : row.operations) width = std::max(width, each.name.size());
  for (const OperationShare& each : row.operations) {
    fmt::print("#     {:<{}} {:>5.1f}% of the step: {} us exposed of {}, in {} x {} by {}\n",
               each.name, width, 100 * each.share, rounded(each.exposed_us), rounded(each.busy_us),
               each.calls, each.collective, each.selected);
  }
}

Column extra_column(const std::string& name) {
  if (name == "after_last_arrival_us") return field_column(name, "after last", "(us)", 0);
  if (name == "waiting_us") {
    // What rounding leaves over would otherwise show with all its digits.
    return {"waiting", "(us)", 10, [](const Row& row) {
              return row.waiting_us ? fmt::format("{:.2f}", *row.waiting_us) : "-";
            }};
  }
  if (name == "mfu") {
    return {"MFU", "(%)", 5,
            [](const Row& row) { return row.mfu ? fmt::format("{:.1f}", 100 * *row.mfu) : "-"; }};
  }
  if (name == "tokens_per_s") {
    return {"tokens", "(1/s)", 8, [](const Row& row) {
              return row.tokens_per_s ? fmt::format("{:.0f}", *row.tokens_per_s) : "-";
            }};
  }
  if (name == "peak_memory_bytes") {
    return {"memory", "(GiB)", 0, [](const Row& row) {
              return row.peak_memory_bytes
                         ? fmt::format("{:.1f}", Bytes{*row.peak_memory_bytes}.real() / (1 << 30))
                         : "-";
            }};
  }
  if (name == "background_load") return field_column(name, "neighbours", "(load)", 0);
  if (name.ends_with("_us")) return field_column(name, name.substr(0, name.size() - 3), "(us)", 10);
  return field_column(name, name, "", 7);
}

class TablePrinter final : public Printer {
 public:
  TablePrinter(const Scenario& scenario, const TableExtras& extras, Contents contents)
      : scenario_(&scenario), contents_(contents) {
    for (const Axis& axis : scenario.axes()) {
      columns_.push_back(
          {axis.key, "", widest(axis.values),
           [index = columns_.size()](const Row& row) { return to_text(row.point[index].second); }});
    }
    // A workload or a trace has no one size, and so no bandwidth.
    const bool has_size = is_one_collective(scenario.point(0));
    if (has_size) columns_.push_back(field_column("size_bytes", "size", "(B)", 11));
    std::vector<Assignment> algorithms = scenario.list(*find_scenario_key("job.algorithm"));
    for (const AlgorithmLabels labels(scenario); Assignment & each : algorithms) {
      each.value = labels.of(to_text(each.value));
    }
    columns_.push_back(field_column("algorithm", "algorithm", "", widest(algorithms)));
    if (contents.summaries) {
      add_summary_column("median", "(us)", 10, &Summary::median_us);
      add_summary_column("95% from", "(us)", 10, &Summary::ci_low_us);
      add_summary_column("to", "(us)", 10, &Summary::ci_high_us);
      add_summary_column("p99", "(us)", 10, &Summary::p99_us);
      if (has_size) add_summary_column("algbw", "(GB/s)", 7, &Summary::algbw);
      if (has_size) add_summary_column("busbw", "(GB/s)", 7, &Summary::busbw);
    } else {
      if (has_repeats(scenario)) columns_.push_back(field_column("repeat", "repeat", "", 0));
      columns_.push_back(field_column("time_us", "time", "(us)", 10));
      if (has_size) columns_.push_back(field_column("algbw_GBps", "algbw", "(GB/s)", 7));
      if (has_size) columns_.push_back(field_column("busbw_GBps", "busbw", "(GB/s)", 7));
    }
    for (const std::string& name : extras.fields) columns_.push_back(extra_column(name));

    for (const std::string& line : extras.heading) fmt::print("# {}\n", line);
    if (contents.summaries) {
      fmt::print(
          "# {:<11} {}; columns after {} are from the one nearest the median\n", "repeats",
          scenario.fixed().given(keys::repeats) ? scenario.fixed().text_of("repeats") : "all",
          has_size ? "busbw" : "p99");
    }
    fmt::print("#\n");
    print_line('#', [](const Column& column) { return column.title; }, "bottleneck");
    print_line('#', [](const Column& column) { return column.unit; }, "");
  }

  void print(const Result& result) override {
    if (!contents_.summaries) {
      print_result(result, "");
      return;
    }
    repeats_.add(result);
    if (!is_last_repeat(*scenario_, result.row)) return;
    summary_ = repeats_.take();
    std::string setbacks;
    for (const auto& [count, word] : {std::pair(summary_.aborted, status::aborted),
                                      std::pair(summary_.failed, status::failed)}) {
      if (count > 0) setbacks += fmt::format("{} of {} {}; ", count, summary_.repeats, word);
    }
    print_result(summary_.typical, setbacks);
  }

  void finish() override {
    if (has_single_draws_) {
      fmt::print(
          "#\n# One ECMP draw: another seed hashes flows to other paths. repeats=20 shows the "
          "spread.\n");
    }
    if (messages_to_settle_ > 0) {
      fmt::print(
          "#\n# Doubt: contention is only estimated, and the time can be off by about twice that "
          "share.\n"
          "# Simulating it takes workload.most_messages={} or more, at about a second a million.\n",
          messages_to_settle_);
    }
  }

 private:
  void add_summary_column(std::string title, std::string unit, std::size_t width,
                          Row::Real Summary::* member) {
    columns_.push_back(
        {std::move(title), std::move(unit), width,
         [this, member](const Row& /*typical*/) { return rounded(summary_.*member); }});
  }

  void print_result(const Result& result, std::string words) {
    const Row& row = result.row;
    words += row.status == status::ok ? row.bottleneck : row.status + ": " + row.reason;
    if (!row.selected.empty() && row.selected != row.algorithm) {
      words += fmt::format("{}ran {}", words.empty() ? "" : "; ", row.selected);
    }
    if (row.status == status::ok && !row.to_fit.empty()) words += "; to fit: " + row.to_fit;
    if (row.ecmp_draw && !has_repeats(*scenario_)) {
      words += "; one ECMP draw";
      has_single_draws_ = true;
    }
    if (const std::string doubt = doubt_text(row); !doubt.empty()) {
      words += "; " + doubt;
      messages_to_settle_ = std::max(messages_to_settle_, row.messages_to_settle.value_or(0));
    }
    print_line(' ', [&row](const Column& column) { return column.cell(row); }, words);
    print_operations(row);
    if (contents_.explanations && result.explanation) {
      print_explanation(*result.explanation, row.time_us.value_or(0));
    }
  }

  void print_line(char mark, const std::function<std::string(const Column&)>& text_of,
                  const std::string& last) const {
    std::string line(1, mark);
    for (const Column& column : columns_) {
      line += fmt::format(" {:>{}} ", text_of(column), std::max(column.width, column.title.size()));
    }
    line += " " + last;
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }

  const Scenario* scenario_;
  Contents contents_;
  std::vector<Column> columns_;
  Repeats repeats_;
  Summary summary_;
  bool has_single_draws_ = false;
  /// The most of any doubtful row.
  std::int64_t messages_to_settle_ = 0;
};

}  // namespace

std::unique_ptr<Printer> make_table_printer(const Scenario& scenario, const TableExtras& extras,
                                            Contents contents) {
  return std::make_unique<TablePrinter>(scenario, extras, contents);
}

}  // namespace collsim
