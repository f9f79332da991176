#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "cli/commands/output_file.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/program/command.hpp"
#include "cli/program/spawn.hpp"
#include "common/scenario.hpp"
#include "models/hosts/host_on_fabric.hpp"
#include "sim/simgrid/platform_export.hpp"
#include "sim/simgrid/platform_file.hpp"
#include "study/store/files.hpp"
#include "study/store/stored_inputs.hpp"
#include "topologies/files/fabric_file.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim::fabric_command {
namespace {

namespace fs = std::filesystem;

const Parameter<std::string> picture_file{
    {.key = "--draw",
     .help = "Draws the fabric into this file: .svg, .png or .pdf through Graphviz, or .dot."}};
const Parameter<std::string> export_file{
    {.key = "--export",
     .help = "Writes the fabric to this file: as YAML for fabric.file, or to a .xml file as a "
             "SimGrid platform."}};
const Parameter<std::string> host_to_draw{
    {.key = "--inside",
     .help = "With --draw: draws this host's GPUs, NVLinks, PCIe links and NICs instead. Give its "
             "name or number."}};
const Parameter<bool> lists_hosts{{.key = "--hosts",
                                   .kind = Kind::flag,
                                   .help = "Lists each host's number, name and leaves instead.",
                                   .fallback = "false"}};

/// Graphviz takes minutes to lay out more.
constexpr std::size_t most_lines_to_lay_out = 3000;
constexpr std::size_t most_oddities_in_a_table = 30;

Scenario scenario_of(const Arguments& arguments) {
  const bool is_bare = is_fabric_file(arguments.subject);
  Scenario scenario =
      is_bare ? make_scenario(arguments.rest) : load_scenario(arguments.subject, arguments.rest);
  if (is_bare) {
    scenario.assign("fabric.topology", {std::string("file"), "command line"});
    scenario.assign(keys::fabric_file.key, {arguments.subject, "command line"});
  }
  return scenario;
}

Settings first_point(const Scenario& scenario) {
  for (const auto& [key, value] : scenario.swept_values(0)) {
    const bool shapes_fabric = key.starts_with("fabric.") && key != "fabric.routing";
    if (!shapes_fabric && key != keys::nics.key && key != "host.preset") continue;
    warn(fmt::format("{0} is swept; showing {1}. For another value, add {0}=VALUE", key,
                     to_text(value)));
  }
  const Settings settings = scenario.point(0);
  if (!settings.entries("faults").empty()) warn("showing the fabric without the scenario's faults");
  return settings;
}

void run_graphviz(const std::string& dot, const std::string& format, std::FILE* out) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> in(std::tmpfile(), std::fclose);
  if (!in || std::fputs(dot.c_str(), in.get()) < 0 || std::fseek(in.get(), 0, SEEK_SET) != 0) {
    cannot_write("a temporary file");
  }
  const pid_t child = spawn({"dot", "-T" + format}, fileno(in.get()), fileno(out),
                            "install graphviz, or draw to a .dot file");
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    throw RunError("Graphviz's dot failed; draw to a .dot file to try it by hand");
  }
}

Drawing draw_host(const Fabric& fabric, const Settings& settings, const Settings& flags) {
  const std::string name = flags[host_to_draw];
  for (int host = 0; host < fabric.hosts(); ++host) {
    if (name != fabric.host_name(host) && name != std::to_string(host)) continue;
    std::string dot = draw_inside(
        HostGraph(host_on_fabric(settings).layout(fabric.nics_per_host())), fabric, host);
    const auto lines = static_cast<std::size_t>(std::ranges::count(dot, '\n'));
    return {std::move(dot), lines};
  }
  flags.refuse(host_to_draw, fmt::format("there is no host '{}'; --hosts lists them", name));
}

void write_picture(const Drawing& drawing, const fs::path& file, const Settings& flags) {
  const std::string ending = lower_case(file.extension().string());
  if (ending == ".dot" || ending == ".gv") {
    write_whole_file(file, drawing.dot);
    return;
  }
  if (ending != ".svg" && ending != ".png" && ending != ".pdf") {
    flags.refuse(picture_file, "the file's ending gives the format; use .svg, .png, .pdf or .dot");
  }
  if (drawing.lines > most_lines_to_lay_out) {
    flags.refuse(picture_file,
                 fmt::format("the picture would have {} lines, above the limit of {}; "
                             "draw to a .dot file, and lay it out with sfdp",
                             drawing.lines, most_lines_to_lay_out));
  }
  write_whole_file(file, [&](std::FILE* out) { run_graphviz(drawing.dot, ending.substr(1), out); });
}

void export_fabric(const Fabric& fabric, const Settings& settings, const fs::path& file) {
  if (lower_case(file.extension().string()) != ".xml") {
    write_whole_file(file, to_yaml(fabric));
    return;
  }
  write_whole_file(file, [&](std::FILE* out) {
    std::ranges::for_each(write_platform(fabric, settings, out), warn);
  });
}

std::vector<Record> host_records(const Fabric& fabric) {
  std::vector<Record> records;
  records.reserve(fabric.hosts());
  for (int host = 0; host < fabric.hosts(); ++host) {
    records.push_back({{"host", std::int64_t{host}},
                       {"name", fabric.host_name(host)},
                       {"leaves", compress_hostlist(leaves_of_host(fabric, host))}});
  }
  return records;
}

