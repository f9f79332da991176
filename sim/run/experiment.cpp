#include "sim/run/experiment.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/job/timing.hpp"
#include "models/hosts/host_on_fabric.hpp"
#include "models/hosts/job_costs.hpp"
#include "models/links/faults.hpp"
#include "models/traffic/tenants.hpp"
#include "sim/run/job_run.hpp"
#include "sim/simgrid/platform_file.hpp"

namespace collsim {

Experiment::Experiment(Settings point)
    : settings(std::move(point)),
      fabric(plan_fabric(settings)),
      host(host_on_fabric(settings)),
      jobs(std::make_shared<JobMix>(settings, fabric.hosts, host)),
      placement(jobs->own().placement) {
  for (const JobSpec& job : jobs->jobs) {
    if (!job.is_collective()) require_single_calls(job.settings, "a workload or a trace");
    if (job.trace && job.trace->add_faults) job.trace->add_faults(fabric.build(), settings);
  }
  if (jobs->is_list() || jobs->neighbour)
    jobs->hosts(fabric.build(), {});  // refuses lists that overlap
  host.costs.nic_share *= pace_of_slowest(settings, placement.nodes());
  settle_model_for_platform(settings, fabric);
  network_model_of(settings).check(settings);
  Tenants::check(settings, fabric.hosts);
  if (Faults::any(settings)) [[maybe_unused]]
    const Faults checked(settings, fabric.build());
}

std::vector<std::string> Experiment::warnings() const {
  std::vector<std::string> lines = fabric.warnings;
  std::ranges::copy(jobs->warnings, std::back_inserter(lines));
  std::ranges::move(settings.idle_keys(), std::back_inserter(lines));
  if (settings.text_of("network.model") == "packet" &&
      settings.text_of("network.transport") == "infiniband" &&
      !settings.given(*find_scenario_key("network.timeout")) &&
      !settings.given(*find_scenario_key("network.first_timeout")) &&
      (Tenants::any(settings) || jobs->neighbour) &&
      (Faults::any(settings) || settings.find<double>("network.loss") > 0)) {
    lines.emplace_back(
        "each of InfiniBand's timeouts lasts 4.3 s, and simulating the other traffic meanwhile "
        "takes minutes; set network.timeout to what your jobs use");
  }
  Rate nic_rate = settings[keys::bandwidth];
  if (settings.text_of("fabric.topology") == "file") {
    const Fabric built = fabric.build();
    nic_rate = built.link(built.uplink(0)).rate;
  }
  const Rate nics_on_pcie = nic_rate * host.nics_on_a_pcie_link(settings.count(keys::nics));
  // A NIC's rate includes headers, which do not cross PCIe.
  if (!settings.given(*find_scenario_key("host.pcie_bandwidth")) &&
      host.costs.pcie_rate < nics_on_pcie * 0.9) {
    lines.push_back(
        fmt::format("the preset's PCIe links carry {:.0f} Gb/s, less than the NICs; for hosts that "
                    "are built for these, raise host.pcie_bandwidth",
                    host.costs.pcie_rate.bytes_per_second * 8 / 1e9));
  }
  if (const auto from_model = network_model_of(settings).warnings) {
    std::ranges::move(from_model(settings), std::back_inserter(lines));
  }
  return lines;
}

Fabric Experiment::build_fabric() const {
  Fabric built = fabric.build();
  built.slow_host_links(host.costs.nic_share);
  return built;
}

Row describe_trial(const Experiment& experiment, const Trial& trial) {
  return describe_job(experiment.jobs->own(), trial);
}

}  // namespace collsim
