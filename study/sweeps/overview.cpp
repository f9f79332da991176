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

std::vector<std::string> facts_of_graph(const JobSpec& job) {
  return job.graph() != nullptr ? job.graph()->facts : std::vector<std::string>{};
}

std::vector<std::string> fields_for(const JobSpec& job) {
  std::vector<std::string> fields;
  if (!facts_of_arrival(job).empty()) fields.emplace_back("after_last_arrival_us");
  if (job.graph() != nullptr && job.graph()->reports_operations)
    fields.insert(fields.end(), {"compute_us", "exposed_us", "waiting_us"});
  if (job.graph() != nullptr && job.graph()->training)
    fields.insert(fields.end(), {"mfu", "tokens_per_s", "peak_memory_bytes"});
  return fields;
}

void keep_shared(std::vector<std::string>& facts, const std::vector<std::string>& others) {
  if (facts == others) return;
  std::erase_if(facts,
                [&](const std::string& fact) { return std::ranges::count(others, fact) == 0; });
}

void add_new(std::vector<std::string>& fields, const std::vector<std::string>& others) {
  for (const std::string& field : others) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  }
}

}  // namespace

Overview::Overview(const Experiment& experiment) {
  const auto text = [&experiment](std::string_view key) {
    return experiment.settings.text_of(key);
  };
  const bool has_packets = text("network.model") == "packet";
  const JobMix& mix = *experiment.jobs;
  topics = {{"fabric",
             {experiment.fabric.summary, text("fabric.bandwidth") + " links",
              text("fabric.latency") + " each", text("fabric.routing") + " routing"}},
            {"network", {text("network.model") + " model"}},
            {mix.is_list() ? "jobs" : "job", facts_of(mix, text("host.preset"))},
            {"arrival", facts_of_arrival(mix.own())},
            {"neighbours", {}},
            {"workload", facts_of_graph(mix.own())}};
  // A file's links have rates and lengths of their own, which its summary gives.
  if (text("fabric.topology") == "file") {
    topics[0].facts = {topics[0].facts.front(), topics[0].facts.back()};
  }
  if (const int hosts = experiment.host.hosts_per_domain; hosts > 1) {
    topics[0].facts.push_back(fmt::format("NVLink domains of {} hosts", hosts));
  }
  if (has_packets || text("network.transport") != "roce")
    topics[1].facts.push_back(text("network.transport"));
  fields = fields_for(mix.own());
  if (mix.is_list()) fields.insert(fields.end(), {"total_us", "alone_us", "slowdown"});
  if (Tenants::any(experiment.settings)) {
    topics[4].facts = {text("background.pattern"), "offered load " + text("background.load"),
                       "flows of " + text("background.flow_size")};
    fields.emplace_back("background_load");
  }
  if (mix.neighbour) {
    topics[4].facts.push_back(mix.neighbour->summary());
    fields.insert(fields.end(), {"alone_us", "slowdown"});
  }
  if (has_packets) fields.insert(fields.end(), {"drops", "timeouts", "pauses"});
}

void Overview::merge(const Overview& other) {
  if (topics.empty()) topics = other.topics;
  for (std::size_t i = 0; i < topics.size(); ++i)
    keep_shared(topics[i].facts, other.topics[i].facts);
  add_new(fields, other.fields);
}

void Overview::merge(const JobSpec& job) {
  keep_shared(topics[3].facts, facts_of_arrival(job));
  keep_shared(topics[5].facts, facts_of_graph(job));
  add_new(fields, fields_for(job));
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
