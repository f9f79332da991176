// Rules for Open MPI's coll_tuned, in the four-column form that every version reads. The ids are
// those of coll_tuned_*_decision.c, the same in 4.1 and 5.0. Sizes are the whole vector's.

#include <fmt/format.h>

#include <bit>

#include "study/tuning/target.hpp"

namespace collsim::open_mpi_target {
namespace {

// A rule sees only the size of a call, and bypasses the checks of Open MPI's own choice. So an
// algorithm that is wrong for some legal call needs the user's word that there is no such call.

/// Rings and most trees reduce out of the order of the ranks. Rabenseifner's test the operator
/// themselves, and recursive doubling, the butterfly and the linear ones keep the order.
constexpr const char* commutative = "commutative";
/// A broadcast is cut into whole elements of each rank's own type, so the cuts may differ. Version
/// 4's Bruck alltoall writes to the receive buffer with the send type.
constexpr const char* same_datatypes = "same-datatypes";
/// The rule for a gather, allgather or alltoall is looked up by the send count and type, even where
/// MPI_IN_PLACE makes them void. Ranks then pick different algorithms, or crash on a null handle.
constexpr const char* in_place_arguments = "in-place-arguments";

/// One of our algorithms, and Open MPI's that does the same.
struct Twin {
  std::string ours;
  int id = 0;
  std::string theirs;
  Assumptions needs{};
  bool has_segments = false;
};
struct Function {
  int id = 0;
  std::string name;
  Collective collective = Collective::allreduce;
  std::vector<Twin> twins;
};

const std::vector<Function>& functions() {
  using enum Collective;
  const std::string flat = "tree:shape=flat:segments=1";
  const std::string doubling = "recursive-doubling";
  static const std::vector<Function> all{
      {0,
       "allgather",
       allgather,
       {{doubling, 3, "recursive_doubling", {in_place_arguments}},
        {"ring", 4, "ring", {in_place_arguments}}}},
      {2,
       "allreduce",
       allreduce,
       {{doubling, 3, "recursive_doubling"},
        {"rabenseifner", 6, "rabenseifner"},
        {"ring", 4, "ring", {commutative}},
        {flat, 1, "basic_linear"}}},
      {3,
       "alltoall",
       alltoall,
       {{"direct:throttle=0:staging=false", 1, "linear", {in_place_arguments}},
        {"direct:throttle=1:staging=false", 2, "pairwise", {in_place_arguments}},
        {doubling, 3, "modified_bruck", {in_place_arguments, same_datatypes}}}},
      {6,
       "barrier",
       barrier,
       {{doubling, 3, "recursive_doubling"},
        {"tree:shape=flat", 1, "linear"},
        {"tree:shape=binomial", 6, "tree"}}},
      {7,
       "bcast",
       broadcast,
       {{flat, 1, "basic_linear"},
        {"tree:shape=binomial", 6, "binomial", {}, true},
        {"tree:shape=4-nomial", 7, "knomial", {}, true},
        {"tree:shape=binary", 5, "binary_tree", {}, true},
        {"tree:shape=chain", 3, "pipeline", {}, true},
        {"rabenseifner", 8, "scatter_allgather", {same_datatypes}}}},
      {9,
       "gather",
       gather,
       {{"direct:throttle=1:staging=false", 1, "basic_linear", {in_place_arguments}},
        {"tree:shape=binomial", 2, "binomial", {in_place_arguments}}}},
      {11,
       "reduce",
       reduce,
       {{flat, 1, "linear"},
        {"tree:shape=binomial", 5, "binomial", {commutative}, true},
        {"tree:shape=binary", 4, "binary", {commutative}, true},
        {"tree:shape=chain", 3, "pipeline", {commutative}, true},
        {"rabenseifner", 7, "rabenseifner"}}},
      {12,
       "reduce_scatter",
       reduce_scatter,
       {{"rabenseifner", 4, "butterfly"}, {"ring", 3, "ring", {commutative}}}},
      {13, "reduce_scatter_block", reduce_scatter, {{"rabenseifner", 4, "butterfly"}}}};
  return all;
}

std::vector<std::string> offers_of(const Twin& twin) {
  if (!twin.has_segments) return {twin.ours};
  return variants(twin.ours, {{"segments", {"1", "4", "16", "64"}}});
}

/// Null for what the function does not have, such as the untuned choice.
const Twin* twin_of(const Function& function, const Choice& offer) {
  for (const Twin& twin : function.twins) {
    for (const std::string& text : offers_of(twin)) {
      if (Choice::parse(text).text() == offer.text()) return &twin;
    }
  }
  return nullptr;
}

std::int64_t segments_of(const Twin& twin, const Choice& offer) {
  if (!twin.has_segments) return 1;
  return std::get<std::int64_t>(offer.parameters.assignments().at("segments").value);
}

Assumptions needs(const Choice& offer, Collective collective) {
  const Function& function = *std::ranges::find(functions(), collective, &Function::collective);
  const Twin* twin = twin_of(function, offer);
  if (twin == nullptr) return {};
  // The ranks of a reduction must agree on the type anyway.
  if (collective == Collective::broadcast && segments_of(*twin, offer) > 1) return {same_datatypes};
  return twin->needs;
}

std::vector<std::string> offers(Collective collective) {
  std::vector<std::string> texts;
  for (const Function& function : functions()) {
    if (function.collective != collective) continue;
    for (const Twin& twin : function.twins)
      std::ranges::move(offers_of(twin), std::back_inserter(texts));
  }
  return texts;
}

/// Open MPI silently runs another algorithm for fewer elements than these have blocks.
bool needs_blocks(const Choice& offer) {
  return offer.algorithm->name == "ring" || offer.algorithm->name == "rabenseifner";
}

bool honours(const Choice& offer, const Settings& point, const Job& job, int ranks) {
  // The rules run without han, so Open MPI's own choice will know nothing of nodes.
  if (offer.algorithm->name == "mpi" && job.collective == Collective::allreduce)
    return point.find<std::string>("host.mpi") != "node-aware";
  return !needs_blocks(offer) || job.count >= ranks;
}

struct Setting {
  int id = 0;
  std::int64_t segment_bytes = 0;
  std::string name = "Open MPI's own choice";

