#pragma once

#include "models/hosts/host_keys.hpp"
#include "topologies/files/fabric_file.hpp"

namespace collsim {

/// The scenario's host, in the NVLink domains that the fabric's file gives, if it gives any.
inline HostSpec host_on_fabric(const Settings& settings) {
  HostSpec host(settings);
  const int domain = is_from_file(settings) ? file_fabric_of(settings).nvlink_domain : 0;
  if (domain > 0 && host.hosts_per_domain > 1) host.hosts_per_domain = domain;
  return host;
}

}  // namespace collsim
