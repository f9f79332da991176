#include "validate/lab/lab.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "common/base/text.hpp"
#include "study/workers/worker_pool.hpp"
#include "validate/logs/log.hpp"

namespace collsim::lab {
namespace {

/// A file in memory, which a child process inherits.
class Capture {
 public:
  Capture() : descriptor_(memfd_create("collsim-lab", MFD_CLOEXEC)) {
    if (descriptor_ < 0)
      throw std::system_error(errno, std::generic_category(), "cannot keep the lab's output");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { close(descriptor_); }

  void receive(int stream) const { dup2(descriptor_, stream); }
  std::string text() const {
    std::ostringstream text;
    text << std::ifstream(fmt::format("/proc/self/fd/{}", descriptor_)).rdbuf();
    return std::string(trim(text.str()));
  }

 private:
  int descriptor_;
};

struct Ended {
  bool succeeded = false;
  std::string out;
  std::string err;
};

/// The script is the first process of new user, network, mount and process namespaces, with an
/// empty /run. So it cannot touch this machine's own, and when it or collsim ends, however that
/// happens, the kernel ends its processes and removes all that it made.
Ended run_isolated(const std::string& script) {
  const std::string whole =
      "set -e\nPATH=$PATH:/usr/sbin:/sbin\nmount -t tmpfs lab /run\n" + script;
  const Capture out;
  const Capture err;
  Ended ended;
  run_in_workers(
      1, 1,
      [&](std::size_t /*index*/) -> std::string {
        out.receive(STDOUT_FILENO);
        err.receive(STDERR_FILENO);
        execlp("unshare", "unshare", "--user", "--map-root-user", "--net", "--mount", "--uts",
               "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
               whole.c_str(), nullptr);
        throw std::system_error(errno, std::generic_category(), "cannot start unshare");
      },
      [&](std::size_t /*index*/, const WorkerResult& result) {
        ended = {result.succeeded, out.text(), err.text() + result.text};
      });
  return ended;
}

}  // namespace

std::optional<std::string> obstacle(const Experiment& experiment,
                                    const std::filesystem::path& native_program) {
  if (!exists(native_program)) return native_program.string() + " is missing; build with MPI";
  const std::string control = experiment.settings.text_of("network.congestion_control");
  const std::vector<std::pair<std::string, std::string>> needs{
      {"true", "this user may not create namespaces"},
      {"command -v ip; command -v tc", "iproute2 is not installed"},
      {"mpirun --allow-run-as-root --version | grep 'Open MPI) [34]'",
       "mpirun is not that of Open MPI 3 or 4"},
      {"ip netns add a; ip link add name c type bridge; ip link add name near type veth peer name "
       "far netns a; "
       "tc qdisc add dev near root tbf rate 1mbit burst 4000 limit 4000",
       "the kernel has no veth, bridge or tbf for this user"},
      {"echo " + control + " > /proc/sys/net/ipv4/tcp_congestion_control",
       "net.ipv4.tcp_allowed_congestion_control does not list " + control}};
  for (const auto& [script, lack] : needs) {
    const Ended ended = run_isolated(script);
    if (!ended.succeeded) return ended.err.empty() ? lack : fmt::format("{} ({})", lack, ended.err);
  }
  return std::nullopt;
}

Outcome run(const Experiment& experiment, const Trial& trial,
            const std::filesystem::path& native_program) {
  const Ended ended = run_isolated(script_for(experiment, trial, native_program));
  logs::Log log("the lab", {});
  if (ended.succeeded) read_table(ended.out, log);
  if (log.measurements().size() != 1) {
    throw RunError(fmt::format("{} did not run in the lab:\n{}\n{}", trial.algorithm.text(),
                               ended.err, ended.out));
  }
  Outcome outcome{log.measurements().front()};
  const Job job = make_job(experiment.settings, trial.size);
  for (const logs::Line& line : logs::lines_of(ended.out)) {
    outcome.drops +=
        logs::number_in(line.after("dropped")).value_or(0) / (job.warmup + job.iterations);
  }
  return outcome;
}

}  // namespace collsim::lab
