// Keys outside `operations` have no fallback, because a resolved scenario lists every fallback, and
// the mere presence of the section makes the job a workload.

#include <fmt/format.h>

#include <cmath>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/job/index_list.hpp"
#include "common/job/job.hpp"
#include "common/job/keys.hpp"

namespace collsim {
namespace {

Declaration workload_key(const std::string& key, Kind kind, std::string help,
                         std::string when_absent, std::string min = "", std::string max = "") {
  return {.key = "workload." + key,
          .kind = kind,
          .help = std::move(help),
          .when_absent = std::move(when_absent),
          .min = std::move(min),
          .max = std::move(max)};
}

Declaration count_of(const std::string& key, std::string help, std::string when_absent,
                     int most = max_ranks) {
  return workload_key(key, Kind::integer, std::move(help), std::move(when_absent), "1",
                      std::to_string(most));
}

Declaration rank_list(const std::string& key, std::string help, std::string when_absent) {
  Declaration declaration = workload_key(key, Kind::text, std::move(help), std::move(when_absent));
  declaration.list = ListUse::value;
  declaration.canonical = [](std::string_view text) {
    parse_index_list(text, "rank");
    return std::string(trim(text));
  };
  return declaration;
}

Declaration operation_names(const std::string& key, std::string help, std::string when_absent,
                            ListUse list) {
  Declaration declaration =
      workload_key("operations.*." + key, Kind::text, std::move(help), std::move(when_absent));
  declaration.list = list;
  declaration.canonical = canonical_key;
  return declaration;
}

Declaration taking(const std::string& original, Kind kind, const std::string& key, std::string help,
                   std::string when_absent) {
  return declared_like(original, kind,
                       workload_key(key, kind, std::move(help), std::move(when_absent)));
}

}  // namespace

double parse_parameter_count(std::string_view text) {
  const std::string word = lower_case(trim(text));
  const std::size_t suffix =
      word.empty() ? std::string::npos : std::string("kmbt").find(word.back());
  const bool scaled = suffix != std::string::npos;
  double count = 0;
  try {
    count = parse_number(scaled ? word.substr(0, word.size() - 1) : word) *
            std::pow(1000, scaled ? suffix + 1 : 0);
  } catch (const InputError&) {
    throw InputError(fmt::format("'{}' is no count; write for example 124M, 70B or 7e10", text));
  }
  if (count < 1000 || count > 1e14) {
    throw InputError(fmt::format("'{}' is out of range; use 1k to 100T, where B is 10^9", text));
  }
  return count;
}

namespace keys::workload {
const Key<double> jitter{workload_key(
    "jitter", Kind::share,
    "The standard deviation of a compute time over its mean. Each rank draws its own, log-normal.",
    "0", "0", "1")};
const Key<std::string> slow_ranks{
    rank_list("slow_ranks", "Ranks that compute more slowly, such as [3, 8-15].", "none")};
const Key<double> slow_factor{workload_key("slow_factor", Kind::number,
                                           "What their compute times are multiplied by.",
                                           "required with slow ranks", "1", "1000")};
const Key<std::int64_t> passes{count_of(
    "passes", "How often each rank runs through workload.operations in one step.", "1", 1'000'000)};

const Key<std::string> parameters{{.key = "workload.model.parameters",
                                   .help = "The size of a transformer, such as 70B. It selects the "
                                           "short form, which builds the operations of its step.",
                                   .when_absent = "required without workload.operations",
                                   .canonical = [](std::string_view text) {
                                     parse_parameter_count(text);
                                     return std::string(trim(text));
                                   }}};
const Key<std::int64_t> layers{
    count_of("model.layers", "Transformer layers.", "derived from the size", 10'000)};
const Key<std::int64_t> hidden{count_of("model.hidden", "The width of a token's activations.",
                                        "derived from the size and the layers")};
const Key<std::int64_t> sequence{
    count_of("model.sequence", "Tokens in a sequence.", "2048", 1 << 24)};
const Key<std::int64_t> experts{count_of("model.experts", "Feed-forward experts in each layer.",
                                         "workload.parallelism.expert", 4096)};
const Key<std::int64_t> active_experts{
    count_of("model.active_experts", "Experts that a token visits.", "2, if there are two", 4096)};
const Key<std::int64_t> data{
    count_of("parallelism.data", "Replicas of the model.", "as many as job.ranks holds")};
const Key<std::int64_t> tensor{count_of("parallelism.tensor", "Ranks that split each layer.", "1")};
const Key<std::int64_t> pipeline{count_of("parallelism.pipeline", "Pipeline stages.", "1", 10'000)};
const Key<std::int64_t> expert{
    count_of("parallelism.expert", "Replicas that divide the experts among them.", "1", 4096)};
const Key<std::int64_t> batch{
    count_of("batch", "Sequences in a step, over all replicas.",
             "one micro-batch a replica; with a pipeline, four for each stage", 1 << 30)};
const Key<std::int64_t> micro_batch{
    count_of("micro_batch", "Sequences that a replica computes at once.", "1", 1 << 16)};
const Key<double> tflops{workload_key("tflops", Kind::number,
                                      "What a rank sustains while it computes, in TFLOP/s.",
                                      "half of host.gpu's dense 16-bit peak", "0.001", "1e6")};
const Key<Bytes> bucket{workload_key("bucket", Kind::size, "Gradients go in calls of this size.",
                                     "25MiB", "8B", "4TiB")};
const Key<bool> overlap{
    workload_key("overlap", Kind::flag,
                 "A bucket leaves as soon as the last backward pass has filled it.", "true")};
const Key<bool> sharded_optimizer{workload_key(
    "sharded_optimizer", Kind::flag,
    "Gradients are reduce-scattered, and the updated parameters allgathered.", "false")};
const Key<Time> update{
    workload_key("update", Kind::time, "The optimizer's compute time.", "0", "", "3600s")};
const Key<std::string> activation_type{taking("job.type", Kind::name, "activation_type",
                                              "Of activations and gathered parameters.",
                                              "bfloat16")};
const Key<std::string> gradient_type{
    taking("job.type", Kind::name, "gradient_type", "Of gradients.", "float32")};
const Key<bool> exact{workload_key(
    "exact", Kind::flag, "As the scenario's `exact`, for this workload's calls.", "false")};
}  // namespace keys::workload

namespace keys::operation {
const Key<std::string> name{
    entry_name_declaration("workload.operations", "Names an operation of a list.")};
const Key<Time> compute{workload_key("operations.*.compute", Kind::time,
                                     "Makes it a computation of this length on each rank.",
                                     "a collective is required", "", "86400s")};
const Key<bool> divided{workload_key("operations.*.divided", Kind::flag,
                                     "The compute time is divided among the ranks.", "false")};
const Key<std::string> collective{taking("job.collective", Kind::name, "operations.*.collective",
                                         "Makes it a collective.", "compute is required")};
const Key<Bytes> size{workload_key("operations.*.size", Kind::size,
                                   "The whole vector of each group, as for job.size.",
                                   "required, except for a barrier", "0B", "4TiB")};
const Key<Bytes> bucket{workload_key("operations.*.bucket", Kind::size,
                                     "Cuts the vector into calls of this size.", "one call", "8B",
                                     "4TiB")};
const Key<std::int64_t> times{
    count_of("operations.*.times", "How often it happens, one after another.", "1", 1'000'000)};
const Key<std::string> algorithm{taking("job.algorithm", Kind::text, "operations.*.algorithm",
                                        "This collective's own algorithm.", "job.algorithm")};
const Key<std::string> type{
    taking("job.type", Kind::name, "operations.*.type", "The type of an element.", "job.type")};
const Key<std::string> memory{
    {.key = "workload.operations.*.memory",
     .kind = Kind::name,
     .help = "Where the vectors lie.",
     .fallback = "device",
     .options = fixed_options({{"device", "With the rank's own processor."},
                               {"host", "In host memory, for the CPU to reduce."}})}};
const Key<std::string> ranks{
    rank_list("operations.*.ranks", "The ranks that take part, such as [4-7].", "all")};
const Key<std::string> groups{
    {.key = "workload.operations.*.groups",
     .kind = Kind::name,
     .help = "Parts those ranks into groups that each run the collective.",
     .when_absent = "one group",
     .options = fixed_options({{"hosts", "The ranks of each host."},
                               {"rails", "The ranks with the same place in their hosts."}})}};
const Key<std::int64_t> group_size{count_of(
    "operations.*.group_size", "Parts them into groups of this size instead.", "one group")};
const Key<std::int64_t> stride{
    count_of("operations.*.stride", "How far apart the members of such a group lie.", "1")};
const Key<std::string> after{operation_names(
    "after", "The operations that a rank finishes first; [] for none.",
    "in a list, the one before it, unless during or each_after is given", ListUse::value)};
const Key<std::string> during{operation_names(
    "during", "A computation that yields its data: each call starts once its share is computed.",
    "none", ListUse::refused)};
const Key<std::string> each_after{operation_names(
    "each_after", "An operation with as many calls. Each call waits for its counterpart there.",
    "none", ListUse::refused)};
}  // namespace keys::operation

}  // namespace collsim
