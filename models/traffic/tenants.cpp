#include "models/traffic/tenants.hpp"

#include <algorithm>

#include "models/flow/flow_network.hpp"

namespace collsim {
namespace {

const Key<std::string> pattern{
    {.key = "background.pattern",
     .kind = Kind::name,
     .help = "Where other tenants' flows go. They run on all hosts, the job's included.",
     .fallback = "uniform",
     .options = fixed_options(
         {{"uniform", "Each flow to another host drawn at random."},
          {"permutation", "Each host sends to one other, and receives from one."},
          {"incast",
           "Groups of hosts send at the same moment to one host, drawn anew each time."}})}};
const Key<double> load{{.key = "background.load",
                        .kind = Kind::share,
                        .help = "The share of each host link's rate that other tenants offer.",
                        .fallback = "0",
                        .min = "0",
                        .max = "1"}};
const Key<std::int64_t> max_flows{
    {.key = "background.max_flows",
     .kind = Kind::integer,
     .help = "Their flows that a host has open at once. More wait their turn.",
     .when_absent = "8 for each of its NICs",
     .min = "1",
     .max = "1024"}};
const Key<std::int64_t> fan_in{{.key = "background.fan_in",
                                .kind = Kind::integer,
                                .help = "The hosts in an incast group.",
                                .fallback = "8",
                                .min = "2",
                                .max = "65536",
                                .only_with = {{"background.pattern", {"incast"}}}}};

/// Keeps their connections apart from the job's.
constexpr std::uint32_t tenant_bit = 1U << 31;

}  // namespace

bool Tenants::any(const Settings& settings) {
  return settings[load] > 0;
}

void Tenants::check(const Settings& settings, int hosts) {
  if (any(settings) && hosts < 2) {
    settings.refuse(load,
                    "other tenants need two hosts to talk between; add hosts, or set it to 0");
  }
}

Tenants::Tenants(const NetworkContext& context, Network& network)
    : context_(context),
      fabric_(&context.fabric->nominal()),
      sizes_(*context.settings),
      max_flows_(static_cast<int>(
          context.settings->find(max_flows).value_or(8 * fabric_->nics_per_host()))),
      most_to_one_host_(std::max(max_flows_ / 4, (2 * max_flows_ / (fabric_->hosts() - 1)) + 1)),
      link_rate_(fabric_->link(fabric_->uplink(0)).rate),
      scheduler_(context.scheduler),
      network_(&network) {
  for (NicId nic = 0; nic < fabric_->nic_count(); ++nic) {
    total_rate_ += fabric_->link(fabric_->uplink(nic)).rate.bytes_per_second;
  }
  const double offered = (*context.settings)[load] * total_rate_ / fabric_->hosts();
  mean_gap_ = Framing(*context.settings).on_wire(sizes_.mean()).real() / offered;
  make_sources(*context.settings, context.seed.child("background"));
  warm_up();
}

void Tenants::make_sources(const Settings& settings, Seed seed) {
  const int hosts = fabric_->hosts();
  const std::string name = settings[pattern];
  const std::vector<int> drawn = Random(seed.child("partners")).derangement(hosts);
  const int group_size = name == "incast" ? settings.count(fan_in) : 1;
  for (int host = 0; host < hosts; ++host) {
    sources_.push_back(
        {Random(seed.child(drawn[host] / group_size)), name == "permutation" ? drawn[host] : -1});
  }
}

void Tenants::warm_up() {
  Scheduler scheduler;
  FlowNetwork rehearsal({context_.settings, &scheduler, context_.fabric, context_.seed});
  scheduler_ = &scheduler;
  Network* const network = std::exchange(network_, &rehearsal);
  const std::int64_t started_before = flows_started_;
  next_look_ = INT64_MAX;
  for (int host = 0; host < fabric_->hosts(); ++host) {
    Source& source = sources_[host];
    source.next_flow = {};
    source.alarm = Time::never();
    advance(source);
    serve(host);
  }
  run_into_steady_state(scheduler);

  scheduler_ = context_.scheduler;
  network_ = network;
  // A rest ends with another warm-up, which must cost little beside the flows between two rests.
  flows_between_looks_ = 1000 + (16 * (flows_started_ - started_before));
  next_look_ = flows_started_ + flows_between_looks_;
  last_look_ = scheduler_->now();
  for (const Transfer& transfer : rehearsal.unfinished()) network->start(transfer);
  for (int host = 0; host < fabric_->hosts(); ++host) {
    Source& source = sources_[host];
    source.next_flow += scheduler_->now() - scheduler.now();
    source.alarm = Time::never();
    serve(host);
  }
}

/// Doubles the time until the number of open flows has stopped growing, and the flows that a host
/// can hold have been replaced several times.
void Tenants::run_into_steady_state(Scheduler& scheduler) {
  constexpr int samples = 16;
  constexpr int most_doublings = 8;
  Time span = std::max((sizes_.mean() / link_rate_) * 16, sizes_.largest() / link_rate_);
  double last_open = 0;
  for (int round = 0; round <= most_doublings; ++round) {
    const std::int64_t started_before = flows_started_;
    double open = 0;
    for (int sample = 0; sample < samples; ++sample) {
      scheduler.run_until(scheduler.now() + Time{span.ps / samples});
      open += static_cast<double>(flows_.in_use()) / samples;
    }
    const bool renewed = static_cast<double>(flows_started_ - started_before) >= 4 * open;
    if (round > 0 && renewed && open <= last_open * 1.05) return;
    last_open = open;
    span = scheduler.now();
  }
}

void Tenants::advance(Source& source) const {
  // At a vanishing load the next flow may lie beyond the end of time.
  constexpr double a_week = 604'800;
  source.next_flow += Time::from_seconds(std::min(source.random.exponential(mean_gap_), a_week));
}

void Tenants::look_for_stall() {
  next_look_ = flows_started_ + flows_between_looks_;
  if (!network_->is_stalled_since(std::exchange(last_look_, scheduler_->now()))) return;
  resting_since_ = scheduler_->now();
  network_->on_end_of_stall(on_end_of_stall_);
}

void Tenants::end_rest(std::uint64_t /*unused*/) {
  rested_ = scheduler_->now() - time_at_work();
  resting_since_.reset();
  warm_up();
}

void Tenants::serve(int host) {
  if (flows_started_ >= next_look_) look_for_stall();
  if (resting_since_) return;
  Source& source = sources_[host];
  const auto has_room = [&] { return std::ssize(source.open_to) < max_flows_; };
  while (has_room() && source.next_flow <= scheduler_->now()) start_flow(host);
  if (!has_room() || source.alarm != Time::never()) return;
  source.alarm = source.next_flow;
  scheduler_->at(source.next_flow, *this, host);
}

void Tenants::start_flow(int host) {
  Source& source = sources_[host];
  const int hosts = fabric_->hosts();
  const int drawn = source.random.below(hosts);
  const int other = (host + 1 + source.random.below(hosts - 1)) % hosts;
  const int nic = source.random.below(fabric_->nics_per_host());
  const int far_nic = source.random.below(fabric_->nics_per_host());
  int destination = drawn == host ? other : drawn;
  // Otherwise the flows to one slow host would take every place, and silence all other traffic.
  while (destination == host ||
         std::ranges::count(source.open_to, destination) >= most_to_one_host_) {
    destination = (destination + 1) % hosts;
  }
  if (source.partner >= 0) destination = source.partner;
  const std::uint32_t flow = flows_.acquire();
  flows_[flow] = {host, destination};
  network_->start({.source = fabric_->nic(host, nic),
                   .destination = fabric_->nic(destination, far_nic),
                   .connection = tenant_bit | source.started++,
                   .size = sizes_.draw(source.random),
                   .client = this,
                   .id = flow,
                   .tenant = true});
  ++flows_started_;
  source.open_to.push_back(destination);
  advance(source);
}

void Tenants::handle(std::uint64_t host) {
  // An alarm from before a rest no longer counts.
  if (sources_[host].alarm != scheduler_->now()) return;
  sources_[host].alarm = Time::never();
  serve(static_cast<int>(host));
}

void Tenants::delivered(std::uint32_t flow, const Delivery& /*delivery*/) {
  const auto [host, destination] = flows_[flow];
  flows_.release(flow);
  std::vector<int>& open_to = sources_[host].open_to;
  open_to.erase(std::ranges::find(open_to, destination));
  serve(host);
}

void Tenants::aborted(std::uint32_t flow, const std::string& /*reason*/) {
  delivered(flow, {});
}

}  // namespace collsim
