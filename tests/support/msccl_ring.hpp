#pragma once

#include <fmt/format.h>

#include <string>

namespace collsim {

/// A ring allreduce in MSCCL's XML, in place, with one thread block on each GPU.
inline std::string msccl_ring(int gpus) {
  std::string text = fmt::format(
      "<algo coll=\"allreduce\" ngpus=\"{0}\" nchunksperloop=\"{0}\" inplace=\"1\">\n", gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    text += fmt::format(
        "<gpu id=\"{}\" s_chunks=\"0\"><tb id=\"0\" send=\"{}\" recv=\"{}\" chan=\"0\">\n", gpu,
        (gpu + 1) % gpus, (gpu + gpus - 1) % gpus);
    for (int step = 0; step < (2 * gpus) - 1; ++step) {
      std::string type = step < gpus - 1 ? "rrs" : "rcs";
      if (step == 0) type = "s";
      if (step == gpus - 1) type = "rrcs";
      if (step == (2 * gpus) - 2) type = "r";
      text += fmt::format(R"(<step s="{0}" type="{1}" srcbuf="i" srcoff="{2}" dstbuf="i" )"
                          R"(dstoff="{2}" cnt="1" depid="-1" deps="-1" hasdep="0"/>)"
                          "\n",
                          step, type, (gpu + (2 * gpus) - step) % gpus);
    }
    text += "</tb></gpu>\n";
  }
  return text + "</algo>\n";
}

}  // namespace collsim
