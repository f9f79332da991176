#include "study/tuning/target.hpp"

#include <fmt/format.h>

namespace collsim {

Assumptions assumptions_named(const TuningTarget& target, const std::vector<std::string>& words,
                              const Origin& origin) {
  const std::vector<std::string>& known = target.assumptions;
  Assumptions assumed;
  for (const std::string& word : words) {
    if (known.empty()) throw InputError(origin, fmt::format("has no use for {}", target.name));
    const std::string name = canonical_name(word);
    if (std::ranges::count(known, name) == 0)
      throw InputError(origin, unknown_name("assumption", word, known));
    assumed.insert(name);
  }
  return assumed;
}

std::vector<std::string> variants(
    const std::string& name,
    const std::vector<std::pair<std::string, std::vector<std::string>>>& parameters) {
  std::vector<std::string> texts{name};
  for (const auto& [key, values] : parameters) {
    std::vector<std::string> longer;
    for (const std::string& text : texts) {
      for (const std::string& value : values) {
        longer.push_back(value.empty() ? text : fmt::format("{}:{}={}", text, key, value));
      }
    }
    texts = std::move(longer);
  }
  return texts;
}

}  // namespace collsim
