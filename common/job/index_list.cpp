#include "common/job/index_list.hpp"

#include <fmt/format.h>

#include "common/base/quantity_text.hpp"
#include "common/base/text.hpp"
#include "common/job/job.hpp"

namespace collsim {

std::vector<int> parse_index_list(std::string_view text, std::string_view noun) {
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<int> indices;
  if (trim(text).empty()) return indices;
  std::vector<bool> seen(max_ranks);
  for (const std::string& item : split(text, ',')) {
    const std::size_t dash = item.find('-', 1);
    const std::int64_t low = parse_integer(item.substr(0, dash));
    const std::int64_t high =
        dash == std::string::npos ? low : parse_integer(item.substr(dash + 1));
    if (low < 0 || high < low || high >= max_ranks) {
      throw InputError(fmt::format("'{0}' is no {1} or rising range of {1}s; count from 0 to {2}",
                                   item, noun, max_ranks - 1));
    }
    for (auto index = static_cast<int>(low); index <= high; ++index) {
      if (seen[index])
        throw InputError(fmt::format("{} {} is listed twice; list it once", noun, index));
      seen[index] = true;
      indices.push_back(index);
    }
  }
  return indices;
}

std::string ranges_text(const std::vector<std::string>& numerals) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, end = 0; first < numerals.size(); first = end) {
    const auto continues = [&](std::size_t at) {
      return numerals[at] ==
             fmt::format("{:0{}}", std::stoll(numerals[at - 1]) + 1, numerals[first].size());
    };
    for (end = first + 1; end < numerals.size() && continues(end);) ++end;
    ranges.push_back(end == first + 1 ? numerals[first]
                                      : numerals[first] + "-" + numerals[end - 1]);
  }
  return join(ranges, ",");
}

std::string ranges_text(const std::vector<int>& indices) {
  std::vector<std::string> numerals;
  numerals.reserve(indices.size());
  for (const int index : indices) numerals.push_back(std::to_string(index));
  return ranges_text(numerals);
}

}  // namespace collsim
