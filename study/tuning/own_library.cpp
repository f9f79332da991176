// Rules for libcollsim_pmpi.so.

#include "algorithms/choosers/rules.hpp"
#include "study/tuning/target.hpp"

namespace collsim::own_library_target {
namespace {

/// Parameters that are not listed here stay with the algorithm's cost formula.
std::vector<std::string> variants_of(const std::string& name, Collective collective) {
  const bool is_rooted = has_root(collective);
  std::vector<std::string> segments{""};
  if (is_rooted || (collective == Collective::allreduce && name != "ring")) {
    segments = {"", "1", "8", "64"};
  }
  if (name == "direct") {
    return variants(name,
                    {{"throttle", {"", "0", "1", "2", "8", "16"}}, {"window", {"", "sliding"}}});
  }
  if (name == "tree") {
    return variants(
        name, {{"shape", {"binomial", "binary", "4-nomial", "flat"}}, {"segments", segments}});
  }
  if (name == "ring" || name == "arrival-chain") return variants(name, {{"segments", segments}});
  if (name == "multiradix") return variants(name, {{"pattern", {"", "shift"}}});
  if (name == "hierarchical") {
    return variants(name, {{"scheme", {"", "rails", "leader"}},
                           {"between", {"", "ring", "rabenseifner", "direct"}}});
  }
  return {name};
}

std::vector<std::string> offers(Collective collective) {
  std::vector<const Algorithm*> algorithms = Registry<Algorithm>::all();
  // Imitations of other libraries are out, and so is what needs to know the late rank.
  std::erase_if(algorithms, [collective](const Algorithm* algorithm) {
    return algorithm->method(collective) == nullptr ||
           !(algorithm->blind_pick || algorithm->takes_tickets);
  });
  std::ranges::stable_sort(algorithms, {}, [](const Algorithm* algorithm) {
    return std::pair(algorithm->parts.size(), algorithm->parameters.size());
  });
  std::vector<std::string> texts;
  for (const Algorithm* algorithm : algorithms) {
    std::ranges::move(variants_of(algorithm->name, collective), std::back_inserter(texts));
  }
  return texts;
}

std::string write(const std::vector<Ladder>& ladders) {
  Rules rules;
  for (const Ladder& ladder : ladders) {
    std::string last;
    for (const Winner& winner : ladder.winners) {
      if (winner.selected.text() == last) continue;
      last = winner.selected.text();
      rules.add({ladder.collective, ladder.ranks, ladder.nodes, winner.from, winner.selected});
    }
  }
  return rules.text();
}

const Registered<TuningTarget> target{{.name = "collsim",
                                       .help = "libcollsim_pmpi.so, through COLLSIM_RULES.",
                                       .file_name = "collsim.rules",
                                       .untuned = "auto:native=true",
                                       .offers = offers,
                                       .runs_anything = true,
                                       .write = write}};

}  // namespace
}  // namespace collsim::own_library_target
