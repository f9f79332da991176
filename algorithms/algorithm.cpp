#include "algorithms/algorithm.hpp"

#include <fmt/format.h>

#include "algorithms/selection.hpp"

namespace collsim {
namespace {

Task alone(Comm comm, Call call) {
  co_await comm.copy(call.output, call.input);
}

void add_parameter(Choice& choice, const std::string& word) {
  const Algorithm& algorithm = *choice.algorithm;
  const std::size_t equals = word.find('=');
  const std::string key = canonical_key(word.substr(0, equals));
  const auto found = std::ranges::find(algorithm.parameters, key, &Declaration::key);
  if (found == algorithm.parameters.end()) {
    std::vector<std::string> keys;
    keys.reserve(algorithm.parameters.size());
    for (const Declaration* known : algorithm.parameters) keys.push_back(known->key);
    throw InputError(unknown_name(algorithm.name + " parameter", key, keys));
  }
  if (equals == std::string::npos) {
    throw InputError(fmt::format("'{0}' has no value; write {1}:{0}=VALUE", key, algorithm.name));
  }
  if (choice.parameters.given(**found)) {
    throw InputError(fmt::format("parameter '{}' is repeated; keep one of them", key));
  }
  try {
    choice.parameters.set(key, {(*found)->parse(word.substr(equals + 1)), algorithm.name});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}", algorithm.name, key), error.what());
  }
}

}  // namespace

const Key<std::string> keys::algorithm{
    {.key = "job.algorithm",
     .kind = Kind::text,
     .help = "One name or a list. An algorithm's parameters follow colons: name:key=value. A GPU "
             "preset makes the default nccl, with auto for the calls that NCCL cannot make.",
     .fallback = "auto",
     .options = Registry<Algorithm>::options,
     .canonical = [](std::string_view text) { return Choice::parse(text).text(); },
     .list = ListUse::rows}};

const Method* Algorithm::method(Collective collective) const {
  const auto found = std::ranges::find(methods, collective, &Method::collective);
  return found == methods.end() ? nullptr : &*found;
}

Choice Choice::parse(std::string_view text) {
  if (split(text, ',').size() > 1) {
    throw InputError(fmt::format("a list needs brackets; write [{}]", text));
  }
  const std::vector<std::string> words = split(text, ':');
  Choice choice = of(words[0]);
  for (std::size_t i = 1; i < words.size(); ++i) add_parameter(choice, words[i]);
  return choice;
}

Choice Choice::of(std::string_view name, const Settings& parameters) {
  return {&Registry<Algorithm>::find(name, "algorithm"), parameters};
}

std::string Choice::text() const {
  std::string result = algorithm->name;
  for (const Declaration* parameter : algorithm->parameters) {
    const auto found = parameters.assignments().find(parameter->key);
    if (found == parameters.assignments().end()) continue;
    result += fmt::format(":{}={}", parameter->key, to_text(found->second.value));
  }
  return result;
}

Choice Choice::with_part(const Parameter<std::string>& parameter, Choice resolved) const {
  Choice result = with(parameter, part_text(resolved));
  result.resolved_parts[&parameter] = std::make_shared<const Choice>(std::move(resolved));
  return result;
}

const Choice& Choice::part(const Parameter<std::string>& parameter) const {
  const auto found = resolved_parts.find(&parameter);
  return found != resolved_parts.end() ? *found->second : part_named(parameters[parameter]);
}

std::optional<std::string> Choice::refusal(const Problem& problem) const {
  if (!algorithm->methods.empty() && algorithm->method(problem.job.collective) == nullptr) {
    return fmt::format("{} has no {}", algorithm->name, name_of(problem.job.collective));
  }
  if (problem.job.peer_counts != nullptr && !algorithm->methods.empty() &&
      !algorithm->takes_peer_counts) {
    return fmt::format("{} has no alltoall with a count for each peer", algorithm->name);
  }
  return algorithm->refuse == nullptr ? std::nullopt : algorithm->refuse(problem, parameters);
}

Choice Choice::resolve(const Problem& problem) const {
  if (algorithm->choose == nullptr) return *this;
  const Choice chosen = algorithm->choose(problem, parameters);
  return chosen.algorithm == algorithm || chosen.decisions ? chosen : chosen.resolve(problem);
}

bool Choice::takes_tickets() const {
  return has(&Algorithm::takes_tickets);
}

bool Choice::is_exact() const {
  const auto found = parameters.assignments().find("exact");
  return (found != parameters.assignments().end() && found->second.value == Value(true)) ||
         std::ranges::any_of(resolved_parts,
                             [](const auto& each) { return each.second->is_exact(); });
}

bool Choice::has(bool Algorithm::* trait) const {
  return algorithm->*trait || std::ranges::any_of(algorithm->parts, [&](const auto* each) {
           return parameters.given(*each) && part(*each).has(trait);
         });
}

double Choice::cost(const Problem& problem) const {
  if (problem.ranks() == 1) return 0;
  Problem own = problem;
  own.choice = this;
  return algorithm->method(problem.job.collective)->cost(own, parameters);
}

Task Choice::run(Collective collective, Comm comm, Call call) const {
  call.parameters = &parameters;
  call.choice = this;
  if (comm.hand_over(collective, call)) return alone(comm, {});
  return comm.size() == 1 ? alone(comm, call) : algorithm->method(collective)->run(comm, call);
}

}  // namespace collsim
