#include "models/links/hashed_paths.hpp"

namespace collsim {

void HashedPaths::add(const PairKey& connection, Router& router) {
  const VertexId first = fabric_->leaf_of(connection.from);
  const VertexId last = fabric_->leaf_of(connection.to);
  std::span<const int> ports = router.next_ports(first, last);
  for (VertexId at = first; ports.size() == 1; ports = router.next_ports(at, last)) {
    at = fabric_->link(router.link_at(at, ports.front())).to;
  }
  if (ports.empty()) return;
  first_of_leaves_.resize(2 * static_cast<std::size_t>(fabric_->vertex_count()));
  for (const int end : {2 * first, (2 * last) + 1}) {
    std::optional<PairKey>& earlier = first_of_leaves_[end];
    if (!earlier) earlier = connection;
    can_collide_ = can_collide_ || earlier != connection;
  }
  is_open_ = !can_collide_;
}

}  // namespace collsim
