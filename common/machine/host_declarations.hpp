#pragma once

// The sorts of key under `host`, which both the host model and the GPU libraries declare.

#include "common/parameter.hpp"

namespace collsim {

inline Declaration time_key(std::string key, std::string help) {
  return {.key = std::move(key),
          .kind = Kind::time,
          .help = std::move(help),
          .fallback = "0",
          .max = "10s"};
}

inline Declaration rate_key(std::string key, std::string help) {
  return {.key = std::move(key),
          .kind = Kind::rate,
          .help = std::move(help),
          .when_absent = "unlimited",
          .min = "1kbps",
          .max = "1000000Tbps"};
}

inline Declaration for_gpus(Declaration declaration) {
  declaration.only_with = {{"host.gpu", {"volta", "ampere", "hopper", "blackwell"}}};
  return declaration;
}

}  // namespace collsim
