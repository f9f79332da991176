// A fabric as network namespaces: one for each host and switch, a veth pair for each cable, and a
// token bucket on each port. Switches forward by IP. Every port has the same MAC address, so there
// is no ARP for a full queue to drop.

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "common/base/quantity_text.hpp"
#include "common/base/shell.hpp"
#include "common/base/text.hpp"
#include "models/links/faults.hpp"
#include "models/network.hpp"
#include "models/traffic/tenants.hpp"
#include "validate/lab/lab.hpp"

namespace collsim::lab {
namespace {

/// IP and TCP with time stamps; then with Ethernet's header, which is all that a queue sees.
constexpr std::int64_t tcp_and_ip = 52;
constexpr std::int64_t queued_header = 66;
constexpr int most_hosts = 32;
constexpr int most_switches = 32;

const Declaration& key_named(std::string_view key) {
  return *find_scenario_key(key);
}

/// A host's namespace is named after its address on the control network, which mpirun uses.
std::string name_of(const Fabric& fabric, VertexId node) {
  return fabric.is_nic(node) ? fmt::format("10.0.0.{}", node + 1) : fabric.name(node);
}

std::string links_of(const Fabric& fabric, const Settings& settings) {
  const Framing framing(settings);
  const std::int64_t frame = (framing.mtu + framing.header).count;
  std::string script;
  for (LinkId id = 0; id < std::ssize(fabric.links()); ++id) {
    const Link& link = fabric.link(id);
    const std::string at = name_of(fabric, link.from);
    const bool is_host = fabric.is_nic(link.from);
    const auto port_of = [&](LinkId out) {
      return fabric.is_nic(fabric.link(out).from) ? "nic" : fmt::format("port{}", out);
    };
    if (id < reverse(id)) {
      script += fmt::format("ip link add name {} netns {} type veth peer name {} netns {}\n",
                            port_of(id), at, port_of(reverse(id)), name_of(fabric, link.to));
    }
    script += fmt::format(
        "ip -n {} link set dev {} address 02:00:00:00:00:01 arp off mtu {} gso_max_segs 1 up\n", at,
        port_of(id), framing.mtu.count + tcp_and_ip);
    // A host never drops its own packets; TCP keeps that queue short.
    constexpr std::int64_t host_queue = 64 << 20;
    const std::int64_t buffer = settings.get<Bytes>("network.buffer").count;
    script += fmt::format(
        "tc -n {} qdisc add dev {} root tbf rate {:.0f}bps burst {} limit {} overhead {}\n", at,
        port_of(id), link.rate.bytes_per_second, 2 * frame,
        is_host ? host_queue : buffer / frame * (framing.mtu.count + queued_header),
        framing.header.count - queued_header);
  }
  return script;
}

std::string routes_of(const Fabric& fabric) {
  Router router(fabric, Routing::fixed, {});
  Route route;
  std::set<std::string> lines;
  for (NicId to = 0; to < fabric.nic_count(); ++to) {
    for (NicId from = 0; from < fabric.nic_count(); ++from) {
      if (from == to) continue;
      router.find_route(from, to, 0, route);
      for (const Route::Hop& hop : route.hops) {
        const VertexId at = fabric.link(hop.resource).from;
        if (!fabric.is_nic(at))
          lines.insert(fmt::format("ip -n {} route add 10.1.0.{}/32 dev port{}\n", fabric.name(at),
                                   to + 1, hop.resource));
      }
    }
  }
  return join({lines.begin(), lines.end()}, "");
}

std::string hosts_of(const Fabric& fabric, const Settings& settings) {
  const Declaration& timeout = key_named("network.timeout");
  const std::string rto =
      settings.given(timeout)
          ? fmt::format(" rto_min {:.0f}ms", std::ceil(settings.get<Time>(timeout.key).us() / 1e3))
          : "";
  std::string script =
      "ip link add name control type bridge\nip address add 10.0.0.254/24 dev control\nip link set "
      "dev control up\n";
  for (NicId host = 0; host < fabric.nic_count(); ++host) {
    script += fmt::format(
        R"(ip link add name control{1} master control up type veth peer name control netns {0}
ip -n {0} address add {0}/24 dev control
ip -n {0} link set dev control up
ip -n {0} address add 10.1.0.{1}/24 dev nic noprefixroute
ip -n {0} route add 10.1.0.0/24 dev nic{2}
ip netns exec {0} sh -c 'echo {3} > /proc/sys/net/ipv4/tcp_congestion_control'
)",
        name_of(fabric, host), host + 1, rto, settings.text_of("network.congestion_control"));
  }
  return script;
}

std::string job_of(const Experiment& experiment, const Fabric& fabric, const Trial& trial,
                   const std::string& program) {
  const Settings& settings = experiment.settings;
  std::vector<std::string> hosts;
  for (const int host : experiment.placement.hosts(fabric, seed_of(settings, trial.repeat)))
    hosts.push_back(name_of(fabric, host));
  const Job job = make_job(settings, trial.size);
  std::vector<std::string> overrides{
      fmt::format("job.warmup={} job.iterations={}", job.warmup, job.iterations),
      for_shell("job.algorithm=" + trial.algorithm.text())};
  if (has_size(job.collective)) overrides.push_back(fmt::format("job.size={}", trial.size.count));
  for (const auto& [key, assignment] : settings.assignments()) {
    const bool passes_on = key == "seed" || key == "job.collective" || key == "job.type" ||
                           key == "job.op" || key == "job.average" ||
                           key.starts_with("job.arrival.");
    if (passes_on) overrides.push_back(for_shell(key + "=" + to_text(assignment.value)));
  }
  // Open MPI counts its own header in the limit.
  const std::int64_t eager = std::max<std::int64_t>(
      4096, std::min(trial.size, experiment.host.costs.rendezvous).count + 128);
  return fmt::format(R"(echo 'version: 1' > job.yaml
cat > enter <<'END'
#!/bin/sh
host=$1; shift
exec ip netns exec "$host" unshare --uts sh -c "hostname host${{host##*.}}; mkdir -p /run/lab/$host; export TMPDIR=/run/lab/$host; $*"
END
chmod +x enter
TMPDIR=/run/lab mpirun --allow-run-as-root --host {0} --bind-to none --mca ras ^slurm --mca plm rsh \
  --mca plm_rsh_agent /run/lab/enter --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc \
  --mca oob_tcp_if_include 10.0.0.0/24 --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include nic \
  --mca btl_tcp_eager_limit {1} --mca btl_tcp_max_send_size {1} --mca btl_tcp_free_list_num 2 \
  --mca btl_tcp_free_list_inc 2 --mca mpi_yield_when_idle 1 \
  {2} run /run/lab/job.yaml {3} --format csv < /dev/null
for name in $(ls /run/netns); do tc -n "$name" -s qdisc; done | grep -o 'dropped [0-9]*'
)",
                     join(hosts, ","), eager, for_shell(program), join(overrides, " "));
}

