#include "native/pmpi/accelerator.hpp"

#include <fmt/format.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <set>

#include "native/device/call_memory.hpp"
#include "native/pmpi/preferences.hpp"
#include "native/pmpi/race.hpp"

namespace collsim::native {
namespace {

/// Setting up takes about a millisecond, which a short-lived communicator would never win back.
constexpr int calls_before_setting_up = 16;
constexpr Count bytes_worth_setting_up = Count{1} << 20;
/// Each takes shared memory, a file descriptor and three of the MPI library's communicators.
constexpr int most_set_up = 64;

/// Never destroyed: a rank that exits without MPI_Finalize must look dead to the others.
struct Process {
  Process();
  static int forget(MPI_Comm comm, int keyval, void* accelerator, void* extra);

  Preferences preferences = Preferences::from_environment();
  int keyval = MPI_KEYVAL_INVALID;
  std::mutex mutex;
  std::set<MPI_Comm> known;
  std::atomic<int> set_up = 0;
  /// Counts freed communicators, whose handles may come again.
  std::atomic<std::uint64_t> frees = 0;
  std::array<std::array<std::atomic<std::int64_t>, 2>, 9> calls{};
  /// By collective and algorithm. Guarded by the mutex.
  std::map<std::pair<Collective, std::string>, std::int64_t> calls_by_rule;
};

Process::Process() {
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, nullptr);
  if (preferences.warning.empty() || rank_in(MPI_COMM_WORLD) != 0) return;
  fmt::print(stderr, "collsim: warning: {}\n", preferences.warning);
}

Process& process() {
  static auto* only = new Process;
  return *only;
}

int Process::forget(MPI_Comm comm, int /*keyval*/, void* accelerator, void* /*extra*/) {
  ++process().frees;
  delete static_cast<Accelerator*>(accelerator);
  const std::scoped_lock lock(process().mutex);
  process().known.erase(comm);
  return MPI_SUCCESS;
}

Accelerator* look_up(MPI_Comm comm) {
  Process& all = process();
  if (comm == MPI_COMM_NULL || all.preferences.take == Preferences::Take::never) return nullptr;
  Accelerator* accelerator = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(comm, all.keyval, static_cast<void*>(&accelerator), &found);
  if (found != 0) return accelerator;
  int between_groups = 0;
  PMPI_Comm_test_inter(comm, &between_groups);
  if (between_groups != 0 || size_of(comm) == 1) return nullptr;
  accelerator = new Accelerator(comm);
  PMPI_Comm_set_attr(comm, all.keyval, accelerator);
  const std::scoped_lock lock(all.mutex);
  all.known.insert(comm);
  return accelerator;
}

void warn_once(MPI_Comm comm, const std::string& cause) {
  static std::atomic<bool> warned = false;
  if (rank_in(comm) != 0 || warned.exchange(true)) return;
  fmt::print(stderr, "collsim: warning: the MPI library runs calls in our place: {}\n", cause);
}

}  // namespace

Accelerator* Accelerator::of(MPI_Comm comm) {
  struct Recent {
    MPI_Comm comm;
    Accelerator* accelerator;
    std::uint64_t frees;
  };
  [[gnu::tls_model("initial-exec")]] static thread_local Recent recent{};
  const std::uint64_t frees = process().frees.load(std::memory_order_relaxed);
  if (recent.accelerator == nullptr || recent.comm != comm || recent.frees != frees) {
    recent = {comm, look_up(comm), frees};
  }
  return recent.accelerator;
}

void Accelerator::shut_down() {
  Process& all = process();
  for (MPI_Comm comm : std::set(all.known)) PMPI_Comm_delete_attr(comm, all.keyval);
  // MPI_Finalize runs the application's callbacks, which may still make calls.
  all.preferences.take = Preferences::Take::never;
  if (!all.preferences.reports || rank_in(MPI_COMM_WORLD) != 0) return;
  for (std::size_t index = 0; index < all.calls.size(); ++index) {
    const auto& [theirs, ours] = all.calls.at(index);
    if (theirs + ours == 0) continue;
    fmt::print(stderr, "collsim: {}: {} calls taken, {} left to the MPI library\n",
               name_of(static_cast<Collective>(index)), ours.load(), theirs.load());
  }
  for (const auto& [rule, calls] : all.calls_by_rule) {
    fmt::print(stderr, "collsim: {}: {} calls by the rule for {}\n", name_of(rule.first), calls,
               rule.second);
  }
}

Accelerator::~Accelerator() {
  if (ours_) --process().set_up;
}

