// Profiles from torch.profiler. One step is replayed: its kernels and the CPU keep their times, and
// its collectives are simulated.

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "sim/importers/traces/kineto_step.hpp"
#include "sim/importers/traces/rank_files.hpp"

namespace collsim::kineto {
namespace {

const Key<std::int64_t> step_key{
    {.key = "job.trace_step",
     .kind = Kind::integer,
     .help = "Which ProfilerStep of a PyTorch profile to replay.",
     .when_absent = "of those with the most collectives, the one of median length",
     .min = "0"}};

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == ' '; });
  return letters;
}

/// PyTorch spells each in several ways, such as `_allgather_base` and `all_gather_into_tensor`.
std::optional<Collective> collective_in(const std::string& letters) {
  for (const auto& [start, collective] : {std::pair("allreduce", Collective::allreduce),
                                          {"allgather", Collective::allgather},
                                          {"reducescatter", Collective::reduce_scatter},
                                          {"alltoall", Collective::alltoall},
                                          {"broadcast", Collective::broadcast},
                                          {"reduce", Collective::reduce},
                                          {"gather", Collective::gather},
                                          {"barrier", Collective::allreduce}}) {
    if (letters.starts_with(start)) return collective;
  }
  return std::nullopt;
}

/// Newer files name a ScalarType, and older ones a type of C++. It is 0 for an unknown one.
std::uint8_t size_of_type(std::string_view type) {
  const std::string name = letters_of(type);
  for (const auto& [part, size] :
       std::initializer_list<std::pair<const char*, std::uint8_t>>{{"complexdouble", 16},
                                                                   {"complex<double", 16},
                                                                   {"complex", 8},
                                                                   {"float8", 1},
                                                                   {"float4", 1},
                                                                   {"half", 2},
                                                                   {"16", 2},
                                                                   {"short", 2},
                                                                   {"double", 8},
                                                                   {"long", 8},
                                                                   {"64", 8},
                                                                   {"char", 1},
                                                                   {"byte", 1},
                                                                   {"bool", 1},
                                                                   {"int8", 1},
                                                                   {"float", 4},
                                                                   {"int", 4}}) {
    if (name.find(part) != std::string::npos) return size;
  }
  return 0;
}

/// Empty for a list that the profiler has cut short.
std::vector<std::int64_t> numbers_in(std::string_view list, std::int64_t most) {
  if (list.size() < 3) return {};
  std::vector<std::int64_t> numbers;
  for (const std::string& word : split(list.substr(1, list.size() - 2), ',')) {
    std::int64_t& number = numbers.emplace_back();
    const auto error = std::from_chars(word.data(), word.data() + word.size(), number).ec;
    if (error != std::errc() || number < 0 || number > most) return {};
  }
  return numbers;
}

std::string as_time(double us) {
  return fmt::format("{:.4g}ms", us / 1e3);
}

class ProfileSet {
 public:
  ProfileSet(std::string path, const Settings& settings)
      : path_(std::move(path)), settings_(&settings), step_(settings.find(step_key)) {}

  TraceFile read(const std::vector<std::string>& files) {
    for (std::size_t index = 0; index < files.size(); ++index) {
      Profile profile = Profile::read(files[index]);
      if (!recording_) begin(profile, files);
      if (!profile.rank && files.size() > 1) ranks_by_name_ = true;
      add_rank(profile, files[index], profile.rank.value_or(index));
    }
    RecordedJob& recording = *recording_;
    keep_time_of_lone_messages();
    align_starts();
    if (step_) overlap_steps();
    TraceFile trace = recording.finish();
    const auto [shortest, longest] = std::ranges::minmax(lengths_);
    trace.summary = fmt::format(
        "{}PyTorch profile, recorded as {}{}", step_ ? fmt::format("step {} of a ", *step_) : "",
        shortest == longest ? "" : as_time(shortest) + " to ", as_time(longest));
    const auto warn = [&](bool holds, const std::string& text) {
      if (holds) trace.warnings.push_back(path_ + ": " + text);
    };
    warn(ranks_by_name_, "the files name no ranks, so they count in the order of their names");
    warn(guesses_groups_, "it names no process groups, so every call is taken to span all ranks");
    warn(kept_ > 0,
         fmt::format("no fabric changes the recorded time of {}: the profile lacks the size, the "
                     "group or the peer",
                     counted(kept_, "NCCL kernel")));
    return trace;
  }

 private:
  /// A send or a receive, and the time that it took.
  struct Message {
    int rank;
    std::size_t event;
    double us;
  };

  void begin(const Profile& profile, const std::vector<std::string>& files) {
    const std::int64_t size =
        profile.world_size.value_or(settings_->find(keys::ranks).value_or(std::ssize(files)));
    if (size < 1 || size > max_ranks) {
      throw InputError(files[0], fmt::format("its world_size is not from 1 to {}", max_ranks));
    }
    recording_ = std::make_unique<RecordedJob>(path_, size, ": the kernel with correlation ");
  }

