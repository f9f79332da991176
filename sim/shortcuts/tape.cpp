#include "sim/shortcuts/tape.hpp"

namespace collsim {

Tape::Tape(const RankContext& context, const Seating& seating, Bytes element_size, Cut cut)
    : context_(context),
      rendezvous_(seating.host.costs.rendezvous),
      element_size_(element_size),
      cut_(cut),
      operations_(seating.ranks) {}

bool Tape::is_whole() const {
  return !has_foreign_wait_ &&
         std::ranges::all_of(lines, [](const Line& line) { return line.open_loops.empty(); });
}

std::optional<std::uint32_t> Tape::connection_of(const PairKey& ends) {
  const auto* entry = connection_numbers_.find(ends);
  return entry == nullptr ? std::nullopt : std::optional(entry->value);
}

std::uint32_t Tape::add_connection(const PairKey& ends) {
  const auto [entry, is_new] = connection_numbers_.insert(ends);
  if (is_new) {
    entry->value = static_cast<std::uint32_t>(drained_.size());
    drained_.emplace_back();
    proxied_.emplace_back();
    connections.push_back(ends);
  }
  return entry->value;
}

Tape::Operation& Tape::operation(int rank, OperationId id) {
  std::vector<Operation>& of_rank = operations_[rank];
  if (id >= of_rank.size()) of_rank.resize(2 * (id + std::size_t{8}));
  return of_rank[id];
}

Tape::Operation& Tape::add(Doer doer, OperationId id, Step step) {
  const std::uint32_t index = line_of(doer);
  Line& line = lines[index];
  line.steps.push_back(step);
  return operation(doer.rank, id) = {index, line.operations++, step.timing};
}

void Tape::spawns(Doer parent, OperationId task) {
  const auto index = static_cast<std::uint32_t>(lines.size());
  const bool is_first = parent.task == task;
  lines.push_back({parent.rank, is_first});
  if (!is_first) add(parent, task, {Kind::spawn, index});
  operation(parent.rank, task).detail = index;
}

void Tape::sends(Doer doer, const Envelope& envelope) {
  const Message& message = envelope.message;
  add(doer, envelope.send,
      {Kind::send, add_connection({message.from, message.to, message.lane}),
       static_cast<std::uint32_t>(timings.size())});
  Timing& timing = timings.emplace_back();
  timing.size = message.size;
  timing.most_ahead = envelope.most_ahead();
  timing.posting = envelope.since - context_.scheduler->now();
  timing.messages =
      static_cast<int>(messages_in(*message.protocol, message.size.count / element_size_.count));
  if (!message.protocol->kernel && message.size > rendezvous_) {
    timing.most_ahead = 0;
    timing.answer = context_.interconnect->latency(message);
    if (envelope.has_receive) timing.posting = timing.posting - timing.answer;
  }
}

void Tape::receives(Doer doer, OperationId id, const PairKey& ends) {
  add(doer, id, {Kind::receive, add_connection(ends)});
}

void Tape::works(Doer doer, OperationId id, Cause cause) {
  add(doer, id, {Kind::work, 0, static_cast<std::uint32_t>(timings.size())}).is_work = true;
  Timing& timing = timings.emplace_back();
  timing.service = context_.scheduler->now();  // until it completes
  timing.causes.add(cause, Time{1});
}

void Tape::completed(int rank, OperationId id) {
  if (const Operation& done = operation(rank, id); done.is_work) {
    timings[done.detail].service = context_.scheduler->now() - timings[done.detail].service;
  }
}

void Tape::waits(Doer doer, OperationId id) {
  const Operation awaited = operation(doer.rank, id);
  if (awaited.line == unrecorded) return;  // it took no time
  const std::uint32_t index = line_of(doer);
  has_foreign_wait_ = has_foreign_wait_ || awaited.line != index;
  lines[index].steps.push_back({Kind::wait, lines[index].operations - awaited.number});
}

void Tape::delivered(const Envelope& envelope, const Delivery& delivery) {
  const Message& message = envelope.message;
  Timing& timing = timings[operation(message.from, envelope.send).detail];
  const Time now = context_.scheduler->now();
  const Interconnect::Passage bare{
      {envelope.since, envelope.since}, envelope.since, now - delivery.latency};
  const Interconnect::Passage* known = context_.interconnect->passage();
  const auto& [push, entered, drained] = known != nullptr ? *known : bare;
  const std::uint32_t connection = add_connection({message.from, message.to, message.lane});
  if (const auto& kernel = message.protocol->kernel; kernel && push.proxied > Time{}) {
    Time& proxied = proxied_[connection];
    timing.proxy_overlap = KernelQueues::proxy_overlap(*kernel);
    timing.proxy =
        std::max(Time{}, push.proxied - std::max(push.start - timing.proxy_overlap, proxied));
    proxied = std::max(proxied, push.proxied);
  }
  Time& before = drained_[connection];
  timing.pushing = push.length;
  timing.pushed = std::max(push.done, push.began) - push.began;
  timing.lead = std::max(entered, push.began) - push.began;
  timing.service = std::max(Time{}, drained - std::max(entered, before));
  timing.latency = delivery.latency;
  before = std::max(before, drained);

  Envelope alone = envelope;
  alone.path = {};
  alone.charge(context_, delivery);
  timing.causes = alone.path.without(Cause::latency);
  timing.causes.add(timing.answer > Time{} ? Cause::latency : Cause::overhead,
                    timing.posting + timing.answer);
}

Count Tape::passes_to_run(Doer doer, Count number, int depth) {
  const Count run = cut_.passes_to_run(number, depth);
  if (run == number) return number;
  const std::uint32_t index = line_of(doer);
  lines[index].open_loops.push_back(static_cast<std::uint32_t>(loops.size()));
  Loop& loop = loops.emplace_back(index, lines[index].loops_begun++, number, run,
                                  lines[index].open_loops.size() == 1);
  loop.starts.reserve(run + 1);
  loop.times.reserve(run + 1);
  mark_pass(loop);
  return run;
}

void Tape::mark_pass(Loop& loop) {
  loop.starts.push_back(static_cast<std::uint32_t>(lines[loop.line].steps.size()));
  loop.times.push_back(context_.scheduler->now());
}

void Tape::ends_pass(Doer doer) {
  std::vector<std::uint32_t>& open = lines[line_of(doer)].open_loops;
  Loop& loop = loops[open.back()];
  mark_pass(loop);
  if (std::ssize(loop.starts) > loop.run) open.pop_back();
}

}  // namespace collsim
