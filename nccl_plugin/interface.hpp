// NCCL's binary interface for tuner plugins, which its packages do not install as a header.

#pragma once

#include <cstddef>
#include <cstdint>

namespace collsim::nccl_plugin {

/// Values of ncclResult_t.
inline constexpr int success = 0;
inline constexpr int invalid_usage = 5;

using Log = void (*)(int level, unsigned long subsystems, const char* file, int line,
                     const char* format, ...);
inline constexpr int level_warning = 2;
inline constexpr int level_info = 3;
inline constexpr unsigned long subsystem_tuning = 64;

/// The cost of an algorithm and protocol that the communicator cannot use for the call.
inline constexpr float unusable = -1;

/// NCCL declares `costs` as float**, but passes one array, with a row for each algorithm. It runs
/// the cheapest pair, and chooses the channels itself if `channels` stays 0.
using Advise = int (*)(void* context, int collective, std::size_t bytes, int grouped_calls,
                       float* costs, int algorithms, int protocols, int is_registered,
                       int* channels);

/// The symbol ncclTunerPlugin_v4, from NCCL 2.24.
struct TunerV4 {
  const char* name;
  int (*open)(std::size_t ranks, std::size_t nodes, Log log, void** context);
  Advise advise;
  int (*close)(void* context);
};

/// The symbol ncclTunerPlugin_v5, from NCCL 2.28.
struct TunerV5 {
  const char* name;
  int (*open)(void** context, std::uint64_t communicator, std::size_t ranks, std::size_t nodes,
              Log log, void* nvlink_domains, void* constants);
  Advise advise;
  int (*close)(void* context);
};

}  // namespace collsim::nccl_plugin
