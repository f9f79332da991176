#include "sim/simgrid/platform_export.hpp"

#include <fmt/format.h>

#include "models/hosts/host_keys.hpp"
#include "models/network.hpp"
#include "topologies/topology.hpp"

namespace collsim {
namespace {

/// The file lists a route for each pair.
constexpr int most_exported_nics = 1024;

std::string padded(int number, int of) {
  return fmt::format("{:0{}}", number, std::to_string(of - 1).size());
}

std::string cable_name(const Fabric& fabric, LinkId link) {
  const Link& up = fabric.link(std::min(link, reverse(link)));
  return fmt::format("{}-{}-{}", fabric.name(up.from), fabric.name(up.to), link / 2);
}

std::string_view direction_of(LinkId link) {
  return link < reverse(link) ? "UP" : "DOWN";
}

/// SimGrid has no rate without a limit.
double finite(Rate rate) {
  return std::min(rate.bytes_per_second, 1e15);
}

void write_config(const Settings& settings, const HostCosts& host, std::FILE* out) {
  const auto set = [out](std::string_view name, const auto& value) {
    fmt::print(out, "    <prop id=\"{}\" value=\"{}\"/>\n", name, value);
  };
  fmt::print(out, "  <!-- SimGrid's defaults describe TCP across a wide area. -->\n  <config>\n");
  set("network/crosstraffic", 0);
  set("network/TCP-gamma", 0);
  set("network/weight-S", 0);
  const std::int64_t eager = std::min<std::int64_t>(host.rendezvous.count, INT32_MAX - 1) + 1;
  // SMPI charges nothing for the round trip of a rendezvous.
  set("smpi/lat-factor", eager < INT32_MAX ? fmt::format("0:1;{}:3", eager) : "0:1");
  set("smpi/bw-factor", fmt::format("0:{}", Framing(settings).efficiency()));
  set("network/loopback-bw", finite(host.node_rate));
  set("network/loopback-lat", host.node_latency.seconds());
  set("smpi/async-small-thresh", eager);
  set("smpi/send-is-detached-thresh", eager);
  if (host.post > Time{}) {
    for (const char* name : {"smpi/os", "smpi/ois"}) {
      set(name, fmt::format("0:{}:0", host.post.seconds()));
    }
  }
  fmt::print(out, "  </config>\n");
}

void write_links(const Fabric& fabric, const HostCosts& host, std::FILE* out) {
  for (LinkId id = 0; id < std::ssize(fabric.links()); id += 2) {
    const Link& link = fabric.link(id);
    const bool of_host = link.tier == 0;
    fmt::print(out,
               "    <link id=\"{}\" bandwidth=\"{}Bps\" latency=\"{}ps\" "
               "sharing_policy=\"SPLITDUPLEX\"/>\n",
               cable_name(fabric, id), link.rate.bytes_per_second * (of_host ? host.nic_share : 1),
               link.latency.ps + (of_host ? host.nic_latency.ps / 2 : 0));
  }
  if (fabric.nics_per_host() == 1) return;
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    fmt::print(out,
               "    <link id=\"{}-inside\" bandwidth=\"{}Bps\" latency=\"{}ps\" "
               "sharing_policy=\"SPLITDUPLEX\"/>\n",
               fabric.name(nic), finite(host.node_rate), host.node_latency.ps / 2);
  }
}

void write_routes(const Fabric& fabric, Router& router, std::FILE* out) {
  const auto pass = [out](const std::string& link, std::string_view direction) {
    fmt::print(out, R"(<link_ctn id="{}" direction="{}"/>)", link, direction);
  };
  Route route;
  for (NicId from = 0; from < fabric.nic_count(); ++from) {
    for (NicId to = 0; to < fabric.nic_count(); ++to) {
      if (from == to) continue;
      fmt::print(out, R"(    <route src="{}" dst="{}" symmetrical="NO">)",
                 platform_host_name(fabric, from), platform_host_name(fabric, to));
      if (fabric.host_of(from) == fabric.host_of(to)) {
        pass(fabric.name(from) + "-inside", "UP");
        pass(fabric.name(to) + "-inside", "DOWN");
      } else {
        router.find_route(from, to, 0, route);
        for (const Route::Hop& hop : route.hops) {
          pass(cable_name(fabric, hop.resource), direction_of(hop.resource));
        }
      }
      fmt::print(out, "</route>\n");
    }
  }
}

}  // namespace

std::string platform_host_name(const Fabric& fabric, NicId nic) {
  const int host = fabric.host_of(nic);
  std::string name = fabric.host_name(host);
  if (name == fmt::format("host{}", host)) name = "host" + padded(host, fabric.hosts());
  const int nics = fabric.nics_per_host();
  return nics == 1 ? name : name + "." + padded(nic % nics, nics);
}

std::string platform_link_name(const Fabric& fabric, LinkId link) {
  return fmt::format("{}_{}", cable_name(fabric, link), direction_of(link));
}

std::vector<std::string> write_platform(const Fabric& fabric, const Settings& settings,
                                        std::FILE* out) {
  if (fabric.nic_count() > most_exported_nics) {
    settings.refuse(keys::hosts,
                    fmt::format("a platform lists a route for each pair, so it takes up to {} "
                                "NICs, not {}; lower fabric.hosts",
                                most_exported_nics, fabric.nic_count()));
  }
  const HostCosts host = HostSpec(settings).costs;
  const bool keeps_routing = has_one_path(routing_of(settings));
  LiveFabric routed(fabric, keeps_routing ? routing_of(settings) : Routing::fixed,
                    seed_of(settings, 0));
  fmt::print(out,
             "<?xml version=\"1.0\"?>\n"
             "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
             "<platform version=\"4.1\">\n");
  write_config(settings, host, out);
  fmt::print(out, "  <zone id=\"fabric\" routing=\"Full\">\n");
  for (NicId nic = 0; nic < fabric.nic_count(); ++nic) {
    fmt::print(out, "    <host id=\"{}\" speed=\"1Gf\"/>\n", platform_host_name(fabric, nic));
  }
  write_links(fabric, host, out);
  write_routes(fabric, routed.router(), out);
  fmt::print(out, "  </zone>\n</platform>\n");
  if (keeps_routing) return {};
  return {fmt::format("SimGrid has one route for each pair, so they are static, not {}",
                      settings[keys::routing])};
}

}  // namespace collsim
