// The JSON that torch.profiler exports. It is read as it passes, since a file can have gigabytes.

#include "sim/importers/traces/kineto_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

#include "common/base/text.hpp"
#include "common/error.hpp"
#include "sim/importers/traces/rank_files.hpp"

namespace collsim::kineto {
namespace {

/// The members of one event that matter here.
struct RawEvent {
  std::string phase;
  std::string category;
  std::string name;
  std::optional<double> start;
  double length = 0;
  std::int64_t thread = 0;
  std::int64_t correlation = -1;
  Wait wait;
  CallNote note;
  /// Of the first input.
  std::optional<double> elements;
  std::string input_type;
};

std::optional<std::int64_t> whole_number(double number) {
  if (std::abs(number) > 9e18) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

ApiCall::Sort sort_of(std::string_view name) {
  if (name.find("StreamWaitEvent") != std::string_view::npos) {
    return ApiCall::Sort::makes_stream_wait;
  }
  if (name.find("Synchronize") == std::string_view::npos) return ApiCall::Sort::other;
  const bool is_partial =
      name.find("Stream") != std::string_view::npos || name.find("Event") != std::string_view::npos;
  return is_partial ? ApiCall::Sort::waits_for_stream : ApiCall::Sort::waits_for_device;
}

/// The handler of nlohmann's SAX parser.
class ProfileReader {
 public:
  ProfileReader(std::string file, std::size_t size) : file_(std::move(file)), size_(size) {}

  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return true; }
  bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) { return number(value); }
  bool key(std::string& name) {
    levels_[depth_].key.swap(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return descend(); }
  bool start_array(std::size_t /*size*/) { return descend(); }
  bool end_array() {
    --depth_;
    return true;
  }
  bool end_object() {
    if (depth_ == 3 && in_events()) add_event();
    if (depth_ == 4 && in_groups()) profile.groups[group_name_] = std::exchange(group_, {});
    return end_array();
  }
  [[noreturn]] bool parse_error(std::size_t byte, const std::string& /*token*/,
                                const std::exception& /*error*/) const {
    if (byte > size_) throw InputError(file_, "the profile is cut off; export or copy it again");
    throw InputError(file_, fmt::format("it is not valid JSON at byte {}", byte));
  }

  bool string(std::string& value) {
    const std::string& name = levels_[depth_].key;
    if (depth_ == 4 && in_groups() && name == "pg_name") group_name_ = value;
    if (!in_events()) return true;
    if (depth_ == 3) {
      if (name == "ph") event_.phase.swap(value);
      if (name == "cat") event_.category = lower_case(value);
      if (name == "name") event_.name.swap(value);
    } else if (depth_ == 4) {
      if (name == "Collective name") event_.note.collective = value;
      if (name == "dtype") event_.note.type = value;
      if (name == "In split size") event_.note.split = value;
      if (name == "Process Group Name") event_.note.group = value;
      if (name == "Process Group Ranks") event_.note.group_ranks = value;
    } else if (depth_ == 5 && levels_[4].key == "Input type" && event_.input_type.empty()) {
      event_.input_type = value;
    }
    return true;
  }

  Profile profile;
  bool has_events = false;

 private:
  /// An object or an array that is open.
  struct Level {
    std::string key;
    std::size_t children = 0;
  };

  bool in_events() const { return depth_ >= 3 && levels_[1].key == "traceEvents"; }
  bool in_groups() const {
    return levels_[1].key == "distributedInfo" && levels_[2].key == "pg_config";
  }

  bool descend() {
    ++levels_[depth_].children;
    if (++depth_ == levels_.size()) {
      throw InputError(file_, "its JSON is nested too deeply; is this the right file?");
    }
    levels_[depth_].key.clear();
    levels_[depth_].children = 0;
    has_events = has_events || (depth_ == 2 && levels_[1].key == "traceEvents");
    return true;
  }

  bool number(double value) {
    const std::string& name = levels_[depth_].key;
    if (depth_ == 2 && levels_[1].key == "distributedInfo") {
      if (name == "rank") profile.rank = whole_number(value);
      if (name == "world_size") profile.world_size = whole_number(value);
    } else if (depth_ == 5 && in_groups() && levels_[4].key == "ranks") {
      group_.push_back(static_cast<int>(std::clamp<double>(value, -1, INT32_MAX)));
    } else if (in_events() && depth_ == 3) {
      if (name == "ts") event_.start = value;
      if (name == "dur") event_.length = value;
      if (name == "tid") event_.thread = whole_number(value).value_or(0);
    } else if (in_events() && depth_ == 4) {
      argument(name, whole_number(value).value_or(-1));
    } else if (in_events() && depth_ == 6 && levels_[4].key == "Input Dims" &&
               levels_[5].children == 1) {
      event_.elements = std::clamp(event_.elements.value_or(1) * value, -1.0, 1e18);
    }
    return true;
  }

  void argument(const std::string& name, std::int64_t value) {
    if (name == "correlation") event_.correlation = value;
    if (name == "stream") event_.wait.stream = value;
    if (name == "wait_on_stream") event_.wait.for_stream = value;
    if (name == "wait_on_cuda_event_record_corr_id") event_.wait.up_to_correlation = value;
    if (name == "In msg nelems") event_.note.elements_in = value;
    if (name == "Out msg nelems") event_.note.elements_out = value;
    if (name == "Group size") event_.note.group_size = value;
    if (name == "Src Rank" || name == "Dst Rank") event_.note.peer = value;
  }

  std::size_t add_note(CallNote note) {
    profile.notes.push_back(std::move(note));
    return profile.notes.size() - 1;
  }

  void add_event() {
    RawEvent event = std::exchange(event_, {});
    if (event.phase != "X" || !event.start) return;
    if (std::abs(*event.start) > 1e18 || event.length > 1e18) {
      throw InputError(file_, fmt::format("event {} has an impossible time", levels_[2].children));
    }
    const Interval span{*event.start, *event.start + std::max(0.0, event.length)};
    const std::string& category = event.category;
    const bool is_copy = category.ends_with("memcpy");
    const bool has_note = !event.note.collective.empty();
    if (category == "kernel" || is_copy || category.ends_with("memset")) {
      const bool is_named_so = event.name.find("cclKernel") != std::string::npos ||
                               event.name.find("cclDevKernel") != std::string::npos ||
                               event.name.starts_with("rccl");
      profile.work.push_back(
          {span, event.correlation, event.wait.stream, is_copy, is_named_so,
           has_note ? std::optional(add_note(std::move(event.note))) : std::nullopt});
    } else if (category.ends_with("runtime") || category == "cuda_driver") {
      profile.calls.push_back({span, event.correlation, event.thread, sort_of(event.name)});
    } else if (category == "cuda_sync") {
      profile.waits[event.correlation] = event.wait;
    } else if (category != "gpu_user_annotation") {
      add_cpu_span(std::move(event), span);
    }
  }

  void add_cpu_span(RawEvent event, Interval span) {
    constexpr std::string_view step = "ProfilerStep#";
    constexpr std::string_view library = "nccl:";
    if (event.name.starts_with(step)) {
      std::int64_t number = 0;
      std::from_chars(event.name.data() + step.size(), event.name.data() + event.name.size(),
                      number);
      profile.steps.try_emplace(number, span);
      return;
    }
    if (event.note.collective.empty()) {
      if (!event.name.starts_with(library)) return;
      event.note.collective = event.name.substr(library.size());
      event.note.type = event.input_type;
      // A tensor without dimensions has one element.
      if (!event.input_type.empty()) {
        event.note.elements_in = whole_number(event.elements.value_or(1));
      }
    }
    profile.annotations.push_back({span, event.thread, add_note(std::move(event.note))});
  }

  std::string file_;
  std::size_t size_;
  std::array<Level, 64> levels_;
  std::size_t depth_ = 0;
  RawEvent event_;
  std::string group_name_;
  std::vector<int> group_;
};

}  // namespace

Profile Profile::read(const std::string& file) {
  const std::string text = unpacked_bytes(file);
  ProfileReader reader(file, text.size());
  nlohmann::json::sax_parse(text, &reader);
  if (!reader.has_events) {
    throw InputError(file,
                     "it has no traceEvents, so it is no PyTorch profile; write one with "
                     "export_chrome_trace, or convert an execution trace with Chakra's tools");
  }
  return std::move(reader.profile);
}

}  // namespace collsim::kineto
