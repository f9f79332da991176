// libcollsim_nccl_tuner.so: applies the rules of `collsim tune --target nccl` to communicators of
// the shapes that were tuned. For every other call it touches nothing, so NCCL chooses.

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "nccl_plugin/interface.hpp"

namespace collsim::nccl_plugin {
namespace {

constexpr int any = -1;

struct Rule {
  int collective = 0;
  std::size_t lowest_bytes = 0;
  std::size_t highest_bytes = 0;
  int algorithm = 0;
  int protocol = 0;
  int channels = 0;
  int nodes = 0;
  int ranks = 0;
  int grouped_calls = any;
  int is_registered = any;
};
using Rules = std::vector<Rule>;

/// The names are in the order of NCCL's numbers.
int index_of(const std::string& word, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, word);
  if (found == names.end()) throw std::runtime_error("unknown name '" + word + "'");
  return static_cast<int>(found - names.begin());
}

template <class Number>
Number number_in(const std::string& word) {
  Number number = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || stop != end)
    throw std::runtime_error("'" + word + "' is no whole number in range");
  return number;
}

Rule rule_in(std::vector<std::string> cells) {
  if (cells.size() < 8 || cells.size() > 10)
    throw std::runtime_error("a rule has 8 to 10 fields between commas");
  cells.resize(10, std::to_string(any));
  return {index_of(cells[0], {"broadcast", "reduce", "allgather", "reducescatter", "allreduce"}),
          number_in<std::size_t>(cells[1]),
          number_in<std::size_t>(cells[2]),
          index_of(cells[3],
                   {"tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"}),
          index_of(cells[4], {"ll", "ll128", "simple"}),
          number_in<int>(cells[5]),
          number_in<int>(cells[6]),
          number_in<int>(cells[7]),
          number_in<int>(cells[8]),
          number_in<int>(cells[9])};
}

Rules read_rules(const std::string& file) {
  std::ifstream in(file);
  Rules rules;
  int number = 1;
  for (std::string line; std::getline(in, line); ++number) {
    if (number == 1 && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line.substr(0, line.find('#')));
    std::vector<std::string> words{std::istream_iterator<std::string>(cells), {}};
    try {
      if (!words.empty()) rules.push_back(rule_in(std::move(words)));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(file + ":" + std::to_string(number) + ": " + error.what());
    }
  }
  if (!in.eof())
    throw std::runtime_error("cannot read '" + file + "'; set NCCL_TUNER_CONFIG_FILE to the rules");
  return rules;
}

/// A bad file fails the communicator: ranks that went on with different choices would hang.
int open_v4(std::size_t ranks, std::size_t nodes, Log log, void** context) {
  const auto say = [log](int level, const std::string& text) {
    if (log != nullptr)
      log(level, subsystem_tuning, "collsim", 0, "TUNER/collsim: %s", text.c_str());
  };
  try {
    const char* file = std::getenv("NCCL_TUNER_CONFIG_FILE");
    Rules rules = read_rules(file != nullptr ? file : "nccl_tuner.conf");
    std::erase_if(rules, [&](const Rule& rule) {
      return rule.ranks != static_cast<int>(ranks) || rule.nodes != static_cast<int>(nodes);
    });
    say(level_info, std::to_string(rules.size()) + " rules name " + std::to_string(nodes) +
                        " nodes and " + std::to_string(ranks) + " ranks");
    *context = new Rules(std::move(rules));
    return success;
  } catch (const std::exception& error) {
    say(level_warning, error.what());
    return invalid_usage;
  }
}

int open_v5(void** context, std::uint64_t /*communicator*/, std::size_t ranks, std::size_t nodes,
            Log log, void* /*nvlink_domains*/, void* /*constants*/) {
  return open_v4(ranks, nodes, log, context);
}

int advise(void* context, int collective, std::size_t bytes, int grouped_calls, float* costs,
           int algorithms, int protocols, int is_registered, int* channels) {
  const auto allows = [](int wanted, int actual) { return wanted == any || wanted == actual; };
  for (const Rule& rule : *static_cast<const Rules*>(context)) {
    if (rule.collective != collective || bytes < rule.lowest_bytes || bytes > rule.highest_bytes ||
        !allows(rule.grouped_calls, grouped_calls) || !allows(rule.is_registered, is_registered) ||
        rule.algorithm >= algorithms || rule.protocol >= protocols) {
      continue;
    }
    float& cost = costs[(rule.algorithm * protocols) + rule.protocol];
    if (cost == unusable) continue;
    cost = 0;
    if (rule.channels > 0) *channels = rule.channels;
    break;
  }
  return success;
}

int close_tuner(void* context) {
  delete static_cast<Rules*>(context);
  return success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NCCL looks for these names.
extern "C" [[gnu::visibility("default")]] const TunerV4 ncclTunerPlugin_v4{"collsim", open_v4,
                                                                           advise, close_tuner};
extern "C" [[gnu::visibility("default")]] const TunerV5 ncclTunerPlugin_v5{"collsim", open_v5,
                                                                           advise, close_tuner};
// NOLINTEND(readability-identifier-naming)

}  // namespace collsim::nccl_plugin
