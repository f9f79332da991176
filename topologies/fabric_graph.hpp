#pragma once

#include <boost/graph/adjacency_list.hpp>

#include "topologies/fabric.hpp"

namespace collsim {

struct FabricEdge {
  LinkId link;
};

/// A vertex for each VertexId and an edge for each LinkId.
struct Fabric::Graph : boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS,
                                             boost::no_property, FabricEdge> {
  using adjacency_list::adjacency_list;
};

}  // namespace collsim
