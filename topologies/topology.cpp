#include "topologies/topology.hpp"

#include <fmt/format.h>

#include <cmath>

namespace collsim {
namespace {

const Key<std::string> topology{{.key = "fabric.topology",
                                 .kind = Kind::name,
                                 .help = "How hosts and switches are wired.",
                                 .fallback = "leaf-spine",
                                 .options = Registry<Topology>::options}};

}  // namespace

namespace keys {
const Key<double> oversubscription{
    {.key = "fabric.oversubscription",
     .kind = Kind::ratio,
     .help = "A leaf or edge switch has (host links / this) uplinks. If that is no whole number, "
             "it is rounded up and the uplinks are slowed to keep the ratio.",
     .fallback = "1",
     .min = "0.25",
     .max = "1024",
     .only_with = {topology_reads(&oversubscription)}}};
const Key<std::int64_t> hosts{
    {.key = "fabric.hosts",
     .kind = Kind::integer,
     .help = "The number of hosts on the fabric. Of a file's hosts, the first so many.",
     .when_absent = "required, unless fabric.k or fabric.file gives it",
     .min = "1",
     .max = "1048576"}};
const Key<Rate> bandwidth{{.key = "fabric.bandwidth",
                           .kind = Kind::rate,
                           .help = "Each link, in each direction, unless fabric.file gives its "
                                   "rate. A host.preset makes the default the rate of its NICs.",
                           .fallback = "100Gbps",
                           .min = "1kbps",
                           .max = "1000Tbps"}};
const Key<Time> latency{{.key = "fabric.latency",
                         .kind = Kind::time,
                         .help = "Each link, with the switch or NIC that it leads to.",
                         .fallback = "1us",
                         .max = "10s"}};
const Key<std::int64_t> nics{{.key = "host.nics",
                              .kind = Kind::integer,
                              .help = "NICs per host, each with a link of its own.",
                              .fallback = "1",
                              .min = "1",
                              .max = "64"}};
}  // namespace keys

FabricPlan plan_fabric(const Settings& settings) {
  if (const Declaration& file = *find_scenario_key("fabric.file");
      settings.given(file) && !settings.given(topology)) {
    settings.refuse(file, "is read only with fabric.topology=file; add that");
  }
  return Registry<Topology>::find(settings[topology]).plan(settings);
}

void make_room(Settings& settings, int hosts, const Origin& origin) {
  if (const auto own = Registry<Topology>::find(settings[topology]).make_room) {
    own(settings, hosts, origin);
  } else if (settings.find(keys::hosts).value_or(0) < hosts) {
    settings.set(keys::hosts.key, {std::int64_t{hosts}, origin});
  }
}

Condition topology_reads(const Declaration* key) {
  return {"fabric.topology", Registry<Topology>::names_where([key](const Topology& each) {
            return std::ranges::count(each.reads, key) > 0;
          })};
}

Cabling::Cabling(const Settings& settings)
    : hosts(settings.count(keys::hosts)),
      nics_per_host(settings.count(keys::nics)),
      rate(settings[keys::bandwidth]),
      latency(settings[keys::latency]) {
  check_cable_count(settings, nic_count());
}

Fabric Cabling::with_leaves(const std::string& stem, int nics_per_leaf) const {
  Fabric fabric(hosts, nics_per_host);
  const VertexId first = fabric.add_switches(stem, divide_rounding_up(nic_count(), nics_per_leaf));
  for (NicId nic = 0; nic < nic_count(); ++nic) {
    fabric.attach(nic, first + (nic / nics_per_leaf), rate, latency);
  }
  return fabric;
}

Uplinks::Uplinks(const Settings& settings, int leaves, int host_links,
                 std::vector<std::string>& warnings)
    : rate(settings[keys::bandwidth]) {
  const double ratio = settings[keys::oversubscription];
  const double wanted = host_links / ratio;
  const bool whole = std::abs(std::round(wanted) - wanted) <= wanted * slack;
  count = static_cast<int>(whole ? std::round(wanted) : std::ceil(wanted));
  if (ratio != 1) summary = fmt::format(", {:g}:1 oversubscribed", ratio);
  if (ratio != 1 && leaves == 1) {
    warnings.emplace_back(
        "all hosts fit on one switch, so fabric.oversubscription has no effect; put fewer on a "
        "switch with fabric.hosts_per_leaf or fabric.k");
  }
  if (whole || leaves == 1) return;
  rate = rate * (wanted / count);
  warnings.push_back(fmt::format(
      "{} host links at {:g}:1 would need {:.3g} uplinks; using {} of {:.4g}Gbps to keep the ratio",
      host_links, ratio, wanted, count, rate.bytes_per_second * 8 / 1e9));
}

void check_cable_count(const Settings& settings, std::int64_t cables) {
  if (cables <= max_cables) return;
  settings.refuse(keys::hosts, fmt::format("this fabric has {} cables, above the limit of {}; use "
                                           "fewer hosts, NICs or uplinks",
                                           cables, max_cables));
}

}  // namespace collsim
