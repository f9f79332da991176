#include <fmt/format.h>

#include <set>

#include "algorithms/checker/checker.hpp"
#include "cli/commands/one_call.hpp"
#include "cli/output/printer.hpp"
#include "cli/output/records.hpp"
#include "cli/program/command.hpp"

namespace collsim::check_command {
namespace {

const Parameter<std::int64_t> ranks{{.key = "--ranks",
                                     .kind = Kind::integer,
                                     .help = "Ranks that take part.",
                                     .fallback = "8",
                                     .min = "1",
                                     .max = "4096"}};
const Parameter<std::int64_t> ranks_per_node{{.key = "--ranks-per-node",
                                              .kind = Kind::integer,
                                              .help = "Ranks that share a node.",
                                              .when_absent = "1, 4, 8 and all, in turn",
                                              .min = "1",
                                              .max = "4096"}};
const Parameter<Bytes> size{size_flag("", "sizes with empty, even and uneven blocks, in turn")};

std::set<int> node_sizes(const Settings& flags) {
  const int all = flags.count(ranks);
  if (flags.given(ranks_per_node)) return {flags.count(ranks_per_node)};
  return {1, std::min(4, all), std::min(8, all), all};
}

std::set<Count> counts(const Settings& flags, const Job& job) {
  if (!has_size(job.collective)) return {0};
  if (const auto given = flags.find(size)) return {given->count / job.element_size.count};
  const Count all = flags[ranks];
  return {1, (all / 2) + 1, 4 * all, (100'003 * all) + (all / 2)};
}

/// Returns the number of messages. Its errors say which case failed.
std::int64_t check_orders(const Choice& choice, const Problem& problem) {
  std::int64_t messages = 0;
  for (std::uint64_t order = 0; order < 4; ++order) {
    const bool in_place = order % 2 == 1;
    try {
      messages += check(choice, {problem, in_place, Seed{order}});
    } catch (const CheckFailure& failure) {
      throw RunError(fmt::format("{} is wrong for {} elements{}, with {} ranks a node: {}",
                                 choice.text(), problem.job.count, in_place ? " in place" : "",
                                 problem.group->most_on_a_node(), failure.what()));
    }
  }
  return messages;
}

int run(const Arguments& arguments) {
  const Settings& flags = arguments.flags;
  const Choice choice = Choice::parse(arguments.subject);
  Job job{.collective = collective_named(flags[collective_flag])};
  std::string refusal;
  int shapes = 0;
  std::int64_t messages = 0;
  for (const int node_size : node_sizes(flags)) {
    const Group world = Group::world(flags.count(ranks), node_size);
    const Machine machine = capable_machine(node_size);
    std::set<Count> tried = counts(flags, job);
    const auto is_refused = [&](Count count) {
      job.count = count;
      return choice.refusal({job, &world, &machine}).has_value();
    };
    // An algorithm that needs equal chunks gets a size that nearly any number of them divides.
    if (!flags.given(size) && std::ranges::all_of(tried, is_refused)) {
      tried = {Count{world.size()} * 4096 * 9 * 5 * 7};
    }
    for (const Count count : tried) {
      job.count = count;
      const Problem problem{job, &world, &machine};
      if (const auto reason = choice.refusal(problem)) {
        refusal = *reason;
        continue;
      }
      messages += check_orders(choice.resolve(problem), problem);
      ++shapes;
    }
  }
  if (shapes == 0) {
    throw InputError(
        fmt::format("nothing to check: {}; see --collective, --ranks and --size", refusal));
  }
  if (flags[format_flag] == "table") {
    fmt::print(
        "ok: {} is a correct {} on {} ranks, in place and not ({} sizes and node shapes, {} "
        "messages)\n",
        choice.text(), flags[collective_flag], flags[ranks], shapes, messages);
  } else {
    print_records(flags[format_flag], {}, "proved",
                  {{{"algorithm", choice.text()},
                    {"collective", flags[collective_flag]},
                    {"ranks", flags[ranks]},
                    {"cases", std::int64_t{shapes}},
                    {"messages", messages}}});
  }
  if (!refusal.empty()) warn("some shapes were left out: " + refusal);
  return 0;
}

const Registered<Command> command{
    {.name = "check",
     .help = "Proves an algorithm's result symbolically.",
     .example = "rabenseifner --ranks 6",
     .subject = {"ALGORITHM", "A name from `collsim list`, with any parameters.", true},
     .flags = {&ranks, &ranks_per_node, &collective_flag, &size, &format_flag},
     .run = run}};

}  // namespace
}  // namespace collsim::check_command
