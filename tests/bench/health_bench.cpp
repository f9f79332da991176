// Times `collsim validate` on campaigns of growing size. Each host is in eight pairs, and one is
// slow.

#include "common/base/random.hpp"
#include "tests/support/made_log.hpp"
#include "tests/support/process.hpp"

int main() {
  using namespace collsim;
  fmt::print("{:>6} {:>6} {:>8} {:>7}  verdict\n", "logs", "hosts", "CPU (s)", "MB");
  for (const int hosts : {126, 250, 500, 1000, 2000}) {
    const TemporaryFolder folder;
    Random random(Seed{1});
    int logs = 0;
    for (int round = 0; round < 8; ++round) {
      const std::vector<int> order = random.order(hosts);
      for (int i = 0; i < hosts; i += 2) {
        const double pace = order[i] == 7 || order[i + 1] == 7 ? 0.8 : 1;
        const MadeLog log{
            .hosts = {fmt::format("node{}", order[i]), fmt::format("node{}", order[i + 1])},
            .busbw = (210 + (20 * random.uniform())) * pace,
            .gpus = 8};
        folder.write(fmt::format("{}.log", logs++), log.text());
      }
    }
    const Finished run = run_collsim(
        {"validate", "collsim:scenarios/clusters/dgx-a100.yaml", folder.path(), "-j", "1"});
    if (run.status != 0) return run.status;
    fmt::print("{:6} {:6} {:8.2f} {:7.0f}  {}\n", logs, hosts, run.cpu_seconds, run.peak_megabytes,
               run.out.substr(0, run.out.find('\n')));
  }
}
