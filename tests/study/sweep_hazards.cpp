// For collsim-stuck: an algorithm that crashes, and a key that names an input file.

#include <csignal>

#include "algorithms/algorithm.hpp"
#include "common/config/file_key.hpp"

namespace collsim {
namespace {

Task crash(Comm comm, Call call) {
  std::raise(SIGKILL);
  co_await comm.copy(call.output, call.input);
}

const Registered<Algorithm> crashing{
    {.name = "crash",
     .help = "Dies.",
     .source = "",
     .methods = {{Collective::allreduce, crash,
                  [](const Problem&, const Settings&) { return 0.0; }}},
     .blind_pick = false}};

const FileKey attachment{{.key = "job.attachment", .help = "A file."}};

}  // namespace
}  // namespace collsim
