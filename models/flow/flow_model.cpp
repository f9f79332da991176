// The `flow` model: its keys, and which parts a scenario needs.

#include "models/flow/flow_network.hpp"
#include "models/flow/fluid.hpp"
#include "models/flow/non_bottleneck_links.hpp"
#include "models/packet/transport.hpp"

namespace collsim {
namespace {

const Key<double> tolerance{
    {.key = "network.tolerance",
     .kind = Kind::share,
     .help = "How far the flows of a link with 8 or more may stay below their fair rate. Where a "
             "NIC sends 16 or more, or over 16,384 share links, also how long new rates may wait, "
             "as a share of a flow's duration. Both save time. 0 is exact.",
     .fallback = "0.005",
     .min = "0",
     .max = "0.1",
     .only_with = {{"network.model", {"flow"}}}}};

const Key<bool> queueing{{.key = "network.queueing",
                          .kind = Kind::flag,
                          .help =
                              "Whether flows wait in the queues of other jobs and tenants, and "
                              "feel their back-pressure. Without, links are only shared fairly.",
                          .fallback = "true",
                          .only_with = {{"network.model", {"flow"}}}}};

void check_for_flows(const Settings& settings) {
  refuse_loss(settings);
  packet::check_transport(settings);
}

const Registered<NetworkModel> flow{
    {.name = "flow",
     .help =
         "Flows share links max-min fairly, with queues and back-pressure. Fast, and without loss.",
     .check = check_for_flows,
     .make = [](const NetworkContext& context) -> std::unique_ptr<Network> {
       return std::make_unique<FlowNetwork>(context);
     }}};

}  // namespace

FlowNetwork::FlowNetwork(const NetworkContext& context)
    : FlowNetwork(context, [&context](Scheduler& scheduler, DrainListener& listener) {
        return std::make_unique<Fluid>(scheduler, listener, (*context.settings)[tolerance]);
      }) {
  window_ = context.settings->find<Bytes>("network.window");
  if (context.parties != nullptr && (*context.settings)[queueing]) {
    queues_ = std::make_unique<Queues>(context, *sharing_, outline());
    queues_->set_resources(router().resources());
  }
  if (router().takes_detours()) {
    detours_ = std::make_unique<Detours>();
    detours_->reset(router());
  }
  if (!fabric_->is_nominal() || detours_) return;
  lone_ = std::make_unique<LoneFlows>(router().resources().size());
  // Back-pressure can block a link that is never full.
  if (!has_one_path(router().routing()) && !(queues_ && queues_->spreads()))
    non_bottleneck_ = non_bottleneck_links(fabric_->nominal(), router());
}

}  // namespace collsim
