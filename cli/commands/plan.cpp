#include <fmt/format.h>

#include "algorithms/plan/passes.hpp"
#include "algorithms/plan/proof.hpp"
#include "algorithms/plan/recorder.hpp"
#include "cli/commands/one_call.hpp"
#include "cli/program/command.hpp"

namespace collsim::plan_command {
namespace {

Declaration whole_number(std::string key, std::string help, int fallback, int min) {
  return {.key = std::move(key),
          .kind = Kind::integer,
          .help = std::move(help),
          .fallback = std::to_string(fallback),
          .min = std::to_string(min),
          .max = "1024"};
}

const Parameter<std::int64_t> ranks{whole_number("--ranks", "Ranks that take part.", 4, 1)};
const Parameter<std::int64_t> rank{whole_number("--rank", "The rank whose plan to print.", 0, 0)};
const Parameter<std::int64_t> ranks_per_node{
    whole_number("--ranks-per-node", "Ranks that share a node.", 1, 1)};
const Parameter<Bytes> size{size_flag("4KiB", "")};
const Parameter<bool> in_place{{.key = "--in-place",
                                .kind = Kind::flag,
                                .help = "The input lies in the output's buffer.",
                                .fallback = "false"}};

/// Proving takes every rank's plan, and so time in proportion to all the messages.
constexpr int most_ranks_to_prove = 64;

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const Choice asked = Choice::parse(arguments.subject);
  const int shown = flags.count(rank);
  if (shown >= flags[ranks]) {
    throw InputError(fmt::format("--rank: there is no rank {} among {} ranks; they count from 0",
                                 shown, flags[ranks]));
  }
  const Group world = Group::world(flags.count(ranks), flags.count(ranks_per_node));
  const Machine machine = capable_machine(world.most_on_a_node());
  Job job{.collective = collective_named(flags[collective_flag])};
  if (has_size(job.collective)) job.count = flags[size].count / job.element_size.count;
  const Problem problem{job, &world, &machine};
  if (const auto reason = asked.refusal(problem)) throw InputError(*reason);
  const Choice choice = asked.resolve(problem);
  if (choice.takes_tickets()) {
    throw InputError(choice.text() +
                     " depends on the order of arrival, so it has no plan and runs directly; "
                     "`collsim check` proves it");
  }

  const bool proves = world.size() <= most_ranks_to_prove;
  std::vector<Plan> plans(world.size());
  for (int each = 0; each < world.size(); ++each) {
    if (proves || each == shown) plans[each] = record(choice, problem, each, flags[in_place]);
  }
  const auto report = [&](std::string_view stage) {
    if (proves) check(plans, {problem, flags[in_place]});
    fmt::print("# {:<16} {}\n", stage, plans[shown].summary());
  };
  fmt::print("# {} {} of {} elements{}, rank {} of {}\n\n# before\n{}\n", choice.text(),
             flags[collective_flag], job.count, flags[in_place] ? " in place" : "", shown,
             world.size(), plans[shown].text());
  report("recorded");
  for (const Pass& pass : all_passes()) {
    if (const Parameter<bool>* flag = pass.forbidden_by(choice)) {
      fmt::print("# {:<16} left out, since it would undo {}=false\n", pass.name, flag->key);
      continue;
    }
    std::ranges::for_each(plans, pass.run);
    report(pass.name);
  }
  if (proves) fmt::print("# every rank's plan was proved after each pass\n");
  fmt::print("\n# after\n{}", plans[shown].text());
  return 0;
}

const Registered<Command> command{
    {.name = "plan",
     .help = "Prints the steps that a rank replays in a native run, before and after the passes.",
     .example = "ring --ranks 3 --size 1200",
     .subject = {"ALGORITHM", "A name from `collsim list`, with any parameters.", true},
     .flags = {&ranks, &rank, &ranks_per_node, &collective_flag, &size, &in_place},
     .run = run}};

}  // namespace
}  // namespace collsim::plan_command
