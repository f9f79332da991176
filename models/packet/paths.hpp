#pragma once

#include <vector>

#include "models/links/live_fabric.hpp"
#include "models/packet/switch_policy.hpp"

namespace collsim::packet {

/// What a transport may know of a path.
struct PathScale {
  Rate line_rate;
  Time latency;
  /// Of a full packet and its acknowledgement, when the path is idle.
  Time round_trip;
  int links = 0;

  /// The bandwidth-delay product.
  double pipe_bytes() const { return line_rate.bytes_per_second * round_trip.seconds(); }
};

/// A connection's way there and back.
struct Paths {
  const LinkId* there() const { return links.empty() ? nullptr : links.data(); }
  const LinkId* back() const { return links.empty() ? nullptr : links.data() + back_offset; }

  /// Both ways, each without its NIC's own link. Empty if the switches choose for each packet, or
  /// if there is no route.
  std::vector<LinkId> links;
  std::size_t back_offset = 0;
  PathScale scale;
};

class PathFinder {
 public:
  PathFinder(LiveFabric& fabric, PacketSizes sizes) : fabric_(&fabric), sizes_(sizes) {}

  /// With one path, it is the one that the flow model takes.
  void find(NicId source, NicId destination, std::uint32_t label, Paths& paths);
  /// Of the longest path to the first NIC, which stands for the fabric.
  PathScale longest();
  /// Whether no packet can get there and be answered, as links and routes are now.
  bool is_cut(NicId source, NicId destination, const Paths& paths);

 private:
  bool append_route(NicId source, NicId destination, std::uint32_t label, Paths& paths);
  void add_to_scale(LinkId link, PathScale& scale) const;
  PathScale measure_any_path(NicId source, NicId destination);

  LiveFabric* fabric_;
  PacketSizes sizes_;
  Route route_;
};

}  // namespace collsim::packet
