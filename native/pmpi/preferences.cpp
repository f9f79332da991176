#include "native/pmpi/preferences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "native/mpi/ranks.hpp"
#include "native/options.hpp"

namespace collsim::native {
namespace {

constexpr const char* no_nccl = "only collsim-native runs NCCL itself; try nccl-ring";

template <class T>
std::optional<T> read(const Declaration& variable) {
  const char* text = std::getenv(variable.key.c_str());
  if (text == nullptr || *text == '\0') return std::nullopt;
  try {
    return std::get<T>(variable.parse(text));
  } catch (const InputError& error) {
    throw InputError(variable.key, error.what());
  }
}

bool read_flag(const char* name) {
  return read<bool>({.key = name, .kind = Kind::flag, .help = ""}).value_or(false);
}

bool is_covered(Collective collective) {
  return reduces(collective) || has_root(collective) || collective == Collective::allgather;
}

void read_rules(Preferences& preferences) {
  const auto file = read<std::string>({.key = "COLLSIM_RULES", .help = ""});
  if (!file) return;
  if (!preferences.algorithm.empty()) {
    throw InputError("COLLSIM_ALGORITHM would overrule all of COLLSIM_RULES; set only one of them");
  }
  preferences.rules = Rules::read(*file);
  std::set<std::string_view> uncovered;
  for (const Rules::Rule& rule : preferences.rules.all()) {
    if (rule.choice.algorithm->name == "nccl") throw InputError(*file, no_nccl);
    if (!is_covered(rule.collective)) uncovered.insert(name_of(rule.collective));
  }
  if (uncovered.empty()) return;
  preferences.warning = fmt::format("{}: the MPI library runs every {}, whatever the rules say",
                                    *file, fmt::join(uncovered, " and "));
}

}  // namespace

Preferences Preferences::from_environment() {
  const auto take =
      read<std::string>({.key = "COLLSIM_TAKE",
                         .kind = Kind::name,
                         .help = "",
                         .options = fixed_options(
                             {{"repeatable", ""}, {"faster", ""}, {"always", ""}, {"never", ""}})});
  const auto algorithm = read<std::string>(
      {.key = "COLLSIM_ALGORITHM", .help = "", .canonical = keys::algorithm.canonical});
  const auto ranks_per_node = read<std::int64_t>({.key = "COLLSIM_RANKS_PER_NODE",
                                                  .kind = Kind::integer,
                                                  .help = "",
                                                  .min = "1",
                                                  .max = std::to_string(max_ranks)});
  Preferences result{.algorithm = algorithm.value_or(""),
                     .ranks_per_node = static_cast<int>(ranks_per_node.value_or(0)),
                     .takes_device_memory = read_flag("COLLSIM_CUDA"),
                     .reports = read_flag("COLLSIM_REPORT")};
  if (algorithm && Choice::parse(*algorithm).algorithm->name == "nccl") {
    throw InputError("COLLSIM_ALGORITHM", no_nccl);
  }
  read_rules(result);
  // Whoever names an algorithm wants it to run.
  if (take == "always" || (!take && algorithm)) result.take = Take::always;
  if (take == "faster") result.take = Take::faster;
  if (take == "never" || result.algorithm == "mpi") result.take = Take::never;
  return result;
}

std::string Preferences::text() const {
  return fmt::format("{} {} {} {} {}", static_cast<int>(take), algorithm, ranks_per_node,
                     takes_device_memory, rules.text());
}

const Preferences& preferences() {
  // Never destroyed, since an application may call MPI_Finalize from an exit handler.
  static const Preferences* const only = [] {
    const auto* read = new Preferences(Preferences::from_environment());
    if (!read->warning.empty() && rank_in(MPI_COMM_WORLD) == 0) {
      fmt::print(stderr, "collsim: warning: {}\n", read->warning);
    }
    return read;
  }();
  return *only;
}

}  // namespace collsim::native
