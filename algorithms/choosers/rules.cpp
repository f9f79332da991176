#include "algorithms/choosers/rules.hpp"

#include <fmt/format.h>

#include <iterator>
#include <sstream>
#include <utility>

#include "common/base/quantity_text.hpp"
#include "common/input/text_file.hpp"

namespace collsim {
namespace {

auto key_of(const Rules::Rule& rule) {
  return std::tuple(rule.collective, rule.ranks, rule.nodes, rule.from);
}

int count_in(const std::string& word) {
  const std::int64_t count = parse_integer(word);
  if (count < 1 || count > max_ranks) {
    throw InputError(fmt::format("'{}' is out of range; use 1 to {}", word, max_ranks));
  }
  return static_cast<int>(count);
}

Rules::Rule rule_in(const std::vector<std::string>& words) {
  if (words.size() != 5) {
    throw InputError(
        "a rule is five words between blanks: collective, ranks, nodes, lowest size "
        "and algorithm");
  }
  return {collective_named(words[0]), count_in(words[1]), count_in(words[2]), parse_size(words[3]),
          Choice::parse(words[4])};
}

std::vector<std::string> words_in(std::string_view line) {
  std::istringstream in(std::string(line.substr(0, line.find('#'))));
  return {std::istream_iterator<std::string>(in), {}};
}

}  // namespace

Rules Rules::read(const std::string& file) {
  const std::string wrong_start = fmt::format(
      "rules start with the line '{}'; `collsim tune --export` writes them", first_line);
  Rules rules;
  bool has_begun = false;
  InputFile{.path = file, .most_mib = 4}.lines([&](std::string_view line, std::uint32_t number) {
    const std::vector<std::string> words = words_in(line);
    if (words.empty()) return;
    try {
      if (!has_begun && join(words, " ") != first_line) throw InputError(wrong_start);
      if (std::exchange(has_begun, true)) rules.add(rule_in(words));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}", file, number), error.what());
    }
  });
  if (!has_begun) throw InputError(file + ":1", wrong_start);
  return rules;
}

void Rules::add(const Rule& rule) {
  const auto place = std::ranges::lower_bound(rules_, key_of(rule), {}, key_of);
  if (place != rules_.end() && key_of(*place) == key_of(rule)) {
    throw InputError("an earlier rule starts at the same size; keep one of them");
  }
  rules_.insert(place, rule);
}

const Choice* Rules::find(Collective collective, int ranks, int nodes, Bytes size) const {
  const auto distance = [&](const Rule& rule) {
    return std::tuple(ranks - rule.ranks, std::abs(nodes - rule.nodes), rule.nodes);
  };
  const Rule* nearest = nullptr;
  const Choice* found = nullptr;
  for (const Rule& rule : rules_) {
    if (rule.collective != collective || rule.ranks > ranks) continue;
    if (nearest == nullptr || distance(rule) < distance(*nearest)) {
      nearest = &rule;
      found = nullptr;
    }
    if (distance(rule) == distance(*nearest) && rule.from <= size) found = &rule.choice;
  }
  return found;
}

std::string Rules::text() const {
  std::string text =
      fmt::format("{}\n# collective  ranks  nodes  from bytes  algorithm\n", first_line);
  for (const Rule& rule : rules_) {
    text += fmt::format("{:<12} {:>6} {:>6} {:>11}  {}\n", name_of(rule.collective), rule.ranks,
                        rule.nodes, rule.from.count, rule.choice.text());
  }
  return text;
}

}  // namespace collsim
