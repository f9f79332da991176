#include "validate/logs/nccl_facts.hpp"

#include <algorithm>
#include <array>

#include "algorithms/algorithm.hpp"
#include "common/base/text.hpp"

namespace collsim::logs {
namespace {

/// The word before a phrase, as in "8 coll channels".
std::string word_before(const Line& line, std::string_view phrase) {
  const std::size_t at = line.text.find(phrase);
  const Words before = words_of(line.text.substr(0, at == std::string::npos ? 0 : at));
  return before.empty() ? "" : before.back();
}

/// From "Channel 00/16 : 0 7 6". A connection's line has the same start, with a 0 or 1 for its
/// kind.
std::string channels_of_ring(const Line& line) {
  const std::string word = line.after("Channel");
  return word.starts_with("00/") && !line.has("->") ? word.substr(3) : "";
}

/// NCCL prints the name, or before 2.24 the place in the list.
std::string name_in(const Words& names, const std::string& word) {
  const std::optional<std::int64_t> place = count_in(word);
  return place && *place < std::ssize(names) ? names[*place] : lower_case(word);
}

/// Empty for a choice that collsim cannot follow.
std::string choice_text(const Line& line) {
  const std::string pattern =
      name_in({"tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"},
              line.after("Algo"));
  std::string text = "nccl-" + pattern.substr(0, pattern.find('_'));
  if (pattern == "tree" || pattern == "ring") {
    text += ":protocol=" + name_in({"ll", "ll128", "simple"}, line.after("proto"));
    // Such as channel{Lo..Hi}={0..15}.
    const std::string& range = line.words.back();
    const std::size_t dots = range.rfind("..");
    if (range.starts_with("channel{Lo..Hi}={0..") && range.ends_with('}')) {
      const auto last = small_count_in(range.substr(dots + 2, range.size() - dots - 3));
      if (last) text += ":channels=" + std::to_string(*last + 1);
    }
  }
  try {
    return Choice::parse(text).text();
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

/// Messages of several ranks run into each other, so a value that makes no sense is passed over.
void NcclFacts::set(const std::string& key, const std::string& text) {
  if (text.empty()) return;
  try {
    values_[key] = find_scenario_key(key)->parse(text);
  } catch (const InputError&) {
    return;
  }
}

std::string NcclFacts::gist_of(const Line& line) {
  if (const std::optional<Sign> sign = sign_in(line)) {
    return sign->host + sign->text + std::to_string(sign->count);
  }
  for (const char* start : {"[send] via NET/", "Using network", "NCCL version",
                            "Need to force simple", "Internode latency"}) {
    if (line.has(start)) return line.text.substr(line.text.find(start));
  }
  const bool states_more =
      line.has(" coll channels") || line.has(" Bytes -> Algo ") || !channels_of_ring(line).empty();
  return states_more ? line.text.substr(line.text.find("INFO")) : "";
}

void NcclFacts::read(const Line& line) {
  constexpr std::string_view library = "nccl-library=";
  for (const std::string& word : line.words) {
    if (word.starts_with(library)) set_version(word.substr(library.size()));
  }
  if (!line.has("NCCL")) return;
  if (line.has("NCCL version ")) set_version(line.after("version"));
  if (!line.has("NCCL INFO")) return;
  read_network(line);
  read_channels(line);
  read_choice(line);
}

void NcclFacts::read(const Variables& variables) {
  const auto take = [&](const char* variable, const char* key, const auto& convert) {
    if (variables.contains(variable)) set(key, convert(variables.at(variable).value));
  };
  const auto as_it_is = [](const std::string& value) { return value; };
  const auto in_bytes = [](const std::string& value) { return value + "B"; };
  const auto is_zero = [](const std::string& value) { return value == "0" ? "true" : "false"; };
  // NCCL uses a feature that is enabled only if the hardware has it, and the scenario says that.
  const auto if_off = [](const std::string& value) { return value == "0" ? "false" : ""; };
  take("NCCL_PXN_DISABLE", "host.nccl.pxn", is_zero);
  take("NCCL_CROSS_NIC", "host.nccl.cross_nic", as_it_is);
  take("NCCL_BUFFSIZE", "host.nccl.buffer", in_bytes);
  take("NCCL_P2P_NET_CHUNKSIZE", "host.nccl.send_chunk", in_bytes);
  take("NCCL_COLLNET_ENABLE", "host.nccl.collnet", if_off);
  take("NCCL_NVLS_ENABLE", "host.nvls", if_off);
  take("NCCL_IB_QPS_PER_CONNECTION", "network.queue_pairs", as_it_is);
}

void NcclFacts::read_network(const Line& line) {
  if (line.has("Using network AWS Libfabric") || line.has("Using network Libfabric"))
    set("host.nccl.plugin", "aws");
  if (line.has("Using network IB")) set("host.nccl.plugin", "none");
  if (line.has("Need to force simple protocol")) set("host.nccl.protocols", "simple");
  if (line.has("Internode latency set at")) {
    set("host.nccl.plugin_latency", line.after("at") + "us");
  }
  const std::optional<Sign> sign = sign_in(line);
  // One connection without GPUDirect holds up every ring.
  if (sign && sign->kind == Sign::Kind::gpudirect_off) set("host.nccl.gpudirect", "false");
  if (line.has("[send] via NET/") && line.has("/GDRDMA")) {
    values_.try_emplace("host.nccl.gpudirect", true);
  }
  if (sign && sign->kind == Sign::Kind::few_nics) {
    // The host with the fewest decides.
    const auto earlier = values_.find("host.nics");
    if (earlier == values_.end() || sign->count < std::get<std::int64_t>(earlier->second)) {
      set("host.nics", std::to_string(sign->count));
    }
  }
}

void NcclFacts::read_channels(const Line& line) {
  set("host.nccl.channels", channels_of_ring(line));
  if (!line.has(" coll channels")) return;
  set("host.nccl.channels", word_before(line, " coll channels"));
  set("host.nccl.p2p_channels", word_before(line, " p2p channels,"));
  set("host.nccl.channels_per_peer", word_before(line, " p2p channels per peer"));
  const std::string nvls = word_before(line, " nvls channels");
  if (nvls == "0") set("host.nvls", "false");
  set("host.nccl.nvls_channels", nvls);
}

void NcclFacts::read_choice(const Line& line) {
  const std::optional<std::int64_t> size = count_in(word_before(line, " Bytes -> Algo "));
  if (!size) return;
  (count_in(line.after("Algo")) ? by_vector_ : by_count_)[*size] = choice_text(line);
}

void NcclFacts::state(Measurement& measurement) const {
  for (const auto& [key, value] : values_) measurement.conditions[key] = value;
  const Collective collective = measurement.collective;
  const bool counts_a_block =
      collective == Collective::allgather || collective == Collective::reduce_scatter;
  if (!counts_a_block && !is_elementwise(collective)) return;
  const std::int64_t size = measurement.size.count;
  const std::int64_t counted = counts_a_block ? size / std::max(1, measurement.ranks) : size;
  measurement.selected = by_vector_.contains(size) ? by_vector_.at(size) : "";
  if (by_count_.contains(counted)) measurement.selected = by_count_.at(counted);
}

NcclFacts NcclFacts::for_next_run() const {
  NcclFacts next;
  for (const char* key : {"host.nccl.version", "host.nccl.plugin"}) {
    if (values_.contains(key)) next.values_[key] = values_.at(key);
  }
  return next;
}

}  // namespace collsim::logs
