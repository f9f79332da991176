#include "native/harness/testbed.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "algorithms/call.hpp"
#include "native/harness/job_clock.hpp"
#include "native/harness/nccl.hpp"
#include "native/harness/pair.hpp"
#include "native/harness/pattern.hpp"
#include "native/mpi/own_collective.hpp"

namespace collsim::native {
namespace {

/// No value of a Pattern has this in every byte.
constexpr std::byte unwritten{0xf7};

void record_spread(Row& row, const Job& job, std::vector<CallTimes> calls) {
  for (CallTimes& call : calls) call.total.ps /= transfers_per_call(job.collective);
  const auto [fastest, slowest] = std::ranges::minmax(calls, {}, &CallTimes::total);
  const auto count = static_cast<double>(calls.size());
  double mean = 0;
  double squares = 0;
  for (const CallTimes& call : calls) mean += call.total.us() / count;
  for (const CallTimes& call : calls) squares += std::pow(call.total.us() - mean, 2);
  row.min_us = fastest.total.us();
  row.max_us = slowest.total.us();
  row.stddev_us = std::round(1e3 * std::sqrt(squares / std::max(1.0, count - 1))) / 1e3;
}

}  // namespace

struct Testbed::State {
  State(const Options& given, const Manner& how)
      : options(given),
        manner(how),
        control(MPI_COMM_WORLD, {.ranks_per_node = given.ranks_per_node}),
        subject(MPI_COMM_WORLD, given),
        clock(control, given.ranks_per_node),
        ranks_on_host(size_of(OwnedComm::on_this_host(MPI_COMM_WORLD).get())) {
    if (how.memory != Memory::cuda) return;
    on_every_rank(MPI_COMM_WORLD, [&] { device = given.open_device(); });
    gpu_aware_mpi = mpi_takes_device_memory(MPI_COMM_WORLD, given.gpu_aware_mpi);
  }

  std::int64_t over_ranks(std::int64_t own, Op op) {
    control.allreduce(&own, &own, 1, {Type::int64, op});
    return own;
  }

  Options options;
  Manner manner;
  std::unique_ptr<Device> device;
  /// The first keeps time and collects results, so that the second sees only the job.
  Communicator control;
  Communicator subject;
  JobClock clock;
  Nccl nccl;
  int ranks_on_host;
  bool gpu_aware_mpi = false;
};

/// The calls of one row.
class Testbed::Trial {
 public:
  Trial(State& bed, std::string algorithm, const Job& job, Reduction reduction)
      : bed_(&bed),
        algorithm_(std::move(algorithm)),
        job_(job),
        rank_(bed.control.rank()),
        ranks_(bed.control.size()),
        invocation_{.collective = job.collective,
                    .count = job.count,
                    .reduction = reduction,
                    .in_place = bed.manner.in_place ||
                                (algorithm_ == "mpi" && job.collective == Collective::broadcast),
                    .memory = bed.manner.memory,
                    .seed = job.seed},
        call_(make_call(job, rank_, ranks_, invocation_.in_place)) {}

  std::optional<std::string> refusal() {
    if (algorithm_ == "nccl") return bed_->nccl.refusal(invocation_);
    if (algorithm_.starts_with("nccl:")) {
      return "NCCL itself takes no parameters; set NCCL_PROTO and the like, or name nccl-ring";
    }
    if (algorithm_ == "mpi") {
      if (bed_->device && !bed_->gpu_aware_mpi) return "this MPI library takes no device memory";
      return MpiCollective::refusal(invocation_);
    }
    bed_->subject.use(algorithm_ == "auto" && bed_->manner.tuned ? "" : algorithm_);
    return bed_->subject.refusal(invocation_);
  }

  /// Returns why the buffers cannot be had.
  std::optional<std::string> try_to_allocate() {
    // Going beyond the host's memory would get a rank killed without a word.
    const double have = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
    const double need = (bed_->device ? 2 : 3) * job_.size().real() * bed_->ranks_on_host;
    if (bed_->over_ranks(need > have ? 1 : 0, Op::max) != 0) {
      return fmt::format("a host needs about {:.1f} GB of memory for it; use a smaller size",
                         need / 1e9);
    }
    try {
      on_every_rank(MPI_COMM_WORLD, [this] { allocate(); });
    } catch (const SharedError& error) {
      return error.what();
    }
    return std::nullopt;
  }

  void measure(Row& row, const ArrivalPattern& arrival) {
    row.selected = bind();
    const Time message_time = arrival.needs_message_time() ? time_one_message() : Time{};

    const Traffic before = bed_->subject.traffic();
    std::int64_t wrong = checked_call("first");
    if (request_) {
      const Traffic after = bed_->subject.traffic();
      row.messages = bed_->over_ranks(after.messages - before.messages, Op::sum);
      row.bytes_sent = bed_->over_ranks(after.bytes - before.bytes, Op::sum);
    }
    const std::vector<CallTimes> calls = timed_calls(arrival, message_time);
    // In place, each call has fed on the result of the one before.
    if (!invocation_.in_place) wrong = std::max(wrong, count_wrong(pattern("first")));
    row.wrong = std::max(wrong, checked_call("last"));
    bed_->subject.forget_device_memory();

    row.status = row.wrong == 0 ? status::ok : status::failed;
    if (row.wrong != 0) row.reason = "the result is wrong";
    if (rank_ != 0) return;
    record_times(row, job_, ranks_, calls);
    record_spread(row, job_, calls);
  }

