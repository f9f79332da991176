#include "cli/native/ranks.hpp"

#include <fmt/format.h>

#include "native/harness/world.hpp"

namespace collsim {
namespace {

using native::World;

/// The other ranks read their command lines only once rank 0 has found its own good.
bool others_released = false;

}  // namespace

const Parameter<std::string> memory_flag{{.key = "--memory",
                                          .kind = Kind::name,
                                          .help = "Where the vectors lie.",
                                          .fallback = "host",
                                          .options = fixed_options({{"host", ""}, {"cuda", ""}})}};
const Parameter<std::int64_t> ranks_per_node_flag{
    {.key = "--ranks-per-node",
     .kind = Kind::integer,
     .help = "Treats each host's ranks as nodes of this many, which talk by MPI.",
     .when_absent = "a host is a node",
     .min = "1",
     .max = std::to_string(max_ranks)}};
const Parameter<std::string> gpu_aware_flag{
    {.key = "--gpu-aware-mpi",
     .kind = Kind::name,
     .help = "Whether the MPI library takes device memory. If not, it is staged.",
     .when_absent = "as the library says",
     .options = fixed_options({{"yes", ""}, {"no", ""}})}};

int run_on_ranks(const std::string& name, const std::string& help, int argc, char** argv) {
  const World world(argc, argv);
  if (World::rank() != 0) return World::from_first(false) ? run_program(name, help, argc, argv) : 0;
  const int status = run_program(name, help, argc, argv);
  std::fflush(stdout);
  if (!others_released) World::from_first(false);
  return status;
}

int as_one_job(int (*command)(const Arguments&), const Arguments& arguments) {
  const int rank = World::rank();
  if (rank == 0) others_released = World::from_first(true);
  try {
    // Launchers differ in how they combine the ranks' statuses, so only rank 0 has one.
    const int status = command(arguments);
    return rank == 0 ? status : 0;
  } catch (const native::SharedError& error) {
    if (rank != 0) return 0;
    if (error.bad_input) throw InputError(error.what());
    throw;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: rank {}: {}\n", rank, error.what());
    World::abort(1);
  }
}

native::Memory choose_memory(const Settings& flags) {
  if (flags[memory_flag] == "cuda") {
    World::choose_devices();
    return native::Memory::cuda;
  }
  if (flags.given(gpu_aware_flag) && World::rank() == 0) {
    warn("--gpu-aware-mpi has no effect without --memory cuda");
  }
  return native::Memory::host;
}

native::Options options_in(const Settings& flags) {
  native::Options options;
  // The harness owns the buffers, and takes them back before it frees them.
  options.lend_device_buffers = true;
  options.ranks_per_node = static_cast<int>(flags.find(ranks_per_node_flag).value_or(0));
  if (const auto aware = flags.find(gpu_aware_flag)) options.gpu_aware_mpi = aware == "yes";
  return options;
}

}  // namespace collsim
