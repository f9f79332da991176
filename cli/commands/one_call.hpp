#pragma once

#include "common/job/job.hpp"

namespace collsim {

// The flags that `check` and `plan` share.

inline const Parameter<std::string> collective_flag{
    {.key = "--collective",
     .kind = Kind::name,
     .help = "The operation.",
     .fallback = "allreduce",
     .options = [] { return keys::collective.options(); }}};

inline Declaration size_flag(std::string fallback, std::string when_absent) {
  return {.key = "--size",
          .kind = Kind::size,
          .help = "The whole vector, of float32.",
          .fallback = std::move(fallback),
          .when_absent = std::move(when_absent),
          .max = "4TiB"};
}

}  // namespace collsim
