// Keys outside `operations` have no fallback, because a resolved scenario lists every fallback, and
// the mere presence of the section makes the job a workload.

#include <fmt/format.h>

#include <cmath>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/job/index_list.hpp"
#include "common/job/job.hpp"
#include "common/job/keys.hpp"
#include "common/job/training_keys.hpp"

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
                                   .help = "The size of a transformer, such as 70B. What the other "
                                           "keys leave open of its shape is derived from it.",
                                   .when_absent = "counted from the shape",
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
const Key<std::int64_t> experts{
    count_of("model.experts", "Feed-forward experts in each layer.",
             "workload.parallelism.expert, or as many as the size needs", 4096)};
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
const Key<double> tflops{
    workload_key("tflops", Kind::number,
                 "One rate for all compute, in TFLOP/s, in place of the model of kernels.",
                 "each kernel takes its own time", "0.001", "1e6")};
const Key<Bytes> bucket{workload_key("bucket", Kind::size, "Gradients go in calls of this size.",
                                     "25MiB; under ZeRO 1, 40M gradients, or 1M for each replica",
                                     "8B", "4TiB")};
const Key<bool> overlap{workload_key(
    "overlap", Kind::flag,
    "Gradients leave as the backward pass yields them, and context calls run beside attention.",
    "true")};
const Key<bool> sharded_optimizer{workload_key(
    "sharded_optimizer", Kind::flag,
    "The same as workload.zero=1, or 0 if false. That key overrides it.", "workload.zero decides")};
const Key<Time> update{workload_key("update", Kind::time, "The optimizer's compute time.",
                                    "from the parameters; 0 with workload.tflops", "", "3600s")};
const Key<std::string> activation_type{taking("job.type", Kind::name, "activation_type",
                                              "Of activations and gathered parameters.",
                                              "bfloat16")};
const Key<std::string> gradient_type{
    taking("job.type", Kind::name, "gradient_type", "Of gradients.", "float32")};
const Key<bool> exact{workload_key(
    "exact", Kind::flag, "As the scenario's `exact`, for this workload's calls.", "false")};

const FileKey config{
    workload_key("model.config", Kind::text,
                 "Hugging Face's config.json. It gives the shape, and other keys override it.",
                 "the keys give the shape")};
const Key<std::int64_t> ffn_hidden{count_of("model.ffn_hidden",
                                            "The width of one feed-forward matrix.",
                                            "what the size leaves, or 4 x hidden")};
const Key<std::int64_t> heads{
    count_of("model.heads", "Attention heads.", "one for each 128 of hidden")};
const Key<std::int64_t> kv_heads{count_of("model.kv_heads", "Heads of keys and values.", "heads")};
const Key<std::int64_t> head_size{
    count_of("model.head_size", "The width of a head, without rope_size.", "hidden / heads")};
const Key<std::int64_t> kv_rank{
    count_of("model.kv_rank",
             "Latent attention: the width to which keys and values are compressed.", "not latent")};
const Key<std::int64_t> query_rank{
    count_of("model.query_rank", "Latent attention: the same for queries.", "not compressed")};
const Key<std::int64_t> rope_size{count_of(
    "model.rope_size", "Latent attention: what positions add to each query and key.", "0")};
const Key<std::int64_t> vocabulary{count_of("model.vocabulary", "Tokens in the vocabulary.",
                                            "embeddings count as part of the layers", 1 << 24)};
const Key<bool> gated{
    workload_key("model.gated", Kind::flag, "A feed-forward part has three matrices, not two.",
                 "what fits the size; else true for a given width other than 4 x hidden")};
const Key<bool> tied_embeddings{workload_key("model.tied_embeddings", Kind::flag,
                                             "The output layer uses the embeddings' matrix.",
                                             "what fits the size; else true unless gated")};
const Key<std::int64_t> expert_hidden{count_of("model.expert_hidden",
                                               "The width of one matrix of an expert.",
                                               "what the size leaves, or ffn_hidden")};
const Key<std::int64_t> shared_experts{workload_key("model.shared_experts", Kind::integer,
                                                    "Further experts that every token visits.", "0",
                                                    "0", "4096")};
const Key<std::int64_t> dense_layers{workload_key("model.dense_layers", Kind::integer,
                                                  "The first layers, which have no experts.", "0",
                                                  "0", "10000")};
const Key<std::int64_t> context{
    count_of("parallelism.context", "Ranks that split each sequence.", "1")};
const Key<std::int64_t> virtual_stages{
    count_of("parallelism.virtual_stages",
             "Chunks of the model that each stage holds. More than one interleaves the pipeline.",
             "1", 10'000)};
const Key<std::int64_t> zero{
    workload_key("zero", Kind::integer,
                 "What the replicas divide among them: 1 the optimizer's state, 2 the gradients "
                 "too, 3 the weights too, as FSDP does.",
                 "0, or what it takes to fit", "0", "3")};
const Key<std::string> recompute{
    {.key = "workload.recompute",
     .kind = Kind::name,
     .help = "What the backward pass computes again, so that it need not be kept.",
     .when_absent = "none, or what it takes to fit",
     // In the order of Recompute.
     .options = fixed_options(
         {{"none", "Nothing."},
          {"selective",
           "Attention scores. With fused attention, also norms and activation functions."},
          {"full", "Each layer, from its input."}})}};
const Key<bool> sequence_parallel{workload_key(
    "sequence_parallel", Kind::flag, "A tensor group also splits the norms, along the sequence.",
    "false, or what it takes to fit")};
const Key<std::string> precision{
    {.key = "workload.precision",
     .kind = Kind::name,
     .help = "Of the layers' matrix products.",
     .when_absent = "bf16",
     .options = fixed_options(
         {{"bf16", ""}, {"fp16", ""}, {"fp8", "Tokens also go to their experts in 8 bits."}})}};
const Key<std::int64_t> prefetch{workload_key("prefetch", Kind::integer,
                                              "How many layers ahead sharded weights are gathered.",
                                              "1", "0", "10000")};
const Key<bool> parameter_overlap{workload_key(
    "parameter_overlap", Kind::flag,
    "Under ZeRO 1, updated weights are gathered beside the first forward pass.", "false")};
const Key<bool> tensor_overlap{
    workload_key("tensor_overlap", Kind::flag,
                 "Tensor calls run beside the matrix products next to them.", "false")};
const Key<bool> expert_overlap{workload_key(
    "expert_overlap", Kind::flag,
    "Tokens travel to and from experts beside another micro-batch's compute.", "false")};
const Key<std::int64_t> token_copies{
    count_of("token_copies",
             "How often an all-to-all carries each token. It is less where a host gets one copy "
             "for all its experts.",
             "workload.model.active_experts", 4096)};
const Key<double> expert_imbalance{
    workload_key("expert_imbalance", Kind::number,
                 "The tokens of an expert group's busiest rank, over the mean.", "1", "1", "4096")};
const Key<double> most_doubt{workload_key(
    "most_doubt", Kind::share,
    "Skipped calls that share links get an estimated delay. If that may be wrong by more than this "
    "share of the step, they are simulated in full, which is far slower. From 10% up, large "
    "calls are also rehearsed more roughly.",
    "1.4%; less in small steps, and 2.5% in very costly ones", "0", "1")};
const Key<std::int64_t> most_messages{workload_key(
    "most_messages", Kind::integer,
    "A step with too much doubt keeps its estimate if simulating it with more care would take "
    "more messages and packets than this. With a limit of at most 100 million, large calls are "
    "also rehearsed more roughly.",
    "no limit, but layouts and tables of steps set one", "0", "1000000000000")};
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
