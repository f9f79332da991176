#include "common/job/job.hpp"

#include <algorithm>
#include <array>

#include "common/base/text.hpp"

namespace collsim {
namespace {

struct CollectiveInfo {
  Collective collective;
  std::string_view name;
  std::string_view help;
  /// How many times the share (P-1)/P of the vector crosses a rank's link; 0 where the whole
  /// vector crosses once.
  int passes;
};

constexpr std::array collectives{
    CollectiveInfo{Collective::allreduce, "allreduce",
                   "Every rank ends with the reduction of all ranks' vectors.", 2},
    CollectiveInfo{Collective::reduce_scatter, "reduce-scatter",
                   "Rank r ends with block r of the reduction of all ranks' vectors.", 1},
    CollectiveInfo{Collective::allgather, "allgather",
                   "Rank r starts with block r, and every rank ends with the whole vector.", 1},
    CollectiveInfo{Collective::alltoall, "alltoall",
                   "Rank r ends with block r of every rank's vector.", 1},
    CollectiveInfo{Collective::broadcast, "broadcast", "Every rank ends with rank 0's vector.", 0},
    CollectiveInfo{Collective::reduce, "reduce",
                   "Rank 0 ends with the reduction of all ranks' vectors.", 0},
    CollectiveInfo{Collective::gather, "gather",
                   "Rank r starts with block r, and rank 0 ends with the whole vector.", 1},
    CollectiveInfo{Collective::barrier, "barrier",
                   "No rank leaves before all have arrived. It has no size.", 0},
    CollectiveInfo{Collective::permutation, "permutation",
                   "Each rank sends its vector to one other rank, drawn at random, and receives "
                   "from one.",
                   0},
    CollectiveInfo{Collective::sendrecv, "sendrecv",
                   "Each rank sends its vector to the next, and receives the previous one's.", 0},
    CollectiveInfo{Collective::pingpong, "pingpong",
                   "Rank r sends its vector to rank r + P/2, which sends it back. The time is half "
                   "of that round trip.",
                   0},
    CollectiveInfo{Collective::bandwidth, "bandwidth",
                   "Rank r sends its vector to rank r + P/2 64 times, and waits for an answer. The "
                   "time is a 64th of that.",
                   0},
};

struct ElementType {
  std::string_view name;
  int bytes;
};

constexpr std::array<ElementType, 12> element_types{{{"int8", 1},
                                                     {"uint8", 1},
                                                     {"int16", 2},
                                                     {"uint16", 2},
                                                     {"int32", 4},
                                                     {"uint32", 4},
                                                     {"int64", 8},
                                                     {"uint64", 8},
                                                     {"float16", 2},
                                                     {"bfloat16", 2},
                                                     {"float32", 4},
                                                     {"float64", 8}}};

const CollectiveInfo& info(Collective collective) {
  return *std::ranges::find(collectives, collective, &CollectiveInfo::collective);
}

std::vector<Option> collective_options() {
  std::vector<Option> options;
  options.reserve(collectives.size());
  for (const auto& each : collectives) {
    options.push_back({std::string(each.name), std::string(each.help)});
  }
  return options;
}

Condition collective_has_size() {
  Condition::Values names;
  for (const auto& each : collectives) {
    if (has_size(each.collective)) names.emplace_back(each.name);
  }
  return {"job.collective", names};
}

std::vector<Option> type_options() {
  std::vector<Option> options;
  options.reserve(element_types.size());
  for (const auto& type : element_types) options.push_back({std::string(type.name), ""});
  return options;
}

const Key<std::int64_t> seed{
    {.key = "seed",
     .kind = Kind::integer,
     .help = "Starts every random draw. The same seed gives the same rows.",
     .fallback = "1",
     .min = "0"}};
const Key<std::string> type{{.key = "job.type",
                             .kind = Kind::name,
                             .help = "The type of an element.",
                             .fallback = "float32",
                             .options = type_options}};
const Key<std::string> op{
    {.key = "job.op",
     .kind = Kind::name,
     .help = "The reduction. All take the same simulated time.",
     .fallback = "sum",
     .options = fixed_options({{"sum", ""}, {"prod", ""}, {"min", ""}, {"max", ""}})}};
const Key<std::int64_t> warmup{
    {.key = "job.warmup",
     .kind = Kind::integer,
     .help = "Calls before the timed ones, on the same connections.",
     .when_absent = "for one collective under packet or beside a neighbour, as many as take 1ms, "
                    "from 1 to 8; otherwise 0",
     .min = "0",
     .max = "1000000"}};
const Key<std::int64_t> iterations{
    {.key = "job.iterations",
     .kind = Kind::integer,
     .help = "Timed calls, each from a common start. The row gives their job.average.",
     .fallback = "1",
     .min = "1",
     .max = "1000000"}};
const Key<std::string> average{
    {.key = "job.average",
     .kind = Kind::name,
     .help = "How the times of the timed calls become the row's.",
     .fallback = "median",
     .options = fixed_options({{"median", "Ignores the odd slow call."},
                               {"mean", "As arrival-pattern benchmarks report them."}})}};

}  // namespace

namespace keys {
const Key<bool> exact{
    {.key = "exact",
     .kind = Kind::flag,
     .help = "Simulates every message or packet, with no shortcut. Times rarely change by over 2%.",
     .fallback = "false"}};
const Key<std::int64_t> repeats{
    {.key = "repeats",
     .kind = Kind::integer,
     .help = "Rows for each point, algorithm and size. Each has random draws of its own.",
     .fallback = "1",
     .min = "1",
     .max = "1000000"}};
const Key<std::string> collective{{.key = "job.collective",
                                   .kind = Kind::name,
                                   .help = "The operation.",
                                   .fallback = "allreduce",
                                   .options = collective_options}};
const Key<Bytes> size{{.key = "job.size",
                       .kind = Kind::size,
                       .help =
                           "The whole vector, as in nccl-tests, rounded down to whole elements. "
                           "One, a list, or {from: 8B, to: 1GiB, factor: 2}.",
                       .when_absent = "required, except for a barrier",
                       .min = "0B",
                       .max = "4TiB",
                       .only_with = {collective_has_size()},
                       .list = ListUse::rows}};
const Key<std::int64_t> ranks{{.key = "job.ranks",
                               .kind = Kind::integer,
                               .help = "Ranks that take part.",
                               .when_absent = "all on the fabric, or on the listed hosts",
                               .min = "1",
                               .max = std::to_string(max_ranks)}};
}  // namespace keys

std::string_view name_of(Collective collective) {
  return info(collective).name;
}

Collective collective_named(std::string_view name) {
  const auto* found = std::ranges::find(collectives, canonical_name(name), &CollectiveInfo::name);
  if (found == collectives.end()) {
    throw InputError(unknown_name("collective", name, keys::collective.option_names()));
  }
  return found->collective;
}

bool has_size(Collective collective) {
  return collective != Collective::barrier;
}

bool runs_in_pairs(Collective collective) {
  return collective == Collective::pingpong || collective == Collective::bandwidth;
}

int transfers_per_call(Collective collective) {
  if (collective == Collective::bandwidth) return bandwidth_window;
  return collective == Collective::pingpong ? 2 : 1;
}

double bus_factor(Collective collective, int ranks) {
  const int passes = info(collective).passes;
  return passes == 0 ? 1 : passes * (ranks - 1.0) / ranks;
}

Bytes element_size_of(std::string_view name) {
  return {std::ranges::find(element_types, name, &ElementType::name)->bytes};
}

Job make_job(const Settings& settings, Bytes size) {
  const Bytes element = element_size_of(settings[type]);
  const Collective collective = collective_named(settings[keys::collective]);
  return {.collective = collective,
          .count = has_size(collective) ? size.count / element.count : 0,
          .element_size = element,
          .warmup = static_cast<int>(settings.find(warmup).value_or(0)),
          .iterations = settings.count(iterations),
          .takes_mean = settings[average] == "mean"};
}

Seed seed_of(const Settings& settings, int repeat) {
  return Seed{static_cast<std::uint64_t>(settings[seed])}.child(repeat);
}

}  // namespace collsim
