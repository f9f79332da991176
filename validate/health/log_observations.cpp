// What a log says outright. The predictions follow some of it, so they would hide it.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "topologies/hostlist.hpp"
#include "topologies/topology.hpp"
#include "validate/health/observations.hpp"

namespace collsim::health {
namespace {

using Weight = Observation::Weight;

struct GpuModel {
  std::string_view mark;
  std::string_view generation;  ///< as host.gpu has it
  std::string_view preset;
};

constexpr auto gpu_models = std::to_array<GpuModel>({
    {"V100", "volta", ""},
    {"A100", "ampere", "dgx-a100"},
    {"A800", "ampere", "dgx-a100"},
    {"GH200", "hopper", "gh200"},
    {"H100", "hopper", "dgx-h100"},
    {"H800", "hopper", "dgx-h100"},
    {"H200", "hopper", "dgx-h200"},
    {"GB200", "blackwell", "gb200-nvl72"},
    {"GB300", "blackwell", "gb200-nvl72"},
    {"B200", "blackwell", "dgx-b200"},
    {"B300", "blackwell", "dgx-b200"},
    {"MI2", "ampere", "mi250x"},
    {"MI3", "hopper", "mi300x"},
});

const GpuModel* model_of(const std::string& gpu) {
  const auto* found = std::ranges::find_if(gpu_models, [&](const GpuModel& model) {
    const std::size_t at = gpu.find(model.mark);
    const std::size_t end = at + model.mark.size();
    // An RTX A1000 is no A100.
    return at != std::string::npos && (model.mark.starts_with("MI") || gpu[end] != '0');
  });
  return found == gpu_models.end() ? nullptr : found;
}

bool is_other_gpu(const Settings& cluster, const std::string& gpu) {
  const GpuModel* model = model_of(gpu);
  if (model == nullptr || cluster.text_of("host.gpu") == "none") return false;
  const std::string preset = cluster.text_of("host.preset");
  return model->generation != cluster.text_of("host.gpu") ||
         (preset != "ideal" && model->preset.starts_with("mi") != preset.starts_with("mi"));
}

bool is_on_all_hosts(const BenchmarkRun& run, const Sign& sign) {
  const auto alike = std::ranges::count_if(run.signs, [&](const Sign& each) {
    return each.kind == sign.kind && each.count == sign.count;
  });
  return alike >= std::ssize(run.hosts);
}

/// What the sign says, if the scenario's cluster would not have it.
std::string fault_in(const Yardstick& yardstick, const ExaminedRun& run, const Sign& sign) {
  const Settings& cluster = *yardstick.cluster;
  if (run.points.empty() || run.last().nodes == 1) return "";
  const bool has_sockets = std::ranges::count(run.run->signs, Sign::Kind::sockets, &Sign::kind) > 0;
  // Another machine than the scenario's may well have no GPUDirect, or fewer NICs.
  if (sign.kind != Sign::Kind::sockets && has_other_gpus(yardstick, *run.run) &&
      is_on_all_hosts(*run.run, sign)) {
    return "";
  }
  switch (sign.kind) {
    case Sign::Kind::sockets:
      return cluster.text_of("network.transport").ends_with("tcp") ? "" : sign.text;
    case Sign::Kind::gpudirect_off:
      return cluster.get<bool>("host.nccl.gpudirect") && !has_sockets ? sign.text : "";
    case Sign::Kind::few_nics: {
      // A run on one rail was told to leave the other NICs alone.
      const int needed = run.run->uses_one_nic() ? 1 : cluster.count(keys::nics);
      if (sign.count >= needed) return "";
      return fmt::format("NCCL found {} of a host's {} NICs", sign.count, cluster[keys::nics]);
    }
    default:
      return "";
  }
}

/// A table states these as columns.
std::vector<Sign> signs_of(const ExaminedRun& run) {
  std::vector<Sign> signs = run.run->signs;
  if (run.points.empty() || !signs.empty()) return signs;
  const Conditions& stated = run.last().conditions;
  if (const auto nics = stated.find(keys::nics.key); nics != stated.end()) {
    signs.push_back({.kind = Sign::Kind::few_nics,
                     .line = run.last().line,
                     .count = static_cast<int>(std::get<std::int64_t>(nics->second))});
  }
  const auto direct = stated.find("host.nccl.gpudirect");
  if (direct != stated.end() && !std::get<bool>(direct->second)) {
    signs.push_back(
        {Sign::Kind::gpudirect_off, run.last().line, "", "NCCL sends without GPUDirect RDMA"});
  }
  return signs;
}

void observe_end(const ExaminedRun& run, Observations& observations) {
  const BenchmarkRun& log = *run.run;
  const std::string on = log.hosts.empty() ? "" : " on " + mention_names(log.hosts);
  if (log.failure) {
    const std::string& why = log.failure->text;
    // Runs that end alike differ in their sizes and lines.
    const std::size_t cause = std::min(why.find("probably"), why.size());
    observations.push_back({Weight::fault, "end " + why.substr(cause, why.find(". Line") - cause),
                            fmt::format("{}: the run{} did not finish: {}", log.source(), on, why),
                            "not every run finished"});
  }
  if (run.has_only_witnesses) {
    observations.push_back(
        {Weight::fault, "witnesses",
         fmt::format("{}: {} only reports the loss of a peer, and the log does not say which. Look "
                     "up the job's other hosts, or put their names in the file's name",
                     log.source(), mention_names(log.hosts))});
  }
  if (run.has_wrong_results()) {
    observations.push_back(
        {Weight::fault, "wrong",
         fmt::format("{}: the run{} has wrong results. Suspect a GPU's memory or a link before "
                     "trusting any time",
                     log.source(), on),
         "there are wrong results"});
  }
}

/// Why the preset may not quite fit a GPU of its generation, or nothing.
std::string misfit_of(const Settings& cluster, const std::string& gpu) {
  const GpuModel* model = model_of(gpu);
  if (model == nullptr ? gpu.find(' ') != std::string::npos
                       : lower_case(gpu).find("pcie") != std::string::npos) {
    return "for which collsim has no preset; check host.link_bandwidth and host.pcie_bandwidth";
  }
  // A cloud's preset goes by its instance's name, not by its GPU's.
  const std::string preset = cluster.text_of("host.preset");
  const bool is_another = model != nullptr && !model->preset.empty() && model->preset != preset &&
                          std::ranges::count(gpu_models, preset, &GpuModel::preset) > 0;
  return is_another ? fmt::format("whose preset is {}, not {}", model->preset, preset) : "";
}

void observe_gpus(const Yardstick& yardstick, const BenchmarkRun& run, Observations& observations) {
  const Settings& cluster = *yardstick.cluster;
  for (const std::string& gpu : run.gpus) {
    const std::string start = fmt::format("{}: the GPU is {}", run.source(), gpu);
    if (const GpuModel* model = model_of(gpu); model != nullptr && is_other_gpu(cluster, gpu)) {
      observations.push_back(
          {Weight::doubt, "gpu " + gpu,
           fmt::format("{}, but the scenario has {} ({}), so its predictions do not apply. Set {}",
                       start, cluster.text_of("host.preset"), cluster.text_of("host.gpu"),
                       model->preset.empty() ? "host.gpu=" + std::string(model->generation)
                                             : "host.preset=" + std::string(model->preset)),
           "the logs are of another GPU than the scenario's"});
    } else if (const std::string misfit = misfit_of(cluster, gpu);
               !misfit.empty() && !yardstick.is_fitted) {
      observations.push_back({Weight::remark, "gpu " + gpu, fmt::format("{}, {}", start, misfit)});
    }
  }
}

}  // namespace

bool has_other_gpus(const Yardstick& yardstick, const BenchmarkRun& run) {
  return std::ranges::any_of(
      run.gpus, [&](const std::string& gpu) { return is_other_gpu(*yardstick.cluster, gpu); });
}

std::string stated_causes(const Yardstick& yardstick, const ExaminedRun& run) {
  std::map<Sign::Kind, std::string> causes;
  for (const Sign& sign : signs_of(run)) {
    std::string text = fault_in(yardstick, run, sign);
    if (sign.kind == Sign::Kind::slow_path) text = sign.text;
    if (!text.empty())
      causes.try_emplace(sign.kind, fmt::format("line {} says that {}", sign.line, text));
  }
  Names texts;
  for (const auto& [kind, text] : causes) texts.push_back(text);
  return join(texts, ", and ");
}

void observe_log(const Yardstick& yardstick, ExaminedRun& run, Observations& observations) {
  const BenchmarkRun& log = *run.run;
  observe_end(run, observations);
  observe_gpus(yardstick, log, observations);
  std::set<Sign::Kind> told;
  std::set<std::string> hosts;
  for (const Sign& sign : signs_of(run)) {
    const std::string fault = fault_in(yardstick, run, sign);
    const std::string where = fmt::format("{}:{}", log.file, sign.line);
    if (!fault.empty() && std::ranges::count(log.hosts, sign.host) > 0) hosts.insert(sign.host);
    if (!fault.empty() && told.insert(sign.kind).second) {
      if (run.stated_fault.empty()) run.stated_fault = fmt::format("{} says that {}", where, fault);
      observations.push_back(
          {Weight::fault, fault,
           fmt::format("{}: {}{}", where, fault, sign.host.empty() ? "" : " on " + sign.host),
           fault});
    } else if (sign.kind == Sign::Kind::warning && !log.failure && told.insert(sign.kind).second) {
      observations.push_back({Weight::remark, "warning", fmt::format("{}: {}", where, sign.text)});
    } else if (sign.kind == Sign::Kind::without_mpi && told.insert(sign.kind).second) {
      observations.push_back(
          {Weight::doubt, "without MPI",
           fmt::format(
               "{}: these are separate runs of {}, which all count from rank 0. So the test "
               "was built without MPI, and the network was not used. Build it with MPI=1",
               log.source(),
               run.points.empty() ? "1 node"
                                  : counted(run.last().nodes, "node") + " and " +
                                        counted(run.last().ranks, "rank")),
           "the test was built without MPI"});
    }
  }
  if (hosts.size() < log.hosts.size()) run.stated_hosts.assign(hosts.begin(), hosts.end());
}

}  // namespace collsim::health
