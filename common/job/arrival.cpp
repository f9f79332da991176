#include "common/job/arrival.hpp"

#include "common/config/registry.hpp"

namespace collsim {
namespace {

struct Shape {
  std::string name;
  std::string help;
  /// A rank's delay as a share of the skew. `last` is the highest rank, at least 1.
  double (*lateness)(int rank, int last, Random& random);
};

const Registered<Shape> none{{"none", "All ranks arrive together.",
                              [](int /*rank*/, int /*last*/, Random& /*random*/) { return 0.0; }}};
const Registered<Shape> first_late{
    {"first-late", "Rank 0 is late by the skew.",
     [](int rank, int /*last*/, Random& /*random*/) { return rank == 0 ? 1.0 : 0.0; }}};
const Registered<Shape> last_late{
    {"last-late", "The highest rank is late by the skew.",
     [](int rank, int last, Random& /*random*/) { return rank == last ? 1.0 : 0.0; }}};
const Registered<Shape> ascending{
    {"ascending", "Delays rise evenly with the rank, from 0 to the skew.",
     [](int rank, int last, Random& /*random*/) { return static_cast<double>(rank) / last; }}};
const Registered<Shape> descending{{"descending",
                                    "Delays fall evenly with the rank, from the skew to 0.",
                                    [](int rank, int last, Random& /*random*/) {
                                      return 1 - (static_cast<double>(rank) / last);
                                    }}};
const Registered<Shape> drawn{
    {"random",
     "Rank 0 is on time, the highest rank is late by the skew, and the others are drawn uniformly "
     "between them for each call.",
     [](int rank, int last, Random& random) {
       if (rank == 0) return 0.0;
       return rank == last ? 1.0 : random.uniform();
     }}};

const Condition someone_is_late{
    "job.arrival.pattern",
    Registry<Shape>::names_where([](const Shape& shape) { return shape.name != "none"; })};

const Key<std::string> pattern{{.key = "job.arrival.pattern",
                                .kind = Kind::name,
                                .help = "Which ranks are late, given a skew or an imbalance.",
                                .fallback = "last-late",
                                .options = Registry<Shape>::options}};
const Key<Time> skew{{.key = "job.arrival.skew",
                      .kind = Kind::time,
                      .help = "Last arrival minus first arrival.",
                      .fallback = "0",
                      .max = "3600s",
                      .only_with = {someone_is_late}}};
const Key<double> imbalance{
    {.key = "job.arrival.imbalance",
     .kind = Kind::number,
     .help = "The skew as a maximum imbalance factor: a multiple of the time to send the whole "
             "vector from the first rank to the last on an idle fabric.",
     .fallback = "0",
     .min = "0",
     .max = "1000000",
     .only_with = {someone_is_late}}};

}  // namespace

ArrivalPattern::ArrivalPattern(const Settings& settings)
    : lateness_(Registry<Shape>::find(settings[pattern]).lateness),
      skew_(settings[skew]),
      imbalance_(settings[imbalance]) {
  if (skew_ > Time{} && imbalance_ > 0) {
    settings.refuse(imbalance, "job.arrival.skew gives the skew too; set one of the two to 0");
  }
}

std::vector<Time> ArrivalPattern::delays(int ranks, Time message_time, Seed seed) const {
  std::vector<Time> result(ranks);
  if (ranks == 1) return result;
  const Time longest = skew_ + (message_time * imbalance_);
  Random random(seed);
  for (int rank = 0; rank < ranks; ++rank) {
    result[rank] = longest * lateness_(rank, ranks - 1, random);
  }
  return result;
}

}  // namespace collsim
