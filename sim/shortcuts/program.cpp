#include "sim/shortcuts/program.hpp"

#include <bit>
#include <numeric>
#include <unordered_map>

namespace collsim {

Program::Program(const Tape& tape, const Extension& extension, const Cast& cast)
    : connections(tape.connections) {
  choose_causes(tape);
  std::unordered_map<int, int> member_of_seat;
  for (int member = 0; member < std::ssize(cast.seats); ++member) {
    member_of_seat[cast.seats[member]] = member;
  }
  delays.reserve(tape.timings.size());
  for (std::size_t index = 0; index < tape.lines.size(); ++index) {
    add_line(tape, index, extension.repeats[index]);
    lines.back().member = member_of_seat[tape.lines[index].rank];
  }
}

/// By the most that one operation spends on each, so that a single slow link is among them.
void Program::choose_causes(const Tape& tape) {
  CriticalPath most;
  for (const Tape::Timing& timing : tape.timings) {
    CriticalPath own;
    own.add_like(timing.causes, timing.service + timing.pushing + timing.posting);
    own[static_cast<int>(Cause::launch)] = 0;  // it does not repeat
    for (int cause = 0; cause < CriticalPath::causes; ++cause) {
      most[cause] = std::max(most[cause], own[cause]);
    }
  }
  static_assert(static_cast<int>(Cause::late_arrival) == 0 &&
                static_cast<int>(Cause::latency) == 1);
  std::array<int, CriticalPath::causes> order{};
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + 2, order.end(), [&](int a, int b) { return most[a] > most[b]; });
  std::copy_n(order.begin(), followed, causes.begin());
}

Program::Delays Program::delays_of(const Tape::Timing& timing) const {
  const auto ps = [](Time time) { return static_cast<float>(time.ps); };
  Delays result{ps(timing.posting), ps(timing.answer),  ps(timing.pushing),
                ps(timing.pushed),  ps(timing.proxy),   ps(timing.proxy_overlap),
                ps(timing.lead),    ps(timing.service), ps(timing.latency),
                timing.most_ahead};
  CriticalPath shares;
  shares.add_like(timing.causes, Time{1});
  for (int cause = 0; cause < followed; ++cause) result.shares[cause] = shares[causes[cause]];
  return result;
}

void Program::add_line(const Tape& tape, std::size_t index,
                       std::span<const Extension::Repeat> repeated) {
  const std::vector<Tape::Step>& taped = tape.lines[index].steps;
  const auto here = [this] { return static_cast<std::uint32_t>(steps.size()); };
  Line line{.first_step = here(), .first_result = results, .is_first = tape.lines[index].is_first};
  std::vector<std::uint32_t> places;
  std::uint32_t farthest = 1;
  auto repeat = repeated.begin();
  for (std::size_t at = 0; at <= taped.size(); ++at) {
    for (; repeat != repeated.end() && repeat->end == at; ++repeat) {
      steps.push_back(
          {Tape::Kind::repeat, places[repeat->first], static_cast<std::uint32_t>(repeats.size())});
      repeats.push_back(*repeat);
    }
    if (at == taped.size()) break;
    places.push_back(here());
    const auto [kind, subject, timing] = taped[at];
    steps.push_back({kind, subject, static_cast<std::uint32_t>(delays.size())});
    if (kind == Tape::Kind::wait) farthest = std::max(farthest, subject);
    if (kind == Tape::Kind::send || kind == Tape::Kind::work) {
      delays.push_back(delays_of(tape.timings[timing]));
    }
  }
  steps.push_back({Tape::Kind::end});
  line.mask = std::bit_ceil(farthest) - 1;
  results += line.mask + 1;
  lines.push_back(line);
}

}  // namespace collsim
