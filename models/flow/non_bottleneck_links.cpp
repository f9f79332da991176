#include "models/flow/non_bottleneck_links.hpp"

#include <algorithm>

namespace collsim {

/// Peels the graph of classes from its ends. A class with one bundle left hangs on that bundle with
/// all that was peeled behind it, and only the traffic of those NICs crosses it, in either
/// direction.
std::vector<bool> non_bottleneck_links(const Fabric& fabric, const Router& router) {
  std::vector<bool> ample(router.resources().size());
  const std::size_t links = fabric.links().size();
  const SwitchClasses& classes = router.classes();
  const std::vector<SwitchClasses::Bundle>& bundles = classes.bundles();

  std::vector<double> supply(classes.count());
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    supply[classes.class_of(fabric.leaf_of(nic))] +=
        router.resources()[fabric.uplink(nic)].rate.bytes_per_second;
  }
  std::vector<int> bundles_left(classes.count());
  for (const SwitchClasses::Bundle& bundle : bundles) ++bundles_left[bundle.from];
  std::vector<int> ends;
  for (int each = 0; each < classes.count(); ++each) {
    if (bundles_left[each] == 1) ends.push_back(each);
  }
  const auto bundle_from = [&](int from, const auto& is_wanted) {
    int index = classes.bundles_from(from).first;
    while (!is_wanted(bundles[index].to)) ++index;
    return index;
  };
  for (std::size_t next = 0; next < ends.size(); ++next) {
    const int end = ends[next];
    if (bundles_left[end] == 0) continue;
    const int out = bundle_from(end, [&](int to) { return bundles_left[to] > 0; });
    const int onward = bundles[out].to;
    if (onward == end) continue;
    const int back = bundle_from(onward, [end](int to) { return to == end; });
    const double capacity = bundles[out].rate.bytes_per_second;
    constexpr double rounding = 1e-12;
    ample[links + out] = ample[links + back] = supply[end] <= capacity * (1 + rounding);
    supply[onward] += std::min(supply[end], capacity);
    bundles_left[end] = 0;
    if (--bundles_left[onward] == 1) ends.push_back(onward);
  }
  return ample;
}

}  // namespace collsim