  bool operator==(const Setting&) const = default;
};

Setting setting_for(const Function& function, const Ladder& ladder, const Winner& winner) {
  const Twin* twin = twin_of(function, winner.offer);
  if (twin == nullptr) return {};
  const bool is_bruck = twin->ours == "recursive-doubling" &&
                        !std::has_single_bit(static_cast<unsigned>(ladder.ranks));
  if (is_bruck && function.collective == Collective::allgather) return {2, 0, "bruck"};
  if (is_bruck && function.collective == Collective::barrier) return {4, 0, "bruck"};
  const std::int64_t segments = segments_of(*twin, winner.offer);
  // It reads the segment size into an int.
  const std::int64_t bytes = std::min<std::int64_t>(winner.size.count / segments, 1 << 30);
  return {twin->id, segments > 1 ? bytes : 0, twin->theirs};
}

/// Whether the ladder has anything but Open MPI's own choice.
bool overrules(const Function& function, const Ladder& ladder) {
  return ladder.collective == function.collective && ladder.ranks > 1 &&
         std::ranges::any_of(ladder.winners, [&function](const Winner& winner) {
           return twin_of(function, winner.offer) != nullptr;
         });
}

std::string block_for(const Function& function, const Ladder& ladder) {
  constexpr std::int64_t widest_element = 8;
  std::map<std::int64_t, Setting> settings{{0, {}}};
  for (const Winner& winner : ladder.winners) {
    const Setting setting = setting_for(function, ladder, winner);
    if (setting == settings.rbegin()->second) continue;
    const std::int64_t safe = needs_blocks(winner.offer) ? widest_element * ladder.ranks : 0;
    settings[std::clamp(safe, winner.from.count, winner.size.count)] = setting;
  }
  std::string text = fmt::format("{} # ranks or more\n{} # rules\n", ladder.ranks, settings.size());
  for (const auto& [from, setting] : settings) {
    text += fmt::format("{} {} 0 {} # {}\n", from, setting.id, setting.segment_bytes, setting.name);
  }
  return text;
}

/// The file outlives the command that made it, so it says what it rests on.
std::string scope_of(const std::vector<Ladder>& ladders) {
  Assumptions used;
  for (const Ladder& ladder : ladders) {
    for (const Winner& winner : ladder.winners) used.merge(needs(winner.offer, ladder.collective));
  }
  if (used.empty()) return "These rules are right for every legal call.";
  return "These rules are right only for programs that keep: --assume " +
         join({used.begin(), used.end()}, ",");
}

std::string write(const std::vector<Ladder>& ladders) {
  std::vector<std::string> sections;
  for (const Function& function : functions()) {
    // Without it, a smaller communicator would get the first tuned block.
    std::map<int, std::string> blocks{{1, block_for(function, {function.collective, 1, 1})}};
    for (const Ladder& ladder : ladders) {
      if (ladder.collective != function.collective || ladder.ranks == 1) continue;
      if (blocks.emplace(ladder.ranks, block_for(function, ladder)).second) continue;
      throw InputError(
          fmt::format("the sweep has {} ranks on different numbers of nodes, which Open "
                      "MPI's rules cannot tell apart; tune one layout at a time",
                      ladder.ranks));
    }
    // Even a section that always defers would make Open MPI read the send arguments.
    if (std::ranges::none_of(ladders, std::bind_front(overrules, std::cref(function)))) continue;
    sections.push_back(fmt::format("{} # {}\n{} # communicator sizes\n", function.id, function.name,
                                   blocks.size()));
    for (const auto& [ranks, block] : blocks) sections.back() += block;
  }
  return fmt::format(
      "# From collsim tune. A rule is: lowest bytes, algorithm, fan-out, segment bytes.\n"
      "# {}\n"
      "# mpirun --mca coll ^han --mca coll_tuned_use_dynamic_rules 1 \\\n"
      "#        --mca coll_tuned_dynamic_rules_filename THIS_FILE ...\n"
      "{} # collectives\n{}",
      scope_of(ladders), sections.size(), join(sections, ""));
}

const Registered<TuningTarget> target{
    {.name = "openmpi",
     .help = "Open MPI's coll_tuned.",
     .file_name = "openmpi.rules",
     .untuned = "mpi",
     .offers = offers,
     .honours = honours,
     .can_defer = true,
     .assumptions = {commutative, same_datatypes, in_place_arguments},
     .needs = needs,
     .write = write}};

}  // namespace
}  // namespace collsim::open_mpi_target