void Accelerator::set_up() {
  Process& all = process();
  const Preferences& preferences = all.preferences;
  tried_ = true;
  if (!on_all(comm_, all.set_up < most_set_up)) return;
  std::string first = preferences.text();
  share_text(comm_, first);
  if (first != preferences.text()) {
    throw InputError(
        "the COLLSIM_ variables or the rules differ between ranks; give every rank the same");
  }
  private_ = OwnedComm::duplicate(comm_);
  may_meet_devices_ = !on_all(comm_, !CallMemory::may_be_on_a_gpu());
  try {
    ours_.emplace(private_.get(), Options{.ranks_per_node = preferences.ranks_per_node,
                                          .background_progress = true});
  } catch (const SharedError& error) {
    if (preferences.take == Preferences::Take::always) throw;
    warn_once(comm_, error.what());
    return;
  }
  ++all.set_up;
  ours_->use(preferences.algorithm);
  ours_->follow(preferences.rules);
}

bool Accelerator::is_set_up(Count bytes, bool at_once) {
  if (!tried_ && (at_once || comm_ == MPI_COMM_WORLD || bytes >= bytes_worth_setting_up ||
                  ++calls_ > calls_before_setting_up)) {
    set_up();
  }
  return ours_.has_value();
}

/// MPI lets one rank pass device memory and another host memory, so the ranks must ask each other.
bool Accelerator::agree_on_memory(Invocation& call, bool plain) {
  const CallMemory memory(call, ours().rank());
  std::array<std::uint8_t, 2> met{};  // host memory, device memory
  met[0] = memory.some_on_host || memory.obstacle != nullptr ? 1 : 0;
  met[1] = memory.gpu || memory.obstacle != nullptr ? 1 : 0;
  // These are packed, or moved afterwards, by the CPU.
  if (!plain || (call.in_place && call.collective == Collective::reduce_scatter)) met[0] = 1;
  if (process().preferences.algorithm.empty()) {
    ours().allreduce(met.data(), met.data(), met.size(), {Type::uint8, Op::max});
  } else {
    PMPI_Allreduce(MPI_IN_PLACE, met.data(), met.size(), MPI_UINT8_T, MPI_MAX, private_.get());
  }
  if (met[1] == 0) return true;
  call.memory = Memory::cuda;
  return met[0] == 0 && process().preferences.takes_device_memory;
}

const Choice* Accelerator::rule_for(const Invocation& call) {
  return process().preferences.rules.empty() ? nullptr : ours().rule_for(call);
}

/// Returns `taken`.
bool Accelerator::count_rule(const Invocation& call, bool taken) {
  Process& all = process();
  if (const Choice* rule = taken && all.preferences.reports ? rule_for(call) : nullptr) {
    const std::scoped_lock lock(all.mutex);
    ++all.calls_by_rule[{call.collective, rule->text()}];
  }
  return taken;
}

bool Accelerator::decide(Invocation& call, bool plain, bool at_once) {
  const Preferences& preferences = process().preferences;
  const bool always = preferences.take == Preferences::Take::always;
  const Count bytes = call.count * static_cast<Count>(size_of(call.reduction.type));
  if (call.root < 0 || call.root >= ranks_ || !is_set_up(bytes, at_once || always)) return false;
  const auto size_class = std::bit_width(static_cast<std::uint64_t>(std::min(bytes, longest_race)));
  Verdict& verdict = verdicts_[static_cast<int>(call.collective)][size_class];
  const bool may_take_anyway = preferences.takes_device_memory || !preferences.rules.empty();
  if (verdict == Verdict::theirs && !may_take_anyway) return false;
  if (may_meet_devices_ && !agree_on_memory(call, plain)) return false;
  if (!preferences.algorithm.empty()) {
    if (const auto reason = ours().refusal(call)) {
      warn_once(comm_, *reason);
      return false;
    }
  }
  if (const Choice* rule = rule_for(call)) {
    if (rule->algorithm->name == "mpi") return false;
    if (preferences.trusts_rules) return true;
  }
  if (always || call.memory == Memory::cuda) return true;
  if (verdict == Verdict::open) {
    const auto run_ours = [this](Invocation& raced) {
      if (may_meet_devices_) agree_on_memory(raced, true);
      ours().run(raced);
    };
    // Among ranks that share processors, a race would time the operating system's scheduler.
    verdict = ours().crowded() || beats_mpi(private_.get(), call, run_ours) ? Verdict::ours
                                                                            : Verdict::theirs;
  }
  return verdict == Verdict::ours;
}

bool Accelerator::takes(Invocation& call, bool plain) {
  return count_rule(call, decide(call, plain, false));
}

bool Accelerator::takes_for_good(Invocation& call, bool plain) {
  // MPI promises that a started request advances while its rank waits in any other call, which only
  // the background thread can keep.
  const bool taken = decide(call, plain, true) && call.memory == Memory::host &&
                     on_all(private_.get(), plain && ours().has_background_progress());
  return count_rule(call, taken);
}

void count_call(Collective collective, bool ours) {
  Process& all = process();
  if (all.preferences.reports) ++all.calls[static_cast<int>(collective)][ours ? 1 : 0];
}

void abort_job(const std::exception& error) {
  fmt::print(stderr, "collsim: error: {}\n", error.what());
  PMPI_Abort(MPI_COMM_WORLD, dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1);
  std::abort();
}

}  // namespace collsim::native
