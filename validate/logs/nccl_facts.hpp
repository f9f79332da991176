#pragma once

#include "validate/logs/signs.hpp"

namespace collsim::logs {

/// What NCCL's own messages say of a run: its version, plugin, NICs, channels and settings, and
/// what it chose for each size.
class NcclFacts {
 public:
  /// The part of an `NCCL INFO` line that `read` could use, which many ranks repeat; or nothing.
  static std::string gist_of(const Line& line);

  void read(const Line& line);
  void read(const Variables& variables);
  void set_version(const std::string& text) { set("host.nccl.version", text); }
  /// Adds them to a measurement that has its collective, ranks and size.
  void state(Measurement& measurement) const;
  /// Those that hold for the log's next run too, unless that says otherwise.
  NcclFacts for_next_run() const;

 private:
  void set(const std::string& key, const std::string& text);
  void read_network(const Line& line);
  void read_channels(const Line& line);
  void read_choice(const Line& line);

  Conditions values_;
  /// By the size that NCCL prints: that of the whole vector, or from 2.24 that of the call's count.
  std::map<std::int64_t, std::string> by_vector_;
  std::map<std::int64_t, std::string> by_count_;
};

}  // namespace collsim::logs