  /// The last step is often a stub, and one that only accumulates gradients has fewer calls.
  static std::int64_t typical_step(const Profile& profile,
                                   const std::vector<std::size_t>& launches) {
    std::vector<double> calls;
    for (std::size_t index = 0; index < launches.size(); ++index) {
      if (profile.work[index].communicates) calls.push_back(profile.calls[launches[index]].begin);
    }
    std::map<std::int64_t, std::vector<std::pair<double, std::int64_t>>> by_calls;
    for (const auto& [number, step] : profile.steps) {
      by_calls[std::ranges::lower_bound(calls, step.end) -
               std::ranges::lower_bound(calls, step.begin)]
          .emplace_back(step.end - step.begin, number);
    }
    auto& fullest = by_calls.rbegin()->second;
    std::ranges::sort(fullest);
    return fullest[(fullest.size() - 1) / 2].second;
  }

  Interval step_in(const Profile& profile, const std::vector<std::size_t>& launches,
                   const std::string& file) {
    if (!step_ && profile.steps.empty()) {
      return {std::ranges::upper_bound(profile.calls, before_recording, {}, &ApiCall::begin)->begin,
              std::ranges::max(profile.calls, {}, &ApiCall::end).end + 1e-3};
    }
    if (!step_) step_ = typical_step(profile, launches);
    if (const auto found = profile.steps.find(*step_); found != profile.steps.end()) {
      return found->second;
    }
    throw InputError(
        file, fmt::format("it has no ProfilerStep#{}, {}; choose one with job.trace_step", *step_,
                          profile.steps.empty()
                              ? "nor any other"
                              : fmt::format("only {} to {}", profile.steps.begin()->first,
                                            profile.steps.rbegin()->first)));
  }

  void add_rank(Profile& profile, const std::string& file, std::int64_t number) {
    if (profile.world_size.value_or(recording_->world_size) != recording_->world_size) {
      throw InputError(file, fmt::format("its world_size is not the first file's, {}; is it from "
                                         "another run?",
                                         recording_->world_size));
    }
    const std::vector<std::size_t> launches = link_launches(profile);
    if (std::ranges::none_of(profile.work, &GpuWork::communicates)) {
      throw InputError(file, profile.work.empty()
                                 ? "it has no kernel; record it with ProfilerActivity.CUDA"
                                 : "it has no NCCL kernel, so no fabric would change its time. "
                                   "Only what torch.distributed sends through NCCL is replayed");
    }
    const Interval step = step_in(profile, launches, file);
    if (step.end - step.begin > RecordedJob::most_seconds * 1e6) {
      throw InputError(file, "its step lasts more than a day; is the file damaged?");
    }
    RecordedJob::Rank rank{static_cast<int>(std::clamp<std::int64_t>(number, -1, max_ranks)), file};
    groups_.clear();
    unnamed_groups_.clear();
    std::size_t replaced = 0;
    const auto replace = [&](const GpuWork& kernel) {
      const std::optional<RecordedJob::Event> event = event_of(profile, kernel, rank);
      ++(event ? replaced : kept_);
      if (event && event->kind != RecordedJob::Kind::collective) {
        messages_.push_back({rank.number, rank.events.size(), kernel.end - kernel.begin});
      } else if (event && synchronises_all(*event)) {
        meetings_.try_emplace(rank.number, kernel.end - step.begin);
      }
      return event;
    };
    cpu_work_[rank.number] = add_step(profile, launches, step, replace, rank);
    if (replaced == 0) {
      throw InputError(file, why_nothing_is_replayed());
    }
    lengths_.push_back(step.end - step.begin);
    recording_->add(std::move(rank));
  }

  std::string why_nothing_is_replayed() const {
    if (kept_ == 0) return "the step has no NCCL kernel; set job.trace_step";
    if (unknown_collective_) {
      return fmt::format("collsim cannot replay its collective '{}'", *unknown_collective_);
    }
    return "it does not say how large its collectives are; record it with record_shapes=True";
  }

  bool synchronises_all(const RecordedJob::Event& call) const {
    return std::ssize(recording_->groups[call.group]) == recording_->world_size &&
           !has_root(call.collective) && call.collective != Collective::gather;
  }

  std::optional<int> group_of(const Profile& profile, const CallNote& note, std::int64_t stream,
                              const RecordedJob::Rank& rank) {
    std::string name = note.group;
    if (name.empty()) {
      // Each group has a stream of its own, though not the same on every rank.
      name = fmt::format("unnamed {}",
                         unnamed_groups_.try_emplace(stream, unnamed_groups_.size()).first->second);
    }
    if (const auto known = groups_.find(name); known != groups_.end()) return known->second;
    std::vector<int> members;
    if (const auto listed = profile.groups.find(name); listed != profile.groups.end()) {
      members = listed->second;
    } else {
      for (const auto member : numbers_in(note.group_ranks, max_ranks)) {
        members.push_back(static_cast<int>(member));
      }
    }
    const int all = recording_->world_size;
    if (members.empty() && note.group_size.value_or(all) != all) return std::nullopt;
    guesses_groups_ = guesses_groups_ || (members.empty() && !note.group_size && all > 2);
    return groups_[name] = recording_->group_of(name, members, rank);
  }

