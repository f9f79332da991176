#include "study/sweeps/overview.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/traffic/tenants.hpp"
#include "sim/run/job_mix.hpp"

namespace collsim {
namespace {

std::vector<std::string> facts_of(const JobSpec& job, const std::string& preset) {
  const std::string what = job.trace ? job.trace->summary : job.kind();
  return {job.is_collective() ? what + " of " + job.settings.text_of("job.type") : what,
          fmt::format("{} ranks on {} hosts", job.placement.ranks(), job.placement.nodes()),
          preset + " preset", job.settings.text_of("job.placement")};
}

std::vector<std::string> facts_of(const JobMix& mix, const std::string& preset) {
  if (!mix.is_list()) return facts_of(mix.own(), preset);
  std::vector<std::string> facts;
  facts.reserve(mix.jobs.size() + 1);
  for (const JobSpec& job : mix.jobs) {
    facts.push_back(
        fmt::format("{} ({} on {} hosts)", job.name, job.kind(), job.placement.nodes()));
  }
  facts.push_back(preset + " preset");
  return facts;
}

std::vector<std::string> facts_of_arrival(const JobSpec& job) {
  if (job.measured) return {"measured", fmt::format("{} steps", job.steps.size())};
  if (!job.arrival.has_skew()) return {};
  const std::string factor = job.settings.text_of("job.arrival.imbalance");
  return {job.settings.text_of("job.arrival.pattern"),
          factor == "0" ? "skew " + job.settings.text_of("job.arrival.skew")
                        : "imbalance factor " + factor};
}

}  // namespace

Overview::Overview(const Experiment& experiment) {
  const auto text = [&experiment](std::string_view key) {
    return experiment.settings.text_of(key);
  };
  const bool has_packets = text("network.model") == "packet";
  const JobMix& mix = *experiment.jobs;
  const JobGraph* graph = mix.own().graph();
  topics = {{"fabric",
             {experiment.fabric.summary, text("fabric.bandwidth") + " links",
              text("fabric.latency") + " each", text("fabric.routing") + " routing"}},
            {"network", {text("network.model") + " model"}},
            {mix.is_list() ? "jobs" : "job", facts_of(mix, text("host.preset"))},
            {"arrival", facts_of_arrival(mix.own())},
            {"neighbours", {}},
            {"workload", graph != nullptr ? graph->facts : std::vector<std::string>{}}};
  // A file's links have rates and lengths of their own, which its summary gives.
  if (text("fabric.topology") == "file") {
    topics[0].facts = {topics[0].facts.front(), topics[0].facts.back()};
  }
  if (const int hosts = experiment.host.hosts_per_domain; hosts > 1) {
    topics[0].facts.push_back(fmt::format("NVLink domains of {} hosts", hosts));
  }
  if (has_packets) topics[1].facts.push_back(text("network.transport"));
  if (!topics[3].facts.empty()) fields.emplace_back("after_last_arrival_us");
  if (graph != nullptr && graph->reports_operations)
    fields.insert(fields.end(), {"compute_us", "exposed_us", "waiting_us"});
  if (mix.is_list()) fields.insert(fields.end(), {"total_us", "alone_us", "slowdown"});
  if (Tenants::any(experiment.settings)) {
    topics[4].facts = {text("background.pattern"), "offered load " + text("background.load"),
                       "flows of " + text("background.flow_size")};
    fields.emplace_back("background_load");
  }
  if (has_packets) fields.insert(fields.end(), {"drops", "timeouts", "pauses"});
}

void Overview::merge(const Overview& other) {
  if (topics.empty()) topics = other.topics;
  for (std::size_t i = 0; i < topics.size(); ++i) {
    std::erase_if(topics[i].facts, [&](const std::string& fact) {
      return std::ranges::count(other.topics[i].facts, fact) == 0;
    });
  }
  for (const std::string& field : other.fields) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  }
}

std::vector<std::string> Overview::lines() const {
  std::vector<std::string> lines;
  for (const Topic& topic : topics) {
    if (!topic.facts.empty())
      lines.push_back(fmt::format("{:<11} {}", topic.name, join(topic.facts)));
  }
  return lines;
}

}  // namespace collsim
