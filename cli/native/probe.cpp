#include "native/harness/probe.hpp"

#include <fmt/format.h>

#include "cli/native/ranks.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "native/harness/world.hpp"

namespace collsim::probe_command {
namespace {

using native::Figure;

const Parameter<Bytes> size{{.key = "--size",
                             .kind = Kind::size,
                             .help = "Of the messages and vectors that give the rates.",
                             .when_absent = "1MiB on the host, 256MiB on a GPU",
                             .min = "4KiB",
                             .max = "1GiB"}};

/// As a plain number and its unit.
std::pair<double, std::string_view> in_plain_units(const Value& value) {
  if (const auto* time = std::get_if<Time>(&value)) return {time->us(), "us"};
  if (const auto* rate = std::get_if<Rate>(&value)) return {rate->bytes_per_second / 1e9, "GB/s"};
  return {std::get<double>(value), ""};
}

/// A scenario that others can extend. What no key takes is a comment.
void print_profile(const std::vector<Figure>& figures, native::Memory memory) {
  fmt::print("# Measured by collsim-native probe.\nhost:\n");
  if (memory == native::Memory::cuda) fmt::print("  # Add `gpu:` with this GPU's generation.\n");
  for (const Figure& figure : figures) {
    const auto [number, unit] = in_plain_units(figure.value);
    const std::string name =
        figure.key.empty() ? "# " + figure.name : figure.key.substr(figure.key.find('.') + 1);
    fmt::print("  {:<34} # {}.\n", fmt::format("{}: {:.3g}{}", name, number, unit), figure.help);
  }
}

void print_figures(const std::vector<Figure>& figures, const std::string& format) {
  std::vector<Record> records;
  for (const Figure& figure : figures) {
    const auto [number, unit] = in_plain_units(figure.value);
    records.push_back({{"name", figure.name},
                       {"value", rounded_to_digits(number, 3)},
                       {"unit", std::string(unit)},
                       {"key", figure.key}});
  }
  print_records(format, {}, "figures", records);
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const native::Memory memory = choose_memory(flags);
  const Bytes usual{memory == native::Memory::cuda ? 256 << 20 : 1 << 20};
  const std::vector<Figure> figures =
      native::probe(options_in(flags), memory, flags.find(size).value_or(usual));
  if (native::World::rank() != 0) return 0;
  if (!figures.front().name.ends_with("one_way")) warn("messages need two ranks; use mpirun -n 2");
  if (flags[format_flag] == "table") {
    print_profile(figures, memory);
  } else {
    print_figures(figures, flags[format_flag]);
  }
  return 0;
}

const Registered<Command> command{
    {.name = "probe",
     .help = "Measures latency, bandwidth, message rate, reductions and launches, as a profile.",
     .example = "> profile.yaml",
     .flags = {&format_flag, &memory_flag, &ranks_per_node_flag, &size, &gpu_aware_flag},
     .run = [](const Arguments& arguments) { return as_one_job(run, arguments); }}};

}  // namespace
}  // namespace collsim::probe_command
