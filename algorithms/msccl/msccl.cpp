// An algorithm in MSCCL's XML. Each rank goes through its GPU's schedule.

#include <fmt/format.h>

#include <mutex>

#include "algorithms/algorithm.hpp"
#include "algorithms/msccl/schedule.hpp"

namespace collsim::msccl {
namespace {

const Parameter<std::string> file_parameter{
    {.key = "file", .help = "The algorithm, as msccl-tools writes it.", .when_absent = "required"}};

struct Loaded {
  Program program;
  std::vector<GpuSchedule> gpus;
};

/// A process reads each file once. The native library comes here in its callers' threads.
const Loaded& loaded(const Settings& parameters) {
  static std::mutex lock;
  static std::map<std::string, Loaded> known;
  const std::scoped_lock held(lock);
  const std::string file = parameters[file_parameter];
  if (const auto found = known.find(file); found != known.end()) return found->second;
  Program program = Program::read(file);
  std::vector<GpuSchedule> gpus = schedule_of(program);
  program.steps = {};
  return known[file] = {std::move(program), std::move(gpus)};
}

/// Where a rank keeps MSCCL's buffers. The caller's input must not be written, and may overlap the
/// output though the file does not expect it.
class Buffers {
 public:
  Buffers(Comm comm, const Call& call, const Program& program, const GpuSchedule& gpu)
      : chunk_(call.count / program.chunks) {
    const bool overlap = call.input.overlaps(call.output);
    const Count own_block = comm.rank() * (call.count / comm.size());
    Span input = call.input;
    home_of_input = input;
    result = call.output;
    if (program.in_place && program.collective != Collective::reduce_scatter) {
      original_offset_ = program.collective == Collective::allgather ? own_block : 0;
      home_of_input = call.output.slice(original_offset_, input.count);
    } else if (program.in_place) {
      if (!overlap) home_of_input = input = comm.scratch(input.count);
      result = input.slice(own_block, call.output.count);
    } else if (overlap || gpu.writes_input) {
      home_of_input = input = comm.scratch(input.count);
    }
    copies_input = gpu.copies_input || (overlap && !program.in_place);
    original_ = copies_input ? home_of_input : call.input;
    spans_ = {input, call.output, comm.scratch(chunk_ * program.scratch_chunks[comm.rank()]),
              comm.scratch(chunk_ * gpu.staging_chunks)};
  }

  Span operator[](Chunks chunks) const {
    return spans_.at(static_cast<int>(chunks.buffer))
        .slice(chunks.offset * chunk_, chunks.count * chunk_);
  }
  Span operator[](const Action::Source& source) const {
    if (!source.is_original) return (*this)[source.chunks];
    return original_.slice((source.chunks.offset * chunk_) - original_offset_,
                           source.chunks.count * chunk_);
  }

  bool copies_input = false;
  Span home_of_input;
  Span result;

 private:
  Count chunk_;
  std::array<Span, 4> spans_;
  Span original_;
  Count original_offset_ = 0;
};

Request start(Comm comm, const Action& action, const Buffers& buffers) {
  // The first channel has the connections that any other algorithm has.
  const Comm lane = action.channel == 0 ? comm : comm.lane(action.channel);
  const Span target = buffers[action.target];
  switch (action.sort) {
    case Action::Sort::send:
      return lane.send(action.peer, target.empty() ? buffers[action.sources[0]] : target);
    case Action::Sort::receive:
      return lane.receive(action.peer, target);
    case Action::Sort::reduce:
      return action.sources.size() == 1
                 ? comm.copy(target, buffers[action.sources[0]])
                 : comm.reduce(target, buffers[action.sources[0]], buffers[action.sources[1]]);
    case Action::Sort::wait:
      break;
  }
  return {};
}

Task run(Comm comm, Call call) {
  const Loaded& algorithm = loaded(*call.parameters);
  const GpuSchedule& gpu = algorithm.gpus[comm.rank()];
  const Buffers buffers(comm, call, algorithm.program, gpu);
  if (buffers.copies_input) co_await comm.copy(buffers.home_of_input, call.input);
  std::vector<Request> requests;
  requests.reserve(gpu.actions.size());
  for (const Action& action : gpu.actions) {
    for (const int need : action.needs) co_await requests[need];
    if (action.sort == Action::Sort::send) {
      co_await comm.copy(buffers[action.target], buffers[action.sources[0]]);
    }
    requests.push_back(start(comm, action, buffers));
  }
  for (const Request& request : requests) co_await request;
  co_await comm.copy(call.output, buffers.result);
}

/// What the first GPU sends at about one time makes a step.
double cost(const Problem& problem, const Settings& parameters) {
  const Loaded& algorithm = loaded(parameters);
  const double chunk = problem.bytes() / algorithm.program.chunks;
  std::map<std::int64_t, double> rounds;
  double seconds = 0;
  for (const Action& action : algorithm.gpus[0].actions) {
    if (action.sort == Action::Sort::send) {
      rounds[action.start / message_ticks] += chunk * action.sources[0].chunks.count;
    } else if (action.sort == Action::Sort::reduce) {
      seconds += problem.pass(chunk * action.target.count, static_cast<int>(action.sources.size()));
    }
  }
  for (const auto& [round, bytes] : rounds) seconds += problem.step(bytes);
  return seconds;
}

std::optional<std::string> refuse(const Problem& problem, const Settings& parameters) {
  if (!parameters.given(file_parameter)) return "msccl needs a file; write msccl:file=NAME.xml";
  const Program& program = loaded(parameters).program;
  if (problem.job.collective != program.collective || problem.ranks() != program.gpus) {
    return fmt::format("its file is for {} on {} ranks", name_of(program.collective), program.gpus);
  }
  if (problem.job.count % program.chunks == 0) return std::nullopt;
  return fmt::format("its file needs a multiple of {} elements", program.chunks);
}

const Registered<Algorithm> algorithm{
    {.name = "msccl",
     .help = "Your own, from a file of MSCCL's XML.",
     .source = "Cowan et al., ASPLOS 2023",
     .parameters = {&file_parameter},
     .methods = {{Collective::allreduce, run, cost},
                 {Collective::reduce_scatter, run, cost},
                 {Collective::allgather, run, cost},
                 {Collective::alltoall, run, cost}},
     .restriction =
         "The file's collective and ranks, and a whole number of elements in each chunk.",
     .refuse = refuse,
     .blind_pick = false}};

}  // namespace
}  // namespace collsim::msccl
