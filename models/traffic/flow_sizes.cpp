#include "models/traffic/flow_sizes.hpp"

#include <fmt/format.h>

#include "common/base/quantity_text.hpp"
#include "common/config/registry.hpp"

namespace collsim {
namespace {

using Bands = std::vector<FlowSizes::Band>;

struct Mix {
  std::string name;
  std::string help;
  /// Bytes, and the percentage of flows up to that size.
  std::vector<std::pair<double, double>> percentiles;
};

// Both as tabulated by the authors of HPCC (Li et al., SIGCOMM 2019).
const Registered<Mix> web_search{
    {"web-search",
     "A search cluster's flows: half under 80 kB, mean 1.7 MB, up to 30 MB.",
     {{1e4, 15},
      {2e4, 20},
      {3e4, 30},
      {5e4, 40},
      {8e4, 53},
      {2e5, 60},
      {1e6, 70},
      {2e6, 80},
      {5e6, 90},
      {1e7, 97},
      {3e7, 100}}}};
const Registered<Mix> hadoop{
    {"hadoop",
     "A Hadoop cluster's flows: half under 700 B, mean 120 kB, up to 10 MB.",
     {{100, 1},
      {200, 2},
      {300, 5},
      {350, 15},
      {400, 20},
      {500, 30},
      {600, 40},
      {700, 50},
      {1e3, 60},
      {2e3, 67},
      {7e3, 70},
      {3e4, 72},
      {5e4, 82},
      {8e4, 87},
      {1.2e5, 90},
      {3e5, 95},
      {1e6, 97.5},
      {2e6, 99},
      {1e7, 100}}}};

bool is_name(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0;
}

Bands bands_of(const Mix& mix) {
  Bands bands;
  std::pair<double, double> last{1, 0};
  for (const auto& point : mix.percentiles) {
    bands.push_back({last.first, point.first, (point.second - last.second) / 100});
    last = point;
  }
  return bands;
}

Bands parse_bands(std::string_view text) {
  if (is_name(text)) return bands_of(Registry<Mix>::find(text, "flow-size mix"));
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const std::vector<std::string> items = split(text, ',');
  Bands bands;
  double total = 0;
  for (const std::string& item : items) {
    const std::size_t at = item.find('@');
    const Bytes size = parse_size(item.substr(0, at));
    const double chance = at == std::string::npos ? 1.0 / static_cast<double>(items.size())
                                                  : parse_share(item.substr(at + 1));
    if (size < Bytes{1} || size > Bytes{std::int64_t{1} << 34} || chance <= 0) {
      throw InputError(
          fmt::format("'{}' is out of range; use 1B to 16GiB, and a share above 0", item));
    }
    bands.push_back({size.real(), size.real(), chance});
    total += chance;
  }
  if (std::abs(total - 1) > 1e-6) {
    throw InputError(fmt::format(
        "the shares add up to {:g}%; make them 100%, as in [64KiB@90%, 8MiB@10%]", total * 100));
  }
  return bands;
}

const Key<std::string> flow_size{
    {.key = "background.flow_size",
     .kind = Kind::text,
     .help =
         "The sizes of their flows: one size, a list of equally likely ones, a list with shares "
         "of the flows such as [64KiB@90%, 8MiB@10%], or a measured mix.",
     .fallback = "1MiB",
     .options = Registry<Mix>::options,
     .canonical =
         [](std::string_view text) {
           text = trim(text);
           parse_bands(text);
           return is_name(text) ? canonical_name(text) : std::string(text);
         },
     .list = ListUse::value}};

}  // namespace

FlowSizes::FlowSizes(const Settings& settings) : bands_(parse_bands(settings[flow_size])) {}

Bytes FlowSizes::draw(Random& random) const {
  double place = random.uniform();
  auto band = bands_.begin();
  for (; band + 1 != bands_.end() && place >= band->chance; ++band) place -= band->chance;
  return {std::llround(band->low + ((band->high - band->low) * place / band->chance))};
}

Bytes FlowSizes::mean() const {
  double bytes = 0;
  for (const Band& band : bands_) bytes += band.chance * (band.low + band.high) / 2;
  return {std::llround(bytes)};
}

Bytes FlowSizes::largest() const {
  return {std::llround(std::ranges::max(bands_, {}, &Band::high).high)};
}

}  // namespace collsim
