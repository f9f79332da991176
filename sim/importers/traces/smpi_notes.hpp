#pragma once

#include "sim/importers/traces/recorded_job.hpp"

namespace collsim::smpi {

struct Communicator {
  /// As ranks of the job, in the communicator's order.
  std::vector<int> members;
  /// Its place among the job's groups, whose members are in rising order.
  int group = RecordedJob::everyone;
};

/// What scenarios/traces/smpi_notes.c adds to a trace, and SMPI itself does not record.
struct Note {
  enum class Kind : std::uint8_t { version, member, members_up_to, type_size };

  Kind kind;
  int value;

  auto operator<=>(const Note&) const = default;
};

/// Of all ranks of a trace.
class Communicators {
 public:
  explicit Communicators(RecordedJob& job)
      : job_(&job), world_{job.groups[RecordedJob::everyone]} {}

  /// The one whose members these notes list, or the world for none. Throws an InputError unless
  /// they are distinct ranks of the job, `own` among them.
  const Communicator& listed_by(const std::vector<Note>& notes, const RecordedJob::Rank& own,
                                std::uint32_t line);
  const std::vector<int>& in_rising_order(const Communicator& communicator) const {
    return job_->groups[communicator.group];
  }

 private:
  RecordedJob* job_;
  Communicator world_;
  std::map<std::vector<Note>, Communicator> known_;
  std::size_t memberships_ = 0;
};

}  // namespace collsim::smpi
