#include "common/job/timing.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace collsim {

const Key<std::string> keys::timing{
    {.key = "job.timing",
     .kind = Kind::name,
     .help = "How the timed calls follow each other.",
     .fallback = "single",
     .options = fixed_options(
         {{"single", "Each from a common start, as after a barrier."},
          {"blocking", "Back to back. A rank waits for each call before it makes the next."},
          {"queued", "As in nccl-tests: a rank queues all its kernels, and waits once."},
          {"graph", "The same from a CUDA graph, without host.call_issue."}})}};
const Key<std::int64_t> keys::calls{
    {.key = "job.calls",
     .kind = Kind::integer,
     .help = "Calls that follow each other from one common start. The row gives their time, "
             "divided by this.",
     .fallback = "20",
     .min = "1",
     .max = "1000000",
     .only_with = {{"job.timing", Condition::Values{"blocking", "queued", "graph"}}}}};

const Key<std::int64_t> keys::gpus_per_thread{
    {.key = "job.gpus_per_thread",
     .kind = Kind::integer,
     .help = "GPUs for which one thread queues the calls, as with nccl-tests' -g. Each call takes "
             "it that many times host.call_issue.",
     .fallback = "1",
     .min = "1",
     .max = "4096",
     .only_with = {{"job.timing", Condition::Values{"queued"}}}}};

Timing::Timing(const Settings& settings)
    : method(static_cast<Method>(settings.index_of(keys::timing.key))) {
  if (method == Method::single) return;
  calls = settings.count(keys::calls);
  is_steady = calls_are_alike(settings);
  if (method == Method::queued && settings.text_of("host.gpu") != "none") {
    issue = settings.get<Time>("host.call_issue") * settings.count(keys::gpus_per_thread);
  }
}

bool calls_are_alike(const Settings& settings) {
  const auto disturbs = [](const auto& entry) {
    const auto& [key, assignment] = entry;
    return (key.starts_with("background.") || key.starts_with("faults.") ||
            key.starts_with("neighbour.") || key.starts_with("job.arrival.")) &&
           assignment.value != Settings().value_of(*find_scenario_key(key));
  };
  return settings.text_of("network.model") != "packet" &&
         std::ranges::none_of(settings.assignments(), disturbs);
}

void require_single_calls(const Settings& settings, std::string_view subject) {
  if (settings[keys::timing] == "single") return;
  settings.refuse(keys::timing,
                  fmt::format("{} has no calls back to back; set it to single", subject));
}

}  // namespace collsim
