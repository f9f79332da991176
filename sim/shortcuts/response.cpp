#include "sim/shortcuts/response.hpp"

namespace collsim {

std::optional<Response> Response::of(Rehearsal& rehearsal, Time lateness) {
  const std::size_t ranks = rehearsal.cast().seats.size();
  Response response;
  response.lags_.resize(ranks * ranks);
  for (std::size_t late = 0; late < ranks; ++late) {
    std::vector<Time> arrivals(ranks);
    arrivals[late] = lateness;
    const std::optional<Outcome> outcome = rehearsal.play(arrivals);
    if (!outcome) return std::nullopt;
    for (std::size_t place = 0; place < ranks; ++place) {
      response.lags_[(place * ranks) + late] = outcome->exits[place];
    }
  }
  return response;
}

Time Response::exit_of(std::size_t place, std::span<const Time> arrivals) const {
  const Time* lags = &lags_[place * arrivals.size()];
  Time exit = arrivals[0] + lags[0];
  for (std::size_t other = 1; other < arrivals.size(); ++other) {
    exit = std::max(exit, arrivals[other] + lags[other]);
  }
  return exit;
}

void Response::shift(Outcome& outcome, std::span<const Time> arrivals) const {
  const Time last = std::ranges::max(arrivals);
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    outcome.exits[place] += exit_of(place, arrivals) - last - exit_of(place, outcome.arrivals);
  }
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    outcome.arrivals[place] = arrivals[place] - last;
  }
}

}  // namespace collsim
