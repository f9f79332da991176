#include "sim/explain/critical_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace collsim {
namespace {

std::string words(int cause, const Fabric& fabric, LinkId slow_cable) {
  const bool is_recovery = cause == static_cast<int>(Cause::recovery);
  if (slow_cable >= 0 && (is_recovery || cause == static_cast<int>(Cause::slow_cable))) {
    const Link& link = fabric.link(slow_cable);
    return fmt::format("{}slow cable {}-{}",
                       is_recovery ? "recovery from loss or faults behind " : "",
                       fabric.name(link.from), fabric.name(link.to));
  }
  constexpr std::array names{"waiting for late ranks",
                             "latency",
                             "recovery from loss or faults",
                             "reductions and copies",
                             "overhead per message",
                             "kernel launch",
                             "compute",
                             "the transport's window, credits or rate",
                             "GPU channel throughput",
                             "bandwidth inside hosts",
                             "PCIe bandwidth",
                             "slow cable",
                             "host link bandwidth",
                             "host link bandwidth"};
  if (cause < std::ssize(names)) return names[cause];
  if (const int tier = cause - static_cast<int>(Cause::tenants); tier >= 0) {
    return "other tenants on " + fabric.tier_name(tier);
  }
  return "congestion on " + fabric.tier_name(cause - static_cast<int>(Cause::own_traffic));
}

Explanation::Part part_of(Cause cause) {
  switch (cause) {
    case Cause::late_arrival:
      return Explanation::late_ranks;
    case Cause::latency:
      return Explanation::latency;
    case Cause::recovery:
      return Explanation::recovery;
    case Cause::transport:
      return Explanation::queueing;
    case Cause::reduction:
      return Explanation::reduction;
    case Cause::overhead:
    case Cause::launch:
      return Explanation::overhead;
    case Cause::compute:
      return Explanation::compute;
    default:
      return cause < Cause::own_traffic ? Explanation::serialisation : Explanation::queueing;
  }
}

}  // namespace

void CriticalPath::add_like(const CriticalPath& other, Time time) {
  if (other.slow_cable_ >= 0) slow_cable_ = other.slow_cable_;
  const float sum = std::accumulate(other.ps_.begin(), other.ps_.end(), 0.0F);
  if (sum <= 0) {
    add(Cause::latency, time);
    return;
  }
  const float scale = static_cast<float>(time.ps) / sum;
  for (int cause = 0; cause < causes; ++cause) ps_[cause] += scale * other.ps_[cause];
}

void CriticalPath::add_skipped_call(const CriticalPath& rehearsed, Time time, Time delay) {
  const float before = own_congestion_ps();
  add_like(rehearsed, time);
  rehearsed_congestion_ps_ += own_congestion_ps() - before - static_cast<float>(delay.ps);
}

Explanation::Parts CriticalPath::parts(Time total) const {
  const double sum = std::accumulate(ps_.begin(), ps_.end(), 0.0);
  // A larger gap would be time that was never attributed, which must show.
  constexpr double most_rounding = 0.01;
  const double scale = sum > 0 ? static_cast<double>(total.ps) / sum : 1;
  const double us_per_ps = (std::abs(scale - 1) < most_rounding ? scale : 1) / 1e6;
  Explanation::Parts parts{};
  for (int cause = 0; cause < causes; ++cause) {
    parts[part_of(static_cast<Cause>(cause))] += ps_[cause] * us_per_ps;
  }
  return parts;
}

double CriticalPath::share_of_links() const {
  const double links =
      std::accumulate(ps_.begin() + static_cast<int>(Cause::slow_cable), ps_.end(), 0.0) +
      ps_[static_cast<int>(Cause::recovery)] + ps_[static_cast<int>(Cause::transport)];
  return links > 0 ? links / std::accumulate(ps_.begin(), ps_.end(), 0.0) : 0;
}

float CriticalPath::own_congestion_ps() const {
  return std::accumulate(ps_.begin() + static_cast<int>(Cause::own_traffic),
                         ps_.begin() + static_cast<int>(Cause::tenants), 0.0F);
}

double CriticalPath::share_of_contention() const {
  const double lost = own_congestion_ps() - rehearsed_congestion_ps_;
  return lost > 0 ? lost / std::accumulate(ps_.begin(), ps_.end(), 0.0) : 0;
}

std::string CriticalPath::describe(const Fabric& fabric, std::span<const Stall> stalls) const {
  const double total = std::accumulate(ps_.begin(), ps_.end(), 0.0);
  if (total <= 0) return "none";
  // In words, the two ends of a host's link are one cause.
  auto ps = ps_;
  ps[static_cast<int>(Cause::own_traffic)] +=
      std::exchange(ps[static_cast<int>(Cause::sending)], 0);
  float& computing = ps[static_cast<int>(Cause::compute)];
  float& launching = ps[static_cast<int>(Cause::launch)];
  constexpr double worth_naming = 0.2;
  constexpr double stall_worth_naming = 0.05;
  std::vector<Stall> named;
  for (const Stall& stall : stalls) {
    if (stall.ps < stall_worth_naming * total) continue;
    named.push_back(stall);
    const auto rest = static_cast<float>(std::max(0.0, 1 - (stall.ps / (computing + launching))));
    computing *= rest;
    launching *= rest;
  }
  std::array<int, causes> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&ps](int cause) { return ps[cause]; });
  for (const int cause : std::span(order).first(ps[order[1]] < worth_naming * total ? 1 : 2)) {
    named.push_back({words(cause, fabric, slow_cable_), ps[cause]});
  }
  std::ranges::stable_sort(named, std::greater{}, &Stall::ps);
  std::string text;
  for (const Stall& each : named) {
    text +=
        fmt::format("{}{} ({:.0f}%)", text.empty() ? "" : ", ", each.words, 100 * each.ps / total);
  }
  return text;
}

}  // namespace collsim
