#include "cli/slurm/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cli/slurm/client.hpp"
#include "common/base/text.hpp"
#include "common/error.hpp"

namespace collsim::slurm {
namespace {

/// The number after "KEY=" or "KEY   = ".
std::optional<int> number_after(std::string_view key, std::string_view text) {
  const std::size_t place = text.find(key);
  if (place == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" =", place + key.size())));
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

int most_array_tasks() {
  constexpr int slurms_default = 1001;
  try {
    const std::string config = lower_case(ask({"scontrol", "show", "config"}).value_or(""));
    const int size = number_after("maxarraysize", config).value_or(slurms_default);
    return std::min(size, number_after("max_array_tasks", config).value_or(size));
  } catch (const RunError&) {
    // A dry run needs no Slurm.
    return slurms_default;
  }
}

std::vector<Array> arrays_for(const std::vector<int>& shards, int most_tasks) {
  if (shards.back() < most_tasks) return {{0, shards, "%a"}};
  // Slurm cannot add in a file's name. With arrays of a power of ten, padding the index does it.
  int width = 1;
  int digits = 0;
  for (; width * 10 <= most_tasks; width *= 10) ++digits;
  std::vector<Array> arrays;
  for (const int shard : shards) {
    const int first = shard - (shard % width);
    if (width == 1) {
      arrays.push_back({shard, {}, std::to_string(shard)});
      continue;
    }
    if (arrays.empty() || arrays.back().first_shard != first)
      arrays.push_back(
          {first, {}, first == 0 ? "%a" : fmt::format("{}%{}a", first / width, digits)});
    arrays.back().tasks.push_back(shard - first);
  }
  return arrays;
}

}  // namespace collsim::slurm
