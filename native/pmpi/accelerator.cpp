#include "native/pmpi/accelerator.hpp"

#include "native/device/call_memory.hpp"
#include "native/mpi/ranks.hpp"
#include "native/pmpi/preferences.hpp"
#include "native/pmpi/race.hpp"
#include "native/pmpi/translation.hpp"
#include "native/shared/node_memory.hpp"

namespace collsim::native {
namespace {

using Take = Preferences::Take;
using Verdict = Executor::Verdict;

/// A race costs about this many calls, which a short-lived communicator would never win back.
constexpr Count use_worth_a_race = 16;
constexpr Count bytes_that_count_as_a_call = Count{1} << 20;

Count length_of(const Invocation& call) {
  return call.count * static_cast<Count>(size_of(call.reduction.type));
}

/// We and the MPI library round differently and treat NaNs differently. So neither a clock nor the
/// communicator's history may decide who reduces floats.
bool goes_by_arguments_alone(const Invocation& call) {
  return call.reduction.type >= Type::float16 && preferences().take == Take::repeatable;
}

/// Whether the user may have asked for a call that we would not take of our own accord.
bool may_be_asked_for() {
  const Preferences& asked = preferences();
  return asked.take == Take::always || asked.takes_device_memory || !asked.rules.empty();
}

}  // namespace

Accelerator::Accelerator(MPI_Comm comm)
    : comm_(comm), rank_(rank_in(comm)), ranks_(size_of(comm)) {}

Accelerator::~Accelerator() {
  if (executor_) Executor::give_back(std::move(executor_));
}

/// Spares a communicator across nodes an executor that would only decline.
bool Accelerator::may_be_on_one_node() {
  if (may_be_on_one_node_) return *may_be_on_one_node_;
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  PMPI_Get_processor_name(name.data(), &length);
  const auto host = static_cast<std::int64_t>(std::hash<std::string_view>{}(name.data()) / 2);
  std::array<std::int64_t, 2> most{host, -host};
  PMPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT64_T, MPI_MAX, comm_);
  return may_be_on_one_node_.emplace(most[0] == -most[1]);
}

bool Accelerator::wants(const Invocation& call, Circumstances circumstances) {
  if (is_erroneous(call, circumstances.plain, rank_, ranks_)) return false;
  const bool fixed = goes_by_arguments_alone(call);
  if (fixed && !may_be_asked_for() && !may_be_on_one_node()) return false;
  if (keeps_executor_) return true;
  use_ += 1 + (length_of(call) / bytes_that_count_as_a_call);
  const bool is_lasting =
      circumstances.persistent || comm_ == MPI_COMM_WORLD || use_ > use_worth_a_race;
  if (!is_lasting && !fixed && !may_be_asked_for()) return false;
  Executor::Loan loan = Executor::borrow(comm_);
  executor_ = std::move(loan.executor);
  keeps_executor_ = is_lasting || loan.keep;
  return true;
}

/// MPI lets one rank pass device memory and another host memory, so the ranks must ask each other.
bool Accelerator::agree_on_memory(Invocation& call, bool plain) {
  const CallMemory memory(call, rank_);
  std::array<std::uint8_t, 2> met{};  // host memory, device memory
  met[0] = memory.some_on_host || memory.obstacle != nullptr ? 1 : 0;
  met[1] = memory.gpu || memory.obstacle != nullptr ? 1 : 0;
  // These are packed, or moved afterwards, by the CPU.
  if (!plain || (call.in_place && call.collective == Collective::reduce_scatter)) met[0] = 1;
  if (preferences().algorithm.empty()) {
    executor_->ours().allreduce(met.data(), met.data(), met.size(), {Type::uint8, Op::max});
  } else {
    PMPI_Allreduce(MPI_IN_PLACE, met.data(), met.size(), MPI_UINT8_T, MPI_MAX, comm_);
  }
  if (met[1] == 0) return true;
  call.memory = Memory::cuda;
  return met[0] == 0 && preferences().takes_device_memory;
}

const Choice* Accelerator::rule_for(const Invocation& call) {
  return preferences().rules.empty() ? nullptr : executor_->ours().rule_for(call);
}

bool Accelerator::is_faster(const Invocation& call) {
  Communicator& ours = executor_->ours();
  const bool is_short = length_of(call) < static_cast<Count>(shortest_chunk);
  if (!executor_->has_shared_memory()) return false;
  // Among ranks that share processors, a race would time the operating system's scheduler.
  if (ours.crowded()) return true;
  // Either side needs about a microsecond, which no race would repay.
  if (is_short && ours.nodes() == 1 && preferences().take == Take::repeatable) return true;
  Verdict& verdict = executor_->verdict(call.collective, length_of(call));
  if (verdict == Verdict::open && keeps_executor_) {
    const auto run_ours = [&](Invocation& raced) {
      if (executor_->may_meet_devices()) agree_on_memory(raced, true);
      ours.run(raced);
    };
    const std::optional<bool> wins = beats_mpi(comm_, call, run_ours);
    if (wins) verdict = *wins ? Verdict::ours : Verdict::theirs;
  }
  return verdict == Verdict::ours;
}

bool Accelerator::decide(Invocation& call, bool plain) {
  Communicator& ours = executor_->ours();
  const auto takes_unasked = [&] {
    return goes_by_arguments_alone(call) ? ours.nodes() == 1 : is_faster(call);
  };
  const auto may_use_memory = [&] {
    return !executor_->may_meet_devices() || agree_on_memory(call, plain);
  };
  if (!may_be_asked_for()) return takes_unasked() && may_use_memory();
  if (!may_use_memory()) return false;
  if (!preferences().algorithm.empty()) {
    if (const auto reason = ours.refusal(call)) {
      warn_once(comm_, "the MPI library runs calls in our place: " + *reason);
      return false;
    }
  }
  if (const Choice* rule = rule_for(call)) {
    if (rule->algorithm->name == "mpi") return false;
    if (preferences().take != Take::faster) return true;
  }
  return preferences().take == Take::always || call.memory == Memory::cuda || takes_unasked();
}

bool Accelerator::takes(Invocation& call, Circumstances circumstances) {
  if (!decide(call, circumstances.plain)) return false;
  // MPI promises that a started request advances while its rank waits in any other call, which only
  // the background thread can keep.
  if (circumstances.persistent &&
      (call.memory != Memory::host ||
       !on_all(comm_, circumstances.plain && executor_->ours().has_background_progress()))) {
    return false;
  }
  if (const Choice* rule = preferences().reports ? rule_for(call) : nullptr) {
    count_call_by_rule(call.collective, *rule);
  }
  return true;
}

}  // namespace collsim::native
