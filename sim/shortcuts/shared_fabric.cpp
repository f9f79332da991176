#include "sim/shortcuts/shared_fabric.hpp"

#include "models/flow/flow_network.hpp"
#include "models/flow/non_bottleneck_links.hpp"
#include "models/links/faults.hpp"
#include "models/packet/outline.hpp"

namespace collsim {
namespace {

bool is_packet_model(const Settings& settings) {
  return network_model_of(settings).name == "packet";
}

/// Under `packet`, all traffic shares random draws, and transports remember faults and losses.
bool can_predict(const Settings& settings, bool has_several_jobs) {
  if (!is_packet_model(settings)) return network_model_of(settings).name == "flow";
  return !has_several_jobs && !Faults::any(settings) && settings[keys::loss] == 0;
}

}  // namespace

SharedFabric::SharedFabric(const NetworkContext& context, bool has_tenants, bool has_several_jobs)
    : context_(context),
      has_several_jobs_(has_several_jobs),
      is_predictable_(!has_tenants && can_predict(*context.settings, has_several_jobs) &&
                      // No route says which links a call takes there.
                      !context.fabric->router().takes_detours()),
      has_packets_(is_predictable_ && is_packet_model(*context.settings)) {}

bool SharedFabric::allows_skipping() const {
  return has_packets_ || network_model_of(*context_.settings).name == "flow";
}

bool SharedFabric::tells_connections_apart(const std::vector<int>& hosts) const {
  if (!is_predictable_ || has_packets_ || has_several_jobs_ || Faults::any(*context_.settings))
    return true;
  const Fabric& fabric = context_.fabric->nominal();
  const auto leaf_of = [&](int host) { return fabric.leaf_of(fabric.nic(host, 0)); };
  return context_.fabric->router().routing() == Routing::ecmp &&
         std::ranges::any_of(hosts, [&](int host) { return leaf_of(host) != leaf_of(hosts[0]); });
}

void SharedFabric::find_ample() {
  LiveFabric& fabric = *context_.fabric;
  ample_version_ = fabric.version();
  ample_.clear();
  const bool can_be_blocked = has_several_jobs_ && packet::spreads_congestion(*context_.settings);
  if (fabric.is_nominal() && !has_one_path(fabric.router().routing()) && !can_be_blocked) {
    ample_ = non_bottleneck_links(fabric.nominal(), fabric.router());
  }
}

const std::shared_ptr<SharedFabric::Twin>& SharedFabric::twin() {
  LiveFabric& fabric = *context_.fabric;
  if (twin_ && !twin_->is_spoilt && twin_->version == fabric.version() &&
      twin_->scheduler.now().ps < Time::limit_ps / 2) {
    return twin_;
  }
  twin_ = std::make_shared<Twin>();
  twin_->version = fabric.version();
  twin_->context = context_;
  twin_->context.scheduler = &twin_->scheduler;
  twin_->context.parties = nullptr;
  if (has_packets_) {
    twin_->network = network_model_of(*context_.settings).make(twin_->context);
  } else {
    twin_->network = std::make_unique<FlowNetwork>(twin_->context);
    if (!fabric.is_nominal()) twin_->network->routes_changed();
  }
  return twin_;
}

}  // namespace collsim
