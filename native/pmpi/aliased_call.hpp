#pragma once

#include <cstring>

#include "algorithms/span.hpp"
#include "native/options.hpp"

namespace collsim::native {

/// A reduction whose result must replace the start of its input, where our algorithms would write
/// elsewhere in that buffer or too early. It runs into a buffer of its own, which leaves the rest
/// of the input as it was.
class AliasedCall {
 public:
  static bool is_needed_for(const Invocation& call) {
    if (call.in_place) return call.collective == Collective::reduce_scatter;
    return call.input == call.output && call.memory == Memory::host &&
           (call.collective == Collective::reduce_scatter ||
            call.collective == Collective::allreduce);
  }

  AliasedCall(const Invocation& call, int rank, int ranks) : call_(call), target_(call.output) {
    const bool scatters = call.collective == Collective::reduce_scatter;
    const Count count = scatters ? Blocks({0, 0, call.count}, ranks)[rank].count : call.count;
    bytes_ = count * size_of(call.reduction.type);
    result_ = std::make_unique_for_overwrite<Bytes>(bytes_);
    call_.input = target_;
    call_.output = result_.get();
    call_.in_place = false;
  }

  const Invocation& call() const { return call_; }
  /// Once the call has finished.
  void deliver() const { std::memcpy(target_, result_.get(), bytes_); }

 private:
  using Bytes = std::byte[];  // NOLINT(modernize-avoid-c-arrays): a vector would clear them first.

  Invocation call_;
  void* target_;
  std::size_t bytes_;
  std::unique_ptr<Bytes> result_;
};

}  // namespace collsim::native
