#include "topologies/files/wiring.hpp"

#include <fmt/format.h>

#include "topologies/hostlist.hpp"

namespace collsim {

bool is_name_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_' ||
         letter == '.';
}

int Wiring::add(const std::string& name, bool is_host, int line) {
  if (name.empty() || name[0] == '-' || !std::ranges::all_of(name, is_name_character)) {
    refuse(line, fmt::format("'{:.40}' is no name; use letters, digits, '.', '_' and '-', with "
                             "commas between names",
                             name));
  }
  if (std::ssize(nodes_) == max_cables)
    refuse(line, "too many hosts and switches; check the ranges");
  const auto [known, fresh] = ids_.try_emplace(canonical_name(name), nodes_.size());
  if (!fresh) {
    const Node& first = nodes_[known->second];
    refuse(line, fmt::format("'{}' is already the name of a {} (line {}); give each its own", name,
                             first.is_host ? "host" : "switch", first.line));
  }
  nodes_.push_back({name, is_host, line});
  return known->second;
}

void Wiring::connect(Cables cables) {
  if (nodes_[cables.to].is_host) std::swap(cables.from, cables.to);
  const Node& from = nodes_[cables.from];
  const Node& to = nodes_[cables.to];
  if (to.is_host) {
    refuse(cables.line, fmt::format("hosts {} and {} are cabled to each other, but hosts never "
                                    "forward; put a switch between them",
                                    to.name, from.name));
  }
  if (cables.from == cables.to) {
    refuse(cables.line, fmt::format("{} is cabled to itself; remove that cable", to.name));
  }
  cable_count_ += cables.count;
  if (cable_count_ > max_cables) {
    refuse(cables.line, fmt::format("this makes more than {} cables, which is the limit; check the "
                                    "ranges and counts",
                                    max_cables));
  }
  cables_.push_back(cables);
}

int Wiring::index_of(const Tier& tier, int line) {
  const auto index = std::ranges::find(tiers_, tier) - tiers_.begin();
  if (index == Fabric::max_tiers) {
    refuse(line, fmt::format("the links between switches have more than {} tiers; give some the "
                             "same name",
                             Fabric::max_tiers - 1));
  }
  if (index == std::ssize(tiers_)) tiers_.push_back(tier);
  return static_cast<int>(index);
}

std::optional<int> Wiring::find(std::string_view name) const {
  const auto found = ids_.find(canonical_name(name));
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void Wiring::refuse(int line, const std::string& cause_and_fix) const {
  throw InputError(line == 0 ? file_ : fmt::format("{}:{}", file_, line), cause_and_fix);
}

std::vector<std::string> Wiring::expand(std::string_view hostlist, int line) const {
  try {
    return expand_hostlist(hostlist);
  } catch (const InputError& error) {
    refuse(line, error.what());
  }
}

}  // namespace collsim
