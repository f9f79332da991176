#include "sim/shortcuts/extension.hpp"

namespace collsim {
namespace {

std::span<const Tape::Step> pass_of(const Tape& tape, const Tape::Loop& loop, Count pass) {
  return std::span(tape.lines[loop.line].steps)
      .subspan(loop.starts[pass], loop.starts[pass + 1] - loop.starts[pass]);
}

/// Blocks differ by an element for each channel.
bool are_alike(Bytes a, Bytes b) {
  constexpr double few_bytes = 512;
  return std::abs(a.real() - b.real()) <= few_bytes + (a.real() / 100);
}

/// Then a block that is one element longer takes a round trip more, wherever it goes.
bool straddles_rendezvous(const Tape& tape) {
  std::optional<Bytes> largest_eager;
  std::optional<Bytes> smallest_other;
  for (const Tape::Timing& timing : tape.timings) {
    if (timing.messages == 0) continue;
    if (timing.answer > Time{}) {
      smallest_other = std::min(smallest_other.value_or(timing.size), timing.size);
    } else {
      largest_eager = std::max(largest_eager.value_or(timing.size), timing.size);
    }
  }
  return largest_eager && smallest_other && are_alike(*smallest_other, *largest_eager);
}

/// The first pass from which all but the last ones take the same steps. Earlier ones lack the waits
/// for what a pass before them has started.
Count first_settled(const Tape& tape, const Tape::Loop& loop) {
  const auto same = [&](const Tape::Step& a, const Tape::Step& b) {
    if (a.kind != b.kind || a.subject != b.subject) return false;
    if (a.kind != Tape::Kind::send) return true;
    return are_alike(tape.timings[a.timing].size, tape.timings[b.timing].size);
  };
  Count pass = loop.end_of_middle() - 1;
  while (pass > 1 && std::ranges::equal(pass_of(tape, loop, pass - 1),
                                        pass_of(tape, loop, loop.end_of_middle() - 1), same)) {
    --pass;
  }
  return pass;
}

struct Sums {
  std::int64_t messages = 0;
  Bytes bytes;
  /// By connection.
  std::vector<double> carried;
  std::vector<double> pushing;
  /// By rank: its sends and its work.
  std::map<int, double> operations;
};

/// Of the tape, if one pass of each loop also stands for those left out. Ranks may differ from pass
/// to pass, so it must be the same pass for all. `pass` counts from the end if it is negative.
Sums add_up(const Tape& tape, std::optional<Count> pass) {
  std::vector<std::vector<const Tape::Loop*>> loops_of(tape.lines.size());
  for (const Tape::Loop& loop : tape.loops) loops_of[loop.line].push_back(&loop);
  Sums sums;
  sums.carried.resize(tape.connections.size());
  sums.pushing.resize(tape.connections.size());
  std::vector<Count> weights;
  for (std::size_t line = 0; line < tape.lines.size(); ++line) {
    const std::vector<Tape::Step>& steps = tape.lines[line].steps;
    double& operations = sums.operations[tape.lines[line].rank];
    weights.assign(steps.size(), 1);
    for (const Tape::Loop* loop : loops_of[line]) {
      if (!pass) break;
      const Count chosen = *pass < 0 ? loop->end_of_middle() + *pass : *pass;
      for (std::uint32_t at = loop->starts[chosen]; at < loop->starts[chosen + 1]; ++at) {
        weights[at] *= 1 + loop->passes - loop->run;
      }
    }
    for (std::size_t at = 0; at < steps.size(); ++at) {
      const auto [kind, subject, index] = steps[at];
      if (kind != Tape::Kind::send && kind != Tape::Kind::work) continue;
      const Tape::Timing& timing = tape.timings[index];
      const auto weight = static_cast<double>(weights[at]);
      operations += weight;
      if (kind == Tape::Kind::work) continue;
      sums.messages += weights[at] * timing.messages;
      sums.bytes += timing.size * weights[at];
      sums.carried[subject] += weight * (1 + timing.size.real());
      sums.pushing[subject] += weight * timing.pushing.seconds();
    }
  }
  return sums;
}

/// A wait after a repeated window may only reach into its loop, or the distance would change.
bool waits_stay_inside(const Tape& tape, const Tape::Loop& loop, const Extension::Repeat& repeat) {
  const std::vector<Tape::Step>& steps = tape.lines[loop.line].steps;
  std::uint32_t operations = 0;
  for (std::uint32_t at = loop.starts.front(); at < steps.size(); ++at) {
    if (steps[at].kind != Tape::Kind::wait) {
      ++operations;
    } else if (at >= repeat.first && steps[at].subject > operations) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Extension> Extension::of(const Tape& tape) {
  if (!tape.is_whole() || straddles_rendezvous(tape)) return std::nullopt;
  // Loops that run side by side are in their steady state only until the first of them ends.
  std::vector<Time> steady_until;
  for (const Tape::Loop& loop : tape.loops) {
    if (loop.ordinal >= steady_until.size()) steady_until.resize(loop.ordinal + 1, Time::never());
    steady_until[loop.ordinal] =
        std::min(steady_until[loop.ordinal], loop.times[loop.end_of_middle()]);
  }
  Extension extension;
  extension.repeats.resize(tape.lines.size());
  for (const Tape::Loop& loop : tape.loops) {
    const Count earliest_end = first_settled(tape, loop) + tape.window();
    Count end = loop.end_of_middle();
    if (earliest_end > end) return std::nullopt;
    while (end > earliest_end && loop.times[end] > steady_until[loop.ordinal]) --end;
    const Repeat repeat{loop.starts[end - tape.window()], loop.starts[end],
                        (loop.passes - loop.run) / tape.window(), loop.is_outermost};
    if (!waits_stay_inside(tape, loop, repeat)) return std::nullopt;
    if (repeat.first < repeat.end) extension.repeats[loop.line].push_back(repeat);
  }
  for (std::vector<Repeat>& of_line : extension.repeats) {
    std::ranges::sort(of_line, {}, &Repeat::end);
  }

  const Sums taped = add_up(tape, std::nullopt);
  const Sums whole = add_up(tape, 1);
  if (const Sums check = add_up(tape, -1);
      check.messages != whole.messages || check.bytes != whole.bytes) {
    return std::nullopt;
  }
  extension.messages = whole.messages;
  extension.bytes_sent = whole.bytes;
  for (std::size_t index = 0; index < taped.carried.size(); ++index) {
    extension.growth.push_back(whole.carried[index] / std::max(1.0, taped.carried[index]));
    extension.added_pushing =
        std::max(extension.added_pushing, whole.pushing[index] - taped.pushing[index]);
  }
  for (const auto& [rank, operations] : taped.operations) {
    if (operations > 0) extension.growth_of_rank[rank] = whole.operations.at(rank) / operations;
  }
  return extension;
}

}  // namespace collsim
