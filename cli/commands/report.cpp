#include "study/report/report.hpp"

#include <fmt/format.h>

#include "cli/program/command.hpp"

namespace collsim::report_command {
namespace {

int run(const Arguments& arguments) {
  fmt::print("{}\n", write_report(arguments.subject, warn).string());
  return 0;
}

const Registered<Command> command{
    {.name = "report",
     .help = "Writes DIR/report.html, one file with the plots of stored results.",
     .example = "results",
     .subject = {"DIR", "A folder given to --output of run, slurm, tune or validate.", true},
     .run = run}};

}  // namespace
}  // namespace collsim::report_command