bool has_several_paths(const Fabric& fabric) {
  // A connected graph with more cables than a tree has.
  return std::ssize(fabric.links()) / 2 >= fabric.vertex_count();
}

}  // namespace

void check(const Experiment& experiment, Bytes size) {
  const Settings& settings = experiment.settings;
  const auto require = [&](bool holds, const char* key, const std::string& why) {
    if (!holds) settings.refuse(key_named(key), "the lab " + why);
  };
  const auto require_value = [&](const char* key, const std::string& value,
                                 const std::string& why) {
    require(settings.text_of(key) == value, key, fmt::format("{}; set {}={}", why, key, value));
  };
  require_value("network.model", "packet", "tests the packet model");
  require_value("network.transport", "tcp", "has only the kernel's TCP");
  require_value("network.loss", "0", "drops packets only from full queues");
  require(settings.text_of("fabric.topology") != "file", "fabric.topology",
          "builds only the built-in topologies; choose one of those");
  require_value("host.nics", "1", "gives each host one NIC");
  require_value("host.ranks", "1", "puts one rank on each host");
  const std::string control = settings.text_of("network.congestion_control");
  require(control == "reno" || control == "cubic", "network.congestion_control",
          "needs reno or cubic");
  for (const char* key : {"network.pfc", "network.trimming", "network.recovery", "network.retries",
                          "network.ack_every", "network.window", "network.queue_pairs"}) {
    require(!settings.given(key_named(key)), key, "cannot set this in the kernel; leave it out");
  }
  require(!Tenants::any(settings), "background.load", "has no other tenants; leave them out");
  require(!Neighbour::any(settings), "neighbour.collective", "has no neighbour; leave it out");
  if (Faults::any(settings)) throw InputError("the lab has no faults; leave them out");
  require(experiment.fabric.hosts <= most_hosts, "fabric.hosts",
          fmt::format("holds at most {} hosts", most_hosts));
  require(experiment.placement.ranks() > 1, "job.ranks", "needs two ranks or more");
  require(settings[keys::bandwidth] <= Rate::from_gbps(1), "fabric.bandwidth",
          "shapes links in software; use at most 1Gbps, and smaller sizes");
  require(settings[keys::latency] <= Time::from_us(50), "fabric.latency",
          "adds no delay to the kernel's own; use at most 50us");
  require(size <= Bytes{64 << 20}, "job.size", "takes at most 64MiB");
  const Framing framing(settings);
  require(framing.header.count >= queued_header, "network.header",
          "has TCP, IP and Ethernet headers; use 66B or more");
  require(framing.mtu.count >= 536 && framing.mtu.count <= 65000, "network.mtu",
          "takes 536B to 65000B");
  const Fabric fabric = experiment.build_fabric();
  require(fabric.vertex_count() - fabric.nic_count() <= most_switches, "fabric.topology",
          fmt::format("holds at most {} switches", most_switches));
  if (has_several_paths(fabric)) require_value("fabric.routing", "static", "routes by destination");
}

std::string script_for(const Experiment& experiment, const Trial& trial,
                       const std::filesystem::path& native_program) {
  const Fabric fabric = experiment.build_fabric();
  std::string script = "mkdir /run/lab\ncd /run/lab\nip link set dev lo up\n";
  for (VertexId node = 0; node < fabric.vertex_count(); ++node) {
    script += fmt::format(R"(ip netns add {0}
ip netns exec {0} sh -c 'cd /proc/sys/net; ip link set dev lo up; echo 1 > ipv4/ip_forward
  for flag in ipv4/conf/*/rp_filter; do echo 0 > $flag; done
  [ ! -d ipv6 ] || echo 1 > ipv6/conf/default/disable_ipv6'
)",
                          name_of(fabric, node));
  }
  return script + links_of(fabric, experiment.settings) + routes_of(fabric) +
         hosts_of(fabric, experiment.settings) + job_of(experiment, fabric, trial, native_program);
}

}  // namespace collsim::lab
