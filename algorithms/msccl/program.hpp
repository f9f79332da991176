#pragma once

#include <string>
#include <vector>

#include "common/job/job.hpp"

namespace collsim::msccl {

/// A run of chunks in one of a GPU's buffers. MSCCL has the first three.
struct Chunks {
  enum class Buffer : std::uint8_t { input, output, scratch, staging };

  Buffer buffer = Buffer::input;
  int offset = 0;
  int count = 0;
};

/// What one step of a thread block does, in this order.
struct Step {
  bool receives = false;
  bool reads_source = false;
  bool adds_to_target = false;
  bool stores = false;
  bool sends = false;
  Chunks source;
  Chunks target;
  /// The step of another block of its GPU that it waits for, as an index into `steps`.
  int awaited = -1;
  /// The steps whose message it takes, and that take its own.
  int sender = -1;
  int receiver = -1;
  int block = 0;
  int line = 0;
};

struct Block {
  int gpu = 0;
  int sends_to = -1;
  int receives_from = -1;
  int channel = 0;
  int first_step = 0;
};

/// An algorithm in MSCCL's XML, with its messages matched.
struct Program {
  /// Throws an InputError with the line.
  static Program read(const std::string& file);

  [[noreturn]] void refuse(int line, const std::string& cause) const;
  int input_chunks() const { return collective == Collective::allgather ? chunks / gpus : chunks; }
  int output_chunks() const {
    return collective == Collective::reduce_scatter ? chunks / gpus : chunks;
  }

  std::string file;
  Collective collective = Collective::allreduce;
  int gpus = 0;
  /// Of the whole vector.
  int chunks = 0;
  /// The input and the output overlap. Steps then name the longer of the two.
  bool in_place = false;
  /// By GPU.
  std::vector<int> scratch_chunks{};
  std::vector<Block> blocks{};
  /// A block's steps are adjacent.
  std::vector<Step> steps{};
};

}  // namespace collsim::msccl
