#include "sim/importers/traces/smpi_notes.hpp"

#include <fmt/format.h>

namespace collsim::smpi {
namespace {

/// Empty for notes that list no ranks of such a job.
std::vector<int> members_in(const std::vector<Note>& notes, int ranks) {
  std::vector<int> members;
  for (const auto [kind, last] : notes) {
    if (last >= ranks || std::ssize(members) >= ranks) return {};
    if (kind == Note::Kind::member) {
      members.push_back(last);
      continue;
    }
    const int step = members.size() < 2 ? 0 : members.back() - members[members.size() - 2];
    if (step == 0 || (last - members.back()) % step != 0 || (last - members.back()) / step < 1) {
      return {};
    }
    while (members.back() != last) members.push_back(members.back() + step);
  }
  return members;
}

}  // namespace

const Communicator& Communicators::listed_by(const std::vector<Note>& notes,
                                             const RecordedJob::Rank& own, std::uint32_t line) {
  if (notes.empty()) return world_;
  auto found = known_.find(notes);
  if (found == known_.end()) {
    std::vector<int> members = members_in(notes, job_->world_size);
    if (members.empty()) {
      throw InputError(job_->origin(own, line),
                       fmt::format("its communicator's members are not among the trace's {}; is a "
                                   "rank's file missing?",
                                   counted(job_->world_size, "rank")));
    }
    constexpr std::size_t most_memberships = 1 << 23;
    memberships_ += members.size();
    if (memberships_ > most_memberships) {
      throw InputError(job_->path, fmt::format("its communicators have more than {} members in all",
                                               most_memberships));
    }
    const int group = job_->group_of("", members, own);
    found = known_.emplace(notes, Communicator{std::move(members), group}).first;
  }
  if (!std::ranges::binary_search(in_rising_order(found->second), own.number)) {
    throw InputError(job_->origin(own, line), "this rank is no member of the call's communicator");
  }
  return found->second;
}

}  // namespace collsim::smpi
