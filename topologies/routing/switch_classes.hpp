#pragma once

#include <memory>
#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// The fabric with its symmetry folded away, which keeps routing tables small and lets a sprayed
/// flow be described by a handful of links.
///
/// Every switch with a NIC is a class of its own. Other switches share a class when they have the
/// same links, by tier, rate and latency, to every class: all spines, or a pod's aggregation
/// switches. So members are equally far from any NIC, and sprayed traffic loads their like links
/// equally.
class SwitchClasses {
 public:
  /// All links of one tier, rate and latency from one class to another.
  struct Bundle {
    int from;
    int to;
    /// The bundle's place among the ports of each switch in `from`.
    int first_port;
    int ports;
    Rate rate;  ///< of all its links together
    Time latency;
    LinkId example;
    int cost;  ///< of its tier
  };

  /// A link between two switches, with what a route needs to know to go on from its far end.
  struct Port {
    LinkId link;
    VertexId to;
  };

  /// `rates` has each link's present rate. Links at 0 are left out.
  SwitchClasses(const Fabric& fabric, std::span<const Rate> rates);

  int count() const { return static_cast<int>(first_bundle_.size()) - 1; }
  int class_of(VertexId a_switch) const { return switches_[a_switch - first_switch_].a_class; }
  /// A switch's links to other switches are its ports, ordered alike throughout its class.
  Port port(VertexId a_switch, int index) const { return port(first_port(a_switch) + index); }
  /// The same by a number that runs through all switches.
  Port port(int number) const { return ports_[number]; }
  int first_port(VertexId a_switch) const { return switches_[a_switch - first_switch_].first_port; }

  const std::vector<Bundle>& bundles() const { return bundles_; }
  /// Indices into `bundles` of those that leave a class, as first and end.
  std::pair<int, int> bundles_from(int a_class) const {
    return {first_bundle_[a_class], first_bundle_[a_class + 1]};
  }
  /// The least cost of a path to each class from this one; -1 where there is no path.
  std::vector<int> distances_from(int a_class) const;

 private:
  struct Quotient;
  struct Switch {
    int a_class = 0;
    int first_port = 0;
  };

  void collect_ports(const Fabric& fabric, std::span<const Rate> rates);
  void refine(const Fabric& fabric, std::span<const Rate> rates);
  void make_bundles(const Fabric& fabric, std::span<const Rate> rates);
  std::span<Port> ports_of(std::size_t switch_index);

  VertexId first_switch_;
  std::vector<Switch> switches_;
  std::vector<Port> ports_;
  std::vector<Bundle> bundles_;
  std::vector<int> first_bundle_;
  std::shared_ptr<const Quotient> quotient_;
};

}  // namespace collsim
