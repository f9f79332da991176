#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace collsim::kineto {

/// Times are in microseconds on the rank's own clock.
struct Interval {
  double begin = 0;
  double end = 0;
};

/// What a kernel, or a span of CPU time around its launch, says of a collective.
struct CallNote {
  std::string collective;
  std::string type;
  std::optional<std::int64_t> elements_in;
  std::optional<std::int64_t> elements_out;
  std::string split;
  std::string group;
  std::string group_ranks;
  std::optional<std::int64_t> group_size;
  std::optional<std::int64_t> peer;
};

/// A kernel, a copy or a fill.
struct GpuWork : Interval {
  std::int64_t correlation = 0;
  std::int64_t stream = 0;
  bool is_copy = false;
  bool communicates = false;
  /// An index into `notes`.
  std::optional<std::size_t> note;
  /// When the CPU left the call that launched it. `link_launches` finds that.
  double call_returns = 0;
};

/// A call of CUDA's runtime or driver.
struct ApiCall : Interval {
  enum class Sort : std::uint8_t { other, waits_for_device, waits_for_stream, makes_stream_wait };

  std::int64_t correlation = 0;
  std::int64_t thread = 0;
  Sort sort = Sort::other;
};

/// What an ApiCall waited for, or made `stream` wait for. Negative values are unknown.
struct Wait {
  std::int64_t stream = -1;
  std::int64_t for_stream = -1;
  /// Only for what that stream was given before this call.
  std::int64_t up_to_correlation = -1;
};

struct Annotation : Interval {
  std::int64_t thread = 0;
  std::size_t note = 0;
};

/// What a replay needs of one rank's file from the PyTorch profiler.
struct Profile {
  /// Throws an InputError.
  static Profile read(const std::string& file);

  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::map<std::string, std::vector<int>> groups;
  std::map<std::int64_t, Interval> steps;
  std::vector<GpuWork> work;
  std::vector<ApiCall> calls;
  /// By correlation. Most files have none.
  std::map<std::int64_t, Wait> waits;
  std::vector<Annotation> annotations;
  std::vector<CallNote> notes;
};

}  // namespace collsim::kineto
