#include "topologies/hostlist.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/error.hpp"
#include "common/job/index_list.hpp"

namespace collsim {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t max_names = 1 << 20;
constexpr std::size_t max_digits = 18;
constexpr std::size_t max_pattern_length = 255;
constexpr std::string_view decimal_digits = "0123456789";
constexpr auto nowhere = std::string_view::npos;

void check_name_count(double count) {
  if (count <= max_names) return;
  throw InputError(fmt::format("the list has more than {} names; check its ranges", max_names));
}

bool is_number(std::string_view text) {
  return is_numeral(text) && text.size() <= max_digits;
}

/// The inside of one pair of brackets. A range is as wide as its first number.
Names numbers_in(std::string_view ranges) {
  Names numbers;
  for (const std::string& range : split(ranges, ',')) {
    const Names ends = split(range, '-');
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_number) ||
        std::stoll(ends.back()) < std::stoll(ends.front())) {
      throw InputError(fmt::format(
          "'{:.40}' is no number or rising range; write for example node[01-04,07]", range));
    }
    const std::int64_t first = std::stoll(ends.front());
    const std::int64_t last = std::stoll(ends.back());
    check_name_count(static_cast<double>(std::ssize(numbers) + last - first + 1));
    for (std::int64_t number = first; number <= last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
    }
  }
  return numbers;
}

Names expand_pattern(std::string_view pattern) {
  Names names(1);
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t open = rest.find('[');
    const std::size_t close = rest.find(']');
    if (close < open || (open != nowhere && close == nowhere)) {
      throw InputError(fmt::format(
          "the brackets of '{:.40}' do not match; write for example node[01-04,07]", pattern));
    }
    if (names[0].size() + rest.substr(0, open).size() > max_pattern_length) {
      throw InputError(fmt::format("'{:.40}...' is too long for a name", pattern));
    }
    const Names numbers =
        open == nowhere ? Names(1) : numbers_in(rest.substr(open + 1, close - open - 1));
    check_name_count(static_cast<double>(names.size() * numbers.size()));
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& number : numbers) {
        longer.push_back(fmt::format("{}{}{}", name, rest.substr(0, open), number));
      }
    }
    names = std::move(longer);
    rest = open == nowhere ? "" : rest.substr(close + 1);
  }
  return names;
}

/// A name as its stem and the number at its end, which may be empty.
std::pair<std::string_view, std::string> stem_and_number(std::string_view name) {
  const std::size_t stem = name.find_last_not_of(decimal_digits) + 1;
  if (stem == 0 || !is_number(name.substr(stem))) return {name, ""};
  return {name.substr(0, stem), std::string(name.substr(stem))};
}

}  // namespace

Names expand_hostlist(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[') && text.find(']') != nowhere && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
  }
  Names names;
  for (const std::string& pattern : split(text, ',')) {
    if (pattern.empty()) continue;
    std::ranges::move(expand_pattern(pattern), std::back_inserter(names));
    check_name_count(static_cast<double>(names.size()));
  }
  if (names.empty()) throw InputError("the list names nothing; write for example node[01-04,07]");
  return names;
}

std::string compress_hostlist(std::span<const std::string> names) {
  Names patterns;
  for (std::size_t first = 0; first < names.size();) {
    const std::string_view stem = stem_and_number(names[first]).first;
    Names numbers;
    for (const std::string& name : names.subspan(first)) {
      const auto [its_stem, number] = stem_and_number(name);
      if (its_stem != stem || number.empty()) break;
      numbers.push_back(number);
    }
    patterns.push_back(numbers.size() < 2 ? names[first]
                                          : fmt::format("{}[{}]", stem, ranges_text(numbers)));
    first += std::max<std::size_t>(1, numbers.size());
  }
  return join(patterns, ",");
}

std::string mention_names(std::span<const std::string> names) {
  constexpr std::size_t room = 60;
  std::string text = compress_hostlist(names);
  if (text.size() <= room || names.size() < 3) return text;
  return fmt::format("{}, {} and {} more", names[0], names[1], names.size() - 2);
}

bool in_natural_order(const std::string& a, const std::string& b) {
  const auto padded = [](std::string_view name) {
    std::string key;
    while (!name.empty()) {
      const std::size_t digits = std::min(name.find_first_not_of(decimal_digits), name.size());
      if (digits > 0 && digits < max_digits) key.append(max_digits - digits, '0');
      key += name.substr(0, std::max<std::size_t>(digits, 1));
      name.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return key;
  };
  return padded(a) < padded(b);
}

}  // namespace collsim