std::vector<Record> tier_records(const Survey& survey) {
  const auto gbps = [](Rate rate) -> std::int64_t {
    return std::llround(rate.bytes_per_second * 8 / 1e9);
  };
  const auto ratio = [](double value) { return value > 0 ? Value(value) : Value(std::string()); };
  std::vector<Record> records;
  records.reserve(survey.tiers.size());
  for (const Survey::Tier& tier : survey.tiers) {
    records.push_back({{"tier", std::int64_t{std::ssize(records) + 1}},
                       {"switches", std::int64_t{std::ssize(tier.switches)}},
                       {"first", survey.fabric->name(tier.switches.front())},
                       {"cables_down", tier.down.count},
                       {"cables_up", tier.up.count},
                       {"cables_across", tier.across.count / 2},
                       {"down_Gbps", gbps(tier.down.rate)},
                       {"up_Gbps", gbps(tier.up.rate)},
                       {"oversubscription", ratio(tier.oversubscription)},
                       {"worst", ratio(tier.worst_oversubscription)}});
  }
  return records;
}

/// One sentence for each kind of link, with its rates.
std::vector<std::string> cable_inventory(const Fabric& fabric) {
  std::map<int, std::map<Rate, std::size_t, std::greater<>>> counts;
  for (const Link& link : fabric.links())
    counts[link.tier][link.rate] += link.from < link.to ? 1 : 0;
  std::vector<std::string> lines;
  for (const auto& [tier, rates] : counts) {
    std::vector<std::string> parts;
    for (const auto& [rate, count] : rates)
      parts.push_back(fmt::format("{} of {}", count, rounded_text(rate)));
    lines.push_back(fabric.tier_name(tier) + ": " + join(parts));
  }
  return lines;
}

void print_survey(const Survey& survey, const std::string& summary, const std::string& format) {
  const Fabric& fabric = *survey.fabric;
  const std::vector<std::string> inventory = cable_inventory(fabric);
  if (format == "table") {
    fmt::print("{}\n{} on each host\n{}\n\n", summary, counted(fabric.nics_per_host(), "NIC"),
               join(inventory, "\n"));
  }
  print_records(format,
                {{"summary", summary},
                 {"hosts", std::int64_t{fabric.hosts()}},
                 {"nics_per_host", std::int64_t{fabric.nics_per_host()}}},
                "tiers", tier_records(survey),
                {{"cables", inventory}, {"oddities", survey.oddities}});
  if (format == "csv") std::ranges::for_each(survey.oddities, warn);
  if (format != "table") return;
  fmt::print("\n{}\n", survey.oddities.empty() ? "No oddities." : "Oddities:");
  const std::size_t shown = std::min(survey.oddities.size(), most_oddities_in_a_table);
  for (std::size_t i = 0; i < shown; ++i) fmt::print("- {}\n", survey.oddities[i]);
  if (shown < survey.oddities.size()) {
    fmt::print("- and {} more, which --format json lists\n", survey.oddities.size() - shown);
  }
}

int run(const Arguments& arguments) {
  const Scenario scenario = scenario_of(arguments);
  const Settings settings = first_point(scenario);
  note_inputs_of(scenario);
  const auto picture = output_file(arguments.flags, picture_file);
  const auto exported = output_file(arguments.flags, export_file);
  const FabricPlan plan = plan_fabric(settings);
  std::ranges::for_each(plan.warnings, warn);
  std::ranges::for_each(settings.idle_keys("fabric."), warn);
  if (const auto obstacle = obstacle_in_platform(settings)) {
    if (exported) arguments.flags.refuse(export_file, *obstacle);
    warn(*obstacle + ". One switch stands for it here");
  }
  const Fabric fabric = plan.build();
  const Survey survey(fabric,
                      is_from_file(settings) ? file_fabric_of(settings).left_out : HostsLeftOut{});
  const bool draws_host = arguments.flags.given(host_to_draw);
  if (draws_host && !picture) arguments.flags.refuse(host_to_draw, "needs --draw FILE");
  if (picture) {
    write_picture(draws_host ? draw_host(fabric, settings, arguments.flags) : draw(survey),
                  *picture, arguments.flags);
  }
  if (exported) export_fabric(fabric, settings, *exported);
  if (arguments.flags[lists_hosts]) {
    print_records(arguments.flags[format_flag], {}, "hosts", host_records(fabric));
  } else {
    print_survey(survey, plan.summary, arguments.flags[format_flag]);
  }
  return 0;
}

const Registered<Command> command{
    {.name = "fabric",
     .help = "Prints a fabric's tiers, oversubscription and oddities, draws it or exports it.",
     .example = "/etc/slurm/topology.conf fabric.oversubscription=2 --draw cluster.svg",
     .subject = {"FILE", "A scenario, a YAML fabric, Slurm's topology or ibnetdiscover's output.",
                 true},
     .rest = {"OVERRIDES", "key=value, with a dotted key."},
     .flags = {&format_flag, &lists_hosts, &picture_file, &host_to_draw, &export_file},
     .run = run}};

}  // namespace
}  // namespace collsim::fabric_command