 private:
  std::size_t bytes(Count count) const { return count * job_.element_size.count; }
  const Buffer& buffer_of(Span span) const { return *buffers_.at(span.buffer); }

  void allocate() {
    for (const int index : {Span::input_buffer, Span::output_buffer}) {
      Count count = 0;
      for (const Span span : {call_.input, call_.output}) {
        if (span.buffer == index) count = std::max(count, span.end());
      }
      buffers_.at(index) = std::make_unique<Buffer>(bed_->device.get(), bytes(count));
    }
    invocation_.input = buffers_[Span::input_buffer]->data();
    invocation_.output = buffers_[Span::output_buffer]->data();
  }

  /// Returns what will run.
  std::string bind() {
    if (algorithm_ == "nccl") {
      run_ = [this] { bed_->nccl.run(invocation_); };
    } else if (algorithm_ == "mpi") {
      run_ = [own = MpiCollective(invocation_, MPI_COMM_WORLD)] { own.run(); };
    } else {
      request_ = std::make_unique<Persistent>(bed_->subject.init(invocation_));
      run_ = [this] {
        request_->start();
        request_->wait();
      };
      return bed_->subject.selection(invocation_);
    }
    return algorithm_;
  }

  Time time_one_message() const {
    if (ranks_ == 1) return {};
    return Pair(ranks_ - 1, bed_->options, bed_->control, bed_->device.get())
        .one_way(std::max(job_.size(), Bytes{1}));
  }

  Pattern pattern(std::string_view name) const {
    return {job_, invocation_.reduction, rank_, ranks_, job_.seed.child(name)};
  }

  std::int64_t count_wrong(const Pattern& expected) const {
    const Buffer& output = buffer_of(call_.output);
    output.refresh();
    return bed_->over_ranks(expected.count_wrong(output.mirror() + bytes(call_.output.offset)),
                            Op::sum);
  }

  std::int64_t checked_call(std::string_view name) const {
    const Pattern expected = pattern(name);
    buffer_of(call_.output).fill(unwritten);
    expected.write_input(buffer_of(call_.input).mirror() + bytes(call_.input.offset));
    for (const auto& buffer : buffers_) buffer->publish();
    run_();
    return count_wrong(expected);
  }

  std::vector<CallTimes> timed_calls(const ArrivalPattern& arrival, Time message_time) const {
    constexpr std::size_t readings_in_a_batch = 2048;
    JobClock& clock = bed_->clock;
    std::vector<CallTimes> calls;
    std::vector<Time> readings;
    for (int call = -job_.warmup; call < job_.iterations; ++call) {
      // The same draws as in a simulation.
      const Seed seed = job_.seed.child("arrival").child(static_cast<std::uint64_t>(call));
      const Time delay = arrival.delays(ranks_, message_time, seed)[rank_];
      clock.wait_until(clock.common_start() + delay);
      const Time arrived = clock.now();
      run_();
      const Time left = clock.now();
      if (call >= 0) readings.insert(readings.end(), {arrived, left});
      if (readings.size() == readings_in_a_batch || call == job_.iterations - 1) {
        collect(std::exchange(readings, {}), calls);
      }
    }
    return calls;
  }

  void collect(const std::vector<Time>& own, std::vector<CallTimes>& calls) const {
    const auto length = static_cast<int>(own.size());
    std::vector<Time> all(rank_ == 0 ? own.size() * ranks_ : 0);
    PMPI_Gather(own.data(), length, MPI_INT64_T, all.data(), length, MPI_INT64_T, 0,
                MPI_COMM_WORLD);
    for (int reading = 0; reading < length && rank_ == 0; reading += 2) {
      std::vector<Time> arrivals;
      std::vector<Time> exits;
      for (std::size_t at = reading; at < all.size(); at += length) {
        arrivals.push_back(all[at]);
        exits.push_back(all[at + 1]);
      }
      calls.push_back(call_times(arrivals, exits));
    }
  }

  State* bed_;
  std::string algorithm_;
  Job job_;
  int rank_;
  int ranks_;
  Invocation invocation_;
  Call call_;
  std::array<std::unique_ptr<Buffer>, 2> buffers_;
  std::unique_ptr<Persistent> request_;
  std::function<void()> run_;
};

Testbed::Testbed(const Options& options, const Manner& manner)
    : state_(std::make_unique<State>(options, manner)) {}

Testbed::~Testbed() = default;

int Testbed::ranks() const {
  return state_->control.size();
}

int Testbed::nodes() const {
  return state_->control.nodes();
}

bool Testbed::crowded() const {
  return state_->control.crowded();
}

Row Testbed::run(const std::string& algorithm, const Job& job, Reduction reduction,
                 const ArrivalPattern& arrival) {
  Row row;
  row.collective = name_of(job.collective);
  row.algorithm = algorithm;
  row.nodes = nodes();
  row.ranks = ranks();
  row.size_bytes = job.size().count;
  row.memory = state_->device ? "cuda" : "host";
  Trial trial(*state_, algorithm, job, reduction);
  if (const auto refusal = trial.refusal()) {
    row.status = status::inapplicable;
    row.reason = *refusal;
  } else if (const auto shortage = trial.try_to_allocate()) {
    row.status = status::failed;
    row.reason = *shortage;
  } else {
    trial.measure(row, arrival);
  }
  return row;
}

Reduction reduction_in(const Settings& settings) {
  return {static_cast<Type>(settings.index_of("job.type")),
          static_cast<Op>(settings.index_of("job.op"))};
}

}  // namespace collsim::native
