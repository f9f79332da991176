#include "study/report/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <unordered_map>

#include "common/input/text_file.hpp"
#include "common/results/algorithm_labels.hpp"
#include "common/results/json.hpp"
#include "study/report/assets.hpp"
#include "study/store/files.hpp"
#include "study/store/result_folder.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

/// Without a `<`, no text can end the script element or open a comment in it.
std::string for_script(const Json& json) {
  std::string text;
  for (const char letter : json_text(json)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

Json or_null(const Row::Real& number) {
  return number ? Json(*number) : Json();
}

/// Writes a sweep's data as sweep_data.js reads it. A summary is a list, and a text the index of
/// its one copy, so that a large sweep stays small.
class SweepData {
 public:
  explicit SweepData(ResultFolder& folder)
      : folder_(&folder), labels_(folder.manifest().scenario) {}

  void write(std::FILE* out) {
    const Manifest& manifest = folder_->manifest();
    fmt::print(out, "{{\"summaries\":[");
    Repeats repeats;
    std::size_t first_of_group = 0;
    for (std::size_t row = 0; row < manifest.rows; ++row) {
      if (!folder_->has(row)) continue;
      const Result result = folder_->get(row);
      const std::size_t first = row - result.row.repeat.value_or(0);
      if (std::exchange(first_of_group, first) != first && !repeats.empty()) {
        fmt::print(out, "{},\n", for_script(list_of(repeats.take())));
      }
      repeats.add(result);
    }
    const Summary last = repeats.take();
    fmt::print(out, "{}],\n", for_script(list_of(last)));

    Json rest{{"title", manifest.title},
              {"overview", manifest.overview},
              {"scenario", manifest.scenario_text},
              {"rows", manifest.rows},
              {"stored", folder_->stored_rows()},
              {"keys", Json::array()},
              {"texts", texts_}};
    for (const auto& [key, value] : last.typical.row.point) rest["keys"].push_back(key);
    for (const auto& [field, words] : Explanation::names) rest["parts"].push_back(words);
    fmt::print(out, "{}", for_script(rest).substr(1));
  }

 private:
  std::size_t index_of(const std::string& text) {
    const auto [entry, is_new] = indices_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }

  Json list_of(const Explanation& explanation) {
    Json parts = Json::array();
    for (const double us : explanation.parts_us) parts.push_back(rounded_to_digits(us, 6));
    Json links = Json::array();
    for (const LinkUse& link : explanation.links) {
      links.push_back({index_of(link.name), link.load});
      if (!link.peak_queue_bytes || !link.drops) continue;
      links.back().push_back(*link.peak_queue_bytes);
      links.back().push_back(*link.drops);
    }
    return {parts, explanation.lower_bound_us, index_of(explanation.bound_by), links};
  }

  static Json counters_of(const Row& row) {
    if (!row.drops && !row.slowdown) return Json::array();
    const auto count = [](const Row::Whole& number) { return number ? Json(*number) : Json(); };
    return {count(row.drops), count(row.pauses), count(row.ecn_marks), or_null(row.slowdown)};
  }

  Json list_of(const Summary& summary) {
    const Row& row = summary.typical.row;
    Json point = Json::array();
    for (const auto& [key, value] : row.point) point.push_back(index_of(to_text(value)));
    Json times = Json::array({or_null(summary.median_us)});
    if (summary.repeats > 1) {
      for (const Row::Real& time : {summary.p99_us, summary.ci_low_us, summary.ci_high_us,
                                    summary.min_us, summary.max_us}) {
        times.push_back(or_null(time));
      }
    }
    std::string mark = row.ecmp_draw && summary.repeats == 1 ? "; one ECMP draw" : "";
    if (const std::string doubt = doubt_text(row); !doubt.empty()) mark += "; " + doubt;
    return {
        point,
        index_of(labels_.of(row.algorithm)),
        row.size_bytes.value_or(0),
        row.ranks.value_or(0),
        {summary.repeats, summary.ok, summary.aborted, summary.failed},
        times,
        or_null(summary.busbw),
        index_of(row.status == status::ok ? row.bottleneck + mark : row.status + ": " + row.reason),
        summary.typical.explanation ? list_of(*summary.typical.explanation) : Json(),
        counters_of(row)};
  }

  ResultFolder* folder_;
  AlgorithmLabels labels_;
  std::vector<std::string> texts_;
  std::unordered_map<std::string, std::size_t> indices_;
};

Json validation_data(const fs::path& file) {
  const Json json = Json::parse(InputFile{file, 1024}.bytes(), nullptr, false);
  if (!json.is_object() || json.value("version", Json()) != 1 ||
      !json.value("points", Json()).is_array()) {
    throw InputError(file.string(),
                     "is damaged, or not of format version 1; repeat `collsim validate --output`");
  }
  return {{"title", json.value("title", Json("Validation"))}, {"validation", json}};
}

fs::path write_page(const fs::path& folder, const std::function<void(std::FILE*)>& write_data,
                    std::vector<std::string_view> scripts) {
  scripts.insert(scripts.begin(), {assets::chart_min_js, assets::plots_js});
  fs::path file = folder / "report.html";
  write_whole_file(file, [&](std::FILE* out) {
    std::string_view page = assets::page_html;
    const auto print_up_to = [&](std::string_view mark) {
      fmt::print(out, "{}", page.substr(0, page.find(mark)));
      page.remove_prefix(page.find(mark) + mark.size());
    };
    print_up_to("{{data}}");
    write_data(out);
    print_up_to("{{scripts}}");
    for (const std::string_view script : scripts) {
      // Developer tools would ask for the source map.
      fmt::print(out, "<script>\n{}</script>\n",
                 script.substr(0, script.find("//# sourceMappingURL")));
    }
    fmt::print(out, "{}", page);
  });
  return file;
}

}  // namespace

fs::path write_report(const fs::path& folder, const Warn& warn) {
  if (assets::chart_min_js.empty()) {
    throw RunError(
        "this collsim was built without Chart.js; install libjs-chart.js, or set "
        "COLLSIM_CHART_JS_DIR for CMake, and build again");
  }
  if (std::error_code error; fs::exists(folder / Manifest::validation_name, error)) {
    const std::string data = for_script(validation_data(folder / Manifest::validation_name));
    return write_page(folder, [&data](std::FILE* out) { fmt::print(out, "{}", data); },
                      {assets::health_page_js, assets::validation_page_js});
  }
  ResultFolder results(Manifest::read(folder), warn);
  const std::size_t rows = results.manifest().rows;
  if (results.stored_rows() == 0) {
    throw InputError(
        fmt::format("'{}' holds no finished row yet; let the run go on", folder.string()));
  }
  if (results.stored_rows() < rows && warn) {
    warn(fmt::format("{} of {} rows are missing; `collsim gather` names their shards",
                     rows - results.stored_rows(), rows));
  }
  return write_page(folder, [&results](std::FILE* out) { SweepData(results).write(out); },
                    {assets::sweep_data_js, assets::sweep_page_js});
}

}  // namespace collsim