  std::optional<RecordedJob::Event> event_of(const Profile& profile, const GpuWork& kernel,
                                             const RecordedJob::Rank& rank) {
    if (!kernel.note) return std::nullopt;
    const CallNote& note = profile.notes[*kernel.note];
    RecordedJob::Event event{.element_size = size_of_type(note.type)};
    if (!note.elements_in || event.element_size == 0) return std::nullopt;
    const auto bytes_of = [&](std::int64_t elements, std::int64_t shares = 1) {
      if (elements < 0 || elements > RecordedJob::most_bytes / event.element_size / shares) {
        throw InputError(recording_->origin(rank, kernel.correlation),
                         "its size is not from 0 to 4 TiB; is the file damaged?");
      }
      return elements * shares * event.element_size;
    };
    const std::string name = letters_of(note.collective);
    if (name == "send" || name == "recv") {
      if (!note.peer || *note.peer < 0 || *note.peer >= recording_->world_size) return std::nullopt;
      event.kind = name == "send" ? RecordedJob::Kind::send : RecordedJob::Kind::receive;
      event.peer = static_cast<int>(*note.peer);
      event.amount = bytes_of(std::max(*note.elements_in, note.elements_out.value_or(0)));
      return event;
    }
    const std::optional<Collective> collective = collective_in(name);
    if (!collective) {
      unknown_collective_ = note.collective;
      return std::nullopt;
    }
    const std::optional<int> group = group_of(profile, note, kernel.stream, rank);
    if (!group) return std::nullopt;
    event.kind = RecordedJob::Kind::collective;
    event.collective = *collective;
    event.group = *group;
    const std::int64_t members = std::ssize(recording_->groups[*group]);
    const bool gathers = collective == Collective::allgather || collective == Collective::gather;
    event.amount = bytes_of(*note.elements_in, gathers ? members : 1);
    if (collective != Collective::alltoall) return event;
    // A split counts rows, however long they are.
    std::vector<std::int64_t> split = numbers_in(note.split, RecordedJob::most_bytes);
    if (std::ssize(split) != members) return event;
    std::int64_t rows = 0;
    for (const std::int64_t each : split) rows += each;
    for (std::int64_t& each : split) each *= event.amount / std::max<std::int64_t>(1, rows);
    event.split = std::make_shared<const std::vector<std::int64_t>>(std::move(split));
    return event;
  }

  /// A message can be simulated if its peer was recorded, and stands for as many ranks.
  void keep_time_of_lone_messages() {
    std::vector<int> copies(recording_->world_size);
    for (const int recorded : recording_->stand_ins()) ++copies[recorded];
    for (const auto& [rank, index, us] : messages_) {
      RecordedJob::Event& event = recording_->ranks.at(rank).events[index];
      if (copies[event.peer] == copies[rank]) continue;
      event.kind = RecordedJob::Kind::compute;
      event.amount = Time::from_seconds(std::min(us / 1e6, RecordedJob::most_seconds)).ps;
      ++kept_;
    }
  }

  /// Hosts have no common clock, but all ranks leave a call of everyone at about the same time.
  void align_starts() {
    if (meetings_.size() != recording_->ranks.size()) return;
    double longest = 0;
    for (const auto& [rank, us] : meetings_) longest = std::max(longest, us);
    for (const auto& [rank, us] : meetings_) {
      recording_->ranks.at(rank).arrival =
          Time::from_seconds(std::min((longest - us) / 1e6, RecordedJob::most_seconds));
    }
  }

  /// All ranks move as much, so that one with a slow start stays late.
  void overlap_steps() {
    double us = INFINITY;
    for (const auto& [rank, work] : cpu_work_) us = std::min(us, work.lead_us);
    for (const auto& [rank, work] : cpu_work_) work.move_to_end(us, recording_->ranks.at(rank));
  }

  std::string path_;
  const Settings* settings_;
  std::optional<std::int64_t> step_;
  std::unique_ptr<RecordedJob> recording_;
  /// Of the rank that is being read.
  std::map<std::string, int> groups_;
  std::map<std::int64_t, std::size_t> unnamed_groups_;
  std::vector<Message> messages_;
  /// By rank: from the start of its step to the end of its first call with everyone.
  std::map<int, double> meetings_;
  std::map<int, CpuWork> cpu_work_;
  std::vector<double> lengths_;
  std::size_t kept_ = 0;
  std::optional<std::string> unknown_collective_;
  bool guesses_groups_ = false;
  bool ranks_by_name_ = false;
};

std::vector<std::string> profiles_at(const std::string& path) {
  if (trim(start_of_file(path)).starts_with('{')) return {path};
  return rank_files(path, [](std::string_view name) {
    return name.ends_with(".json") || name.ends_with(".json.gz");
  });
}

TraceFile read_profiles(const std::string& path, const Settings& settings) {
  return ProfileSet(path, settings).read(profiles_at(path));
}

const Registered<TraceFormat> format{
    {.name = "pytorch",
     .help = "Profiles from torch.profiler, of one rank or several: *.json or *.json.gz.",
     .files_at = profiles_at,
     .read = read_profiles,
     .reads = {&step_key}}};

}  // namespace
}  // namespace collsim::kineto
