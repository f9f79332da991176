// Rules for libcollsim_nccl_tuner.so, which takes those that name a communicator's shape and leaves
// all else to NCCL.
//
// The format is that of NCCL's example tuner, which cannot leave a call alone: one that matches no
// rule, or a rule whose channels are -1, gets one channel. For its sake wildcards cover every call,
// and rules say 0 where NCCL is to choose the channels.

#include <fmt/format.h>

#include "study/tuning/target.hpp"

namespace collsim::nccl_tuner_target {
namespace {

const std::vector<Collective> collectives{Collective::allreduce, Collective::reduce_scatter,
                                          Collective::allgather, Collective::broadcast,
                                          Collective::reduce};

std::vector<std::string> offers(Collective collective) {
  const auto of = [](const std::string& name) {
    return variants(name, {{"protocol", {"simple", "ll128", "ll"}}, {"channels", {"", "2", "8"}}});
  };
  std::vector<std::string> texts = of("nccl-ring");
  if (collective != Collective::allreduce) return texts;
  std::ranges::move(of("nccl-tree"), std::back_inserter(texts));
  texts.emplace_back("nccl-nvls");
  return texts;
}

/// Algorithm, protocol and channels.
std::string setting_for(const Ladder& ladder, const Choice& offer, bool is_exact) {
  const auto parameter = [&offer](const char* key, const char* otherwise) {
    const auto found = offer.parameters.assignments().find(key);
    return found == offer.parameters.assignments().end() ? otherwise : to_text(found->second.value);
  };
  std::string algorithm = offer.algorithm->name.substr(std::string_view("nccl-").size());
  if (algorithm == "nvls" && ladder.nodes > 1) algorithm = "nvls_tree";
  // Another job may have fewer channels than this one.
  return join(
      {algorithm, parameter("protocol", "simple"), is_exact ? parameter("channels", "0") : "0"},
      ",");
}

std::string name_for(Collective collective) {
  std::string name(name_of(collective));
  std::erase(name, '-');
  return name;
}

std::string lines_for(const Ladder& ladder, bool is_exact) {
  std::vector<std::pair<std::uint64_t, std::string>> settings;
  for (const Winner& winner : ladder.winners) {
    const std::string setting = setting_for(ladder, winner.offer, is_exact);
    if (settings.empty()) settings.emplace_back(0, setting);
    if (setting != settings.back().second) settings.emplace_back(winner.from.count, setting);
  }
  std::string text;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const std::uint64_t last = i + 1 < settings.size() ? settings[i + 1].first - 1 : UINT64_MAX;
    text +=
        fmt::format("{},{},{},{},{},{}\n", name_for(ladder.collective), settings[i].first, last,
                    settings[i].second, is_exact ? ladder.nodes : -1, is_exact ? ladder.ranks : -1);
  }
  return text;
}

/// NCCL has no NVLS tree in one node, and takes NVLS there from about this size on eight GPUs. The
/// example tuner passes over the rule where NCCL has ruled NVLS out.
constexpr std::int64_t nvls_from_bytes = 2 << 20;

std::string write(const std::vector<Ladder>& ladders) {
  std::string tuned;
  std::string others =
      fmt::format("allreduce,{},{},nvls,simple,0,1,-1\n", nvls_from_bytes, UINT64_MAX);
  std::string last_resort;
  for (const Collective collective : collectives) {
    const Ladder* largest = nullptr;
    for (const Ladder& ladder : ladders) {
      if (ladder.collective != collective) continue;
      tuned += lines_for(ladder, true);
      largest = &ladder;
    }
    if (largest != nullptr) others += lines_for(*largest, false);
    last_resort += fmt::format("{},0,{},ring,simple,0,-1,-1\n", name_for(collective), UINT64_MAX);
  }
  return "# From collsim tune. Set NCCL_TUNER_PLUGIN=/path/to/libcollsim_nccl_tuner.so\n"
         "# and NCCL_TUNER_CONFIG_FILE=THIS_FILE.\n"
         "# collective,lowest bytes,highest bytes,algorithm,protocol,channels (0: "
         "NCCL's),nodes,ranks\n" +
         tuned +
         "# That plugin skips the rest, and other communicators keep NCCL's own choice.\n"
         "# NCCL's example tuner would give them one channel without it.\n" +
         others + "# Where NCCL cannot use a pair above\n" + last_resort;
}

const Registered<TuningTarget> target{{.name = "nccl",
                                       .help = "NCCL, through the plugin libcollsim_nccl_tuner.so.",
                                       .file_name = "nccl_tuner.conf",
                                       .untuned = "nccl",
                                       .offers = offers,
                                       .must_cover = collectives,
                                       .write = write}};

}  // namespace
}  // namespace collsim::nccl_tuner_target
