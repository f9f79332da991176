#include <fmt/format.h>

#include "algorithms/algorithm.hpp"
#include "cli/native/native_scenario.hpp"
#include "cli/native/ranks.hpp"
#include "cli/output/printer.hpp"
#include "native/harness/testbed.hpp"
#include "native/harness/world.hpp"

namespace collsim::run_command {
namespace {

using native::World;

Declaration switch_flag(std::string key, std::string help) {
  return {.key = std::move(key), .kind = Kind::flag, .help = std::move(help), .fallback = "false"};
}

const Parameter<bool> in_place{switch_flag("--in-place", "The input lies in the output's buffer.")};
const Parameter<bool> no_passes{switch_flag("--no-passes", "Replays plans as they were recorded.")};
const Parameter<bool> tuned{switch_flag(
    "--tuned",
    "`auto` is what the library picks for itself, which cuts long vectors into slices.")};

const Parameter<std::string> output{
    {.key = "--output", .help = "Also writes the rows to measurements.csv in this folder."}};

TableExtras table_extras(const Scenario& scenario, const native::Testbed& testbed,
                         const Settings& flags) {
  const Settings point = scenario.point(0);
  TableExtras extras{{fmt::format("{} of {} for real: {} ranks on {}, {} memory{}",
                                  point.text_of("job.collective"), point.text_of("job.type"),
                                  testbed.ranks(), counted(testbed.nodes(), "node"),
                                  flags[memory_flag], flags[in_place] ? ", in place" : "")},
                     {"min_us", "max_us", "stddev_us", "wrong"}};
  for (std::size_t index = 0; index < scenario.point_count(); ++index) {
    if (!ArrivalPattern(scenario.point(index)).has_skew()) continue;
    extras.fields.insert(extras.fields.begin(), "after_last_arrival_us");
    break;
  }
  return extras;
}

class Run {
 public:
  Run(const NativeScenario& input, const Settings& flags)
      : input_(&input),
        flags_(&flags),
        manner_{choose_memory(flags), flags[in_place], flags[tuned]} {
    World::together([this] { open_file(); });
  }

  int run() {
    for (std::size_t index = 0; index < input_->scenario.point_count(); ++index) {
      run_point(index);
    }
    if (printer_) printer_->finish();
    if (copy_) copy_->finish();
    return status_;
  }

 private:
  /// Measurements cannot be repeated, so earlier ones are never overwritten.
  void open_file() {
    const std::optional<std::string> folder = flags_->find(output);
    if (!folder || World::rank() != 0) return;
    std::error_code reported_below;
    std::filesystem::create_directories(*folder, reported_below);
    const std::string path = *folder + "/measurements.csv";
    file_.reset(std::fopen(path.c_str(), "wx"));
    if (!file_) {
      flags_->refuse(output, fmt::format("cannot create '{}': {}; name another folder", path,
                                         std::generic_category().message(errno)));
    }
    copy_ = make_csv_printer(input_->scenario, {}, file_.get());
  }

  void run_point(std::size_t index) {
    const Settings point = input_->scenario.point(index);
    native::Options options = options_in(*flags_);
    options.run_passes = !(*flags_)[no_passes];
    options.host = host_costs_in(point);
    native::Testbed testbed(options, manner_);
    if (World::rank() == 0 && !printer_) begin_output(testbed);
    const ArrivalPattern arrival(point);
    for (const Assignment& algorithm : input_->scenario.list(keys::algorithm, point)) {
      for (const Assignment& size : input_->sizes_at(point)) {
        for (int repeat = 0; repeat < point[keys::repeats]; ++repeat) {
          Job job = make_job(point, std::get<Bytes>(size.value));
          job.seed = seed_of(point, repeat);
          const auto measure = [&](const std::string& name) {
            return testbed.run(name, job, native::reduction_in(point), arrival);
          };
          Row row = measure(std::get<std::string>(algorithm.value));
          // A GPU preset's default is NCCL, which needs device memory and has to be installed.
          if (algorithm.origin.empty() && row.status == status::inapplicable) {
            row = measure(keys::algorithm.fallback);
          }
          row.repeat = repeat;
          row.point = input_->scenario.swept_values(index);
          if (printer_) print(row);
        }
      }
    }
  }

  void begin_output(const native::Testbed& testbed) {
    for (const std::string& warning : input_->warnings(testbed.ranks())) warn(warning);
    if (testbed.crowded()) warn("there are more ranks than processors, so the times say little");
    printer_ =
        make_printer(*flags_, input_->scenario, table_extras(input_->scenario, testbed, *flags_));
  }

  void print(const Row& row) {
    printer_->print({row});
    if (copy_) copy_->print({row});
    if (std::fflush(nullptr) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    }
    if (row.status != status::failed) return;
    fmt::print(stderr, "error: {} failed: {}\n", row.algorithm, row.reason);
    status_ = 1;
  }

  const NativeScenario* input_;
  const Settings* flags_;
  native::Manner manner_;
  std::unique_ptr<Printer> printer_;  ///< on rank 0
  std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })> file_;
  std::unique_ptr<Printer> copy_;  ///< into that file
  int status_ = 0;
};

int run(const Arguments& arguments) {
  std::unique_ptr<NativeScenario> input;
  World::together(
      [&] { input = std::make_unique<NativeScenario>(arguments.subject, arguments.rest); });
  return Run(*input, arguments.flags).run();
}

const Registered<Command> command{
    {.name = "run",
     .help = "Runs a scenario's job on the ranks that mpirun started, and checks its results.",
     .example = "scenarios/native.yaml job.algorithm=ring,mpi job.size=1MiB",
     .subject = {"SCENARIO", "A YAML file.", true},
     .rest = {"OVERRIDES", "key=value, with a dotted key. Commas make it a sweep."},
     .flags = {&format_flag, &rows_flag, &output, &memory_flag, &ranks_per_node_flag, &in_place,
               &tuned, &no_passes, &gpu_aware_flag},
     .run = [](const Arguments& arguments) { return as_one_job(run, arguments); }}};

}  // namespace
}  // namespace collsim::run_command
