#include "models/network.hpp"

#include <fmt/format.h>

namespace collsim {
namespace {

const Key<Bytes> header_size{{.key = "network.header",
                              .kind = Kind::size,
                              .help = "Wire bytes added to each packet, in every model.",
                              .fallback = "62B",
                              .max = "4KiB"}};

}  // namespace

namespace keys {
const Key<std::string> network_model{
    {.key = "network.model",
     .kind = Kind::name,
     .help = "How the fabric is simulated. A scenario that sets loss, buffers or ECN gets packet.",
     .fallback = "flow",
     .options = Registry<NetworkModel>::options}};
const Key<Bytes> mtu{{.key = "network.mtu",
                      .kind = Kind::size,
                      .help = "Payload per packet.",
                      .fallback = "4096B",
                      .min = "64B",
                      .max = "1MiB"}};
const Key<double> loss{{.key = "network.loss",
                        .kind = Kind::share,
                        .help = "The chance that a packet is lost on each link that it crosses. "
                                "Only the packet model has it.",
                        .fallback = "0",
                        .min = "0",
                        .max = "1",
                        .implies = {{"network.model", "packet"}}}};
}  // namespace keys

Framing::Framing(const Settings& settings)
    : mtu(settings[keys::mtu]), header(settings[header_size]) {}

const NetworkModel& network_model_of(const Settings& settings) {
  return Registry<NetworkModel>::find(settings[keys::network_model]);
}

void refuse_loss(const Settings& settings) {
  if (settings[keys::loss] == 0) return;
  settings.refuse(keys::loss, fmt::format("the {} model has no packets to lose; set "
                                          "network.model=packet, or network.loss=0",
                                          settings[keys::network_model]));
}

}  // namespace collsim
