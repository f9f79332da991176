#include "native/harness/pair.hpp"

#include <algorithm>

#include "native/harness/job_clock.hpp"

namespace collsim::native {

Time median_time(int repeats, const std::function<void()>& work) {
  std::array<Time, 9> times;
  work();
  for (Time& time : times) {
    const Time start = local_time();
    for (int i = 0; i < repeats; ++i) work();
    time = {(local_time() - start).ps / repeats};
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Pair::Pair(int other, const Options& options, Communicator& control, Device* device)
    : control_(&control), device_(device) {
  const bool member = control.rank() == 0 || control.rank() == other;
  const OwnedComm two = OwnedComm::split(MPI_COMM_WORLD, member ? 0 : MPI_UNDEFINED);
  Options own = options;
  own.ranks_per_node = options.ranks_per_node > 0 && other >= options.ranks_per_node ? 1 : 0;
  on_every_rank(MPI_COMM_WORLD, [&] {
    if (member) pair_.emplace(two.get(), own).use("direct:staging=false");
  });
}

/// Rank 0 sends a row of messages, and the other answers with one.
Time Pair::measure(Bytes size, int in_a_row) {
  Time time;
  if (pair_) {
    const Buffer buffer(device_, size.count);
    Invocation there{.collective = Collective::broadcast,
                     .output = buffer.data(),
                     .count = size.count,
                     .reduction = {Type::uint8},
                     .in_place = true,
                     .memory = device_ == nullptr ? Memory::host : Memory::cuda};
    Invocation back = there;
    back.root = 1;
    if (in_a_row > 1) back.count = 1;
    constexpr Count bytes_in_a_timing = Count{1} << 20;
    const Count repeats = bytes_in_a_timing / in_a_row / std::max<Count>(size.count, 8192);
    time = median_time(static_cast<int>(repeats) + 1, [&] {
      for (int i = 0; i < in_a_row; ++i) pair_->run(there);
      pair_->run(back);
    });
    pair_->forget_device_memory();
  }
  control_->run({Collective::broadcast, nullptr, &time.ps, 1, {Type::int64}, true});
  return time;
}

Time Pair::one_way(Bytes size) {
  return measure(size, 1) * 0.5;
}

Time Pair::interval(Bytes size) {
  const int in_a_row = size.count <= 4096 ? 1024 : 16;
  return measure(size, in_a_row) * (1.0 / in_a_row);
}

}  // namespace collsim::native
