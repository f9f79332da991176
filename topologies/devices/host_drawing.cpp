// A picture of a host's inside.

#include <fmt/format.h>

#include "topologies/devices/device_graph.hpp"
#include "topologies/survey/survey.hpp"

namespace collsim {
namespace {

class HostSketch {
 public:
  HostSketch(const HostGraph& inside, const Fabric& fabric)
      : graph_(&inside.graph()), layout_(&inside.layout()), fabric_(&fabric) {}

  void add(int host) {
    std::map<std::string, std::string> boxes;
    for (const auto vertex : boost::make_iterator_range(boost::vertices(*graph_))) {
      const Device& device = (*graph_)[vertex];
      (device.kind == Device::Kind::nvswitch ? shared_boxes_ : boxes)[id_of(device, host)] =
          look_of(device, host);
      if (device.kind == Device::Kind::nic) add_cable(device, host);
    }
    dot_ += fmt::format(
        "  subgraph cluster_{} {{\n  label=\"{}\"; labeljust=l; color=\"#99a3ad\";\n{}  }}\n", host,
        fabric_->host_name(host), text_of(boxes));
    for (const auto edge : boost::make_iterator_range(boost::edges(*graph_))) {
      const DeviceLink& link = (*graph_)[edge];
      const Device* upper = &(*graph_)[boost::source(edge, *graph_)];
      const Device* lower = &(*graph_)[boost::target(edge, *graph_)];
      if (height_of(*upper) < height_of(*lower)) std::swap(upper, lower);
      // Links between pairs are many and alike, so the caption gives their rate.
      const bool joins_pair = upper->kind == lower->kind;
      if (joins_pair) caption_ = "NVLink between each pair of GPUs:" + rate_text(link.rate);
      lines_.emplace(fmt::format("  {} -- {} [label=\"{}\", color=\"{}\"{}];\n",
                                 id_of(*upper, host), id_of(*lower, host),
                                 joins_pair ? "" : rate_text(link.rate),
                                 link.kind == DeviceLink::Kind::peer ? "#1e8449" : "#99a3ad",
                                 joins_pair ? ", constraint=false, tailport=s, headport=s" : ""));
    }
  }

  std::string dot() const {
    return fmt::format(
        "graph host {{\n  graph [fontname=Helvetica, pad=0.2, label=\"{}\"];\n"
        "  node [shape=box, style=filled, fontname=Helvetica, fontsize=11, color=\"#5d6d7e\"];\n"
        "  edge [fontname=Helvetica, fontsize=10];\n{}{}{}}}\n",
        caption_, dot_, text_of(shared_boxes_), join({lines_.begin(), lines_.end()}, ""));
  }

 private:
  static std::string rate_text(Rate rate) {
    return rate == unlimited ? "" : fmt::format(" {:.4g} GB/s", rate.bytes_per_second / 1e9);
  }
  static std::string box(const std::string& label, const char* colour) {
    return fmt::format(R"([label="{}", fillcolor="{}"])", label, colour);
  }
  static std::string text_of(const std::map<std::string, std::string>& boxes) {
    std::string text;
    for (const auto& [id, look] : boxes) text += fmt::format("  {} {};\n", id, look);
    return text;
  }

  /// From the NVSwitch at the bottom to the NICs at the top.
  int height_of(const Device& device) const {
    constexpr std::array heights{2, 2, 0, 3, 4, 1, 5};
    const bool is_beside_gpus = device.kind == Device::Kind::memory && layout_->has_gpus;
    return is_beside_gpus ? 3 : heights[static_cast<int>(device.kind)];
  }

  /// Cores that have the same neighbours share a box.
  int cores_in_a_box() const {
    return layout_->has_gpus ? layout_->ranks : layout_->ranks_per_pcie_link;
  }

  std::string id_of(const Device& device, int host) const {
    if (device.kind == Device::Kind::nvswitch) return "nvswitch";
    const int index = device.index / (device.kind == Device::Kind::core ? cores_in_a_box() : 1);
    return fmt::format("h{}_{}_{:04}", host, static_cast<int>(device.kind), index);
  }

  std::string look_of(const Device& device, int host) const {
    switch (device.kind) {
      case Device::Kind::gpu:
        return box(fmt::format("GPU {}", device.index), "#d5f5e3");
      case Device::Kind::core: {
        const int first = device.index - (device.index % cores_in_a_box());
        return box(counted(std::min(cores_in_a_box(), layout_->ranks - first), "core"), "#fdebd0");
      }
      case Device::Kind::nvswitch:
        return box(layout_->hosts_per_domain == 1
                       ? "NVSwitch"
                       : fmt::format("NVSwitch of {} hosts", layout_->hosts_per_domain),
                   "#abebc6");
      case Device::Kind::pcie_switch:
        return box(fmt::format("PCIe switch {}", device.index), "#eaecee");
      case Device::Kind::pcie_root:
        return box("PCIe", "#eaecee");
      case Device::Kind::memory:
        return box("memory" + rate_text(layout_->memory_rate), "#fdebd0");
      default:
        return box("NIC " + fabric_->name(fabric_->nic(host, device.index)), "#d6eaf8");
    }
  }

  void add_cable(const Device& nic, int host) {
    const Link& cable = fabric_->link(fabric_->uplink(fabric_->nic(host, nic.index)));
    const std::string leaf = fmt::format("n{}", cable.to);
    shared_boxes_[leaf] = box(fabric_->name(cable.to), "#aed6f1");
    lines_.emplace(fmt::format("  {} -- {} [label=\" {}\", color=\"#2e86c1\"];\n", leaf,
                               id_of(nic, host), rounded_text(cable.rate)));
  }

  const HostGraph::Graph* graph_;
  const HostLayout* layout_;
  const Fabric* fabric_;
  std::string dot_;
  std::string caption_;
  std::map<std::string, std::string> shared_boxes_;
  std::set<std::string> lines_;
};

}  // namespace

std::string draw_inside(const HostGraph& inside, const Fabric& fabric, int host) {
  HostSketch sketch(inside, fabric);
  sketch.add(host);
  for (const int other : {host + 1, host - 1}) {
    if (other < 0 || other >= fabric.hosts()) continue;
    if (inside.layout().domain_of(other) != inside.layout().domain_of(host)) continue;
    sketch.add(other);
    break;
  }
  return sketch.dot();
}

}  // namespace collsim
