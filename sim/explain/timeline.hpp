#pragma once

#include <fstream>

#include "models/hosts/interconnect.hpp"
#include "sim/explain/critical_path.hpp"

namespace collsim {

/// Writes a simulation in Chrome's JSON trace format, which Perfetto opens. The fabric is process
/// 1, and each rank is a process after it.
class Timeline {
 public:
  /// Throws a RunError if the file cannot be written, and so does `close`.
  Timeline(std::string file, const Scheduler& scheduler, const Fabric& fabric);

  void name_ranks(int ranks, const std::function<int(int)>& host_of);
  void begin_call(const std::string& name, bool is_warmup);
  void entered(int rank);
  void left(int rank);
  void delivered(const Message& message, Time sent, bool wakes_sender, bool wakes_receiver);
  /// The rank has finished a launch, a reduction or a copy, and so a wait ends.
  void worked(int rank, Cause cause, Time since);
  /// An operation of a workload or a schedule ends.
  void ran(int rank, const std::string& operation, Time since);
  void queue_changed(LinkId link, Bytes depth);
  void dropped(LinkId link);
  void close();

 private:
  struct Track {
    std::string_view kind;
    std::int64_t end_ns = 0;
  };
  struct Rank {
    bool inside = false;
    std::int64_t woken_ns = 0;
    /// Slices of one track must nest, so transfers that overlap go to different tracks.
    std::vector<Track> tracks;
  };

  std::int64_t now_ns() const;
  /// `fields` is the inside of a JSON object.
  void write(char phase, int process, int thread, std::int64_t ns, const std::string& fields);
  void name(const char* what, int process, int thread, const std::string& text);
  void wake(int rank, const std::string& after, std::int64_t since_ns = 0);
  /// A track of that kind with no slice since `start_ns`. In the file, a track is a thread.
  int take_track(int rank, std::string_view kind, std::int64_t start_ns);
  bool is_full() const;

  std::string file_;
  std::ofstream out_;
  const Scheduler* scheduler_;
  const Fabric* fabric_;
  std::vector<Rank> ranks_;
  std::string call_;
  std::int64_t events_ = 0;
};

/// Such as "leaf0 > spine3".
std::string link_name(const Fabric& fabric, LinkId link);

}  // namespace collsim
